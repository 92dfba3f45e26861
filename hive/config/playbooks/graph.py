"""Sorts a playbook's steps by their dependencies, and rejects steps that could not run."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from agents.support.config_files import suggestion
from hive.config.playbooks.schema import PlaybookFile, SourceFile, StepTable
from store.events.playbook import Role, Step


def ordered_steps(file: PlaybookFile, roles: Mapping[str, Role], source: SourceFile) -> list[Step]:
    """Return the steps so that each comes after those that it needs, and else as in the file."""
    after, tables = _earlier_steps(file.steps, source), {table.name: table for table in file.steps}
    steps: dict[str, Step] = {}
    while len(steps) < len(tables):
        name = next(x for x in tables if x not in steps and after[x].keys() <= steps.keys())
        needs = {need for each in after[name] for need in (each, *steps[each].needs)}
        steps[name] = Step(
            after=tuple(after[name]),
            needs=tuple(each for each in steps if each in needs),
            foci=tables[name].focus,
            **tables[name].model_dump(exclude={"after", "focus"}),
        )
    for step in steps.values():
        earlier = [roles[role] for name in step.after for role in tables[name].roles]
        if problem := _problem(step, [roles[role] for role in step.roles], earlier, file):
            raise source.error_at(step.name, f"step {step.name!r} {problem}")
    return list(steps.values())


def _earlier_steps(tables: Sequence[StepTable], source: SourceFile) -> dict[str, dict[str, None]]:
    """Return the steps that each one directly follows, in order and without repeats."""
    after: dict[str, dict[str, None]] = {}
    previous: tuple[str, ...] = ()
    for table in tables:
        if table.name in after:
            raise source.error_at(table.name, f"two steps are named {table.name!r}. Rename one.")
        after[table.name] = dict.fromkeys(previous if table.after is None else table.after)
        previous = (table.name,)
    for name in chain.from_iterable(after.values()):
        if name not in after:
            raise source.error_at(name, f"there is no step {name!r}. {suggestion(name, after)}")
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        names = error.args[1]
        problem = f"the steps form a cycle: {' -> '.join(names)}. Change an `after`."
        raise source.error_at(names[0], problem) from None
    return after


def _problem(step: Step, roles: list[Role], earlier: list[Role], file: PlaybookFile) -> str | None:
    """Return why the step cannot run, as the end of a sentence about it, or None."""
    makes_patches = roles and all(role.makes_patches for role in roles)
    if not roles and not (step.needs and step.fan_out == "once" and not step.takes_foci):
        return "has no roles. Name at least one."
    if step.fan_out == "plan" and not file.queen:
        return 'is planned by the queen. Add queen = "queen".'
    if step.fan_out == "leads" and not any(role.probe for role in earlier):
        return 'has fan_out = "leads", so it must follow a step of probes.'
    if (step.criteria or step.keep == "best") and not makes_patches:
        return "may make no patch to judge. Give it only roles that can edit, such as worker."
    return None

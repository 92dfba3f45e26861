"""Works out which steps of the playbook can start, and with which tasks and patches."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from agents.bee import is_idle
from store.events.event import Payload
from store.events.playbook import BaseState, Step, TaskSpec
from store.events.swarm import StepStarted
from store.projections.assembly import Assembly, assemble, blocks_session
from store.projections.session import Session
from store.projections.swarm import Bee


def remaining(session: Session) -> list[Step]:
    """Return the steps yet to start. Foci from the user replace the steps that would find them."""
    playbook = session.started.playbook
    skipped = playbook.foci_step.needs if session.started.foci and playbook.foci_step else ()
    started = session.swarm.steps
    return [
        step for step in playbook.steps if step.name not in started and step.name not in skipped
    ]


def due(session: Session, now: datetime) -> Iterator[Step]:
    """Yield the steps that have nothing left to wait for."""
    swarm, left = session.swarm, remaining(session)
    if not left or swarm.dismissal:
        return
    settlers = [bee for bee in swarm.bees.values() if bee.lead.settles]
    for step in left:
        earlier = [swarm.steps.get(name, []) for name in step.needs]
        if (
            not any(other.name in step.needs for other in left)
            and all(is_idle(session, bee, now) for bees in (*earlier, settlers) for bee in bees)
            and all(map(went_well, earlier))
            and (not step.roles or swarm.headcount < session.terms.max_bees)
            and (step.fan_out != "leads" or _handed_on(session, step))
        ):
            yield step


def went_well(bees: Sequence[Bee]) -> bool:
    """Whether none of a step's bees was stopped by the budget, and not all of them failed."""
    statuses = {bee.status for bee in bees}
    return "stopped" not in statuses and statuses != {"failed"}


def starting_patches(session: Session, step: Step) -> Assembly | list[Payload] | None:
    """Return the patches that a step starts from, or the events needed to work that out.

    None means that it cannot start: an earlier step has no passing patch, or waits for a person.
    """
    patches = [each for each in session.patches.by_id.values() if each.lead.step in step.needs]
    assembly = assemble(session, patches)
    if isinstance(assembly, list):
        return assembly
    is_whole = {each.lead.step for each in assembly.patches} == {each.lead.step for each in patches}
    return (
        assembly
        if is_whole and not any(blocks_session(session, each) for each in patches)
        else None
    )


def base_state(assembly: Assembly) -> BaseState:
    """Return the files and patch layers that a step's bees start from."""
    return BaseState(tree=assembly.tree, layers=tuple(patch.layer for patch in assembly.patches))


def tasks_for(session: Session, step: Step) -> Sequence[TaskSpec] | None:
    """Return a step's tasks, or None if the queen must plan them."""
    handed_on, started = _handed_on(session, step), session.started
    if not step.roles:
        return []
    if started.foci and step == started.playbook.foci_step:
        return [TaskSpec(focus=focus) for focus in started.foci]
    if step.fan_out != "once":
        return handed_on if step.fan_out == "leads" else None
    findings = tuple(dict.fromkeys(finding for spec in handed_on for finding in spec.findings))
    given = [spec.given for spec in handed_on]
    return [
        TaskSpec(focus=focus, findings=findings, given=given)
        for focus in step.foci or [started.goal]
    ]


def start(session: Session, step: Step, specs: Sequence[TaskSpec], base: BaseState) -> StepStarted:
    """Return the event that starts a step, with as many of its tasks as `max_bees` allows."""
    room = max(0, session.terms.max_bees - session.swarm.headcount)
    place = {"step": step.name, "tree": base.tree, "layers": base.layers}
    known = [each.id for each in session.board.reused()]
    if session.started.playbook.needs_model:
        known += [each.id for each in session.board.causes()]
    placed = tuple(
        spec.model_copy(update=place | {"findings": tuple(dict.fromkeys([*known, *spec.findings]))})
        for spec in specs[:room]
    )
    return StepStarted(
        step=step.name, leads=placed, left_out=tuple(each.focus for each in specs[room:])
    )


def _handed_on(session: Session, step: Step) -> list[TaskSpec]:
    """Return the tasks that the bees of the preceding steps left for this one."""
    bees = (bee for name in step.after for bee in session.swarm.steps.get(name, []))
    return [spec for bee in bees if bee.finish for spec in bee.finish.leads]

"""Sorts a playbook's steps by their dependencies, and rejects steps that could not run."""

from collections.abc import Mapping, Sequence

import networkx as nx

from agents.support.config_files import suggestion
from hive.config.playbooks.schema import PlaybookFile, SourceFile, StepTable
from store.events.playbook import Role, Step


def ordered_steps(file: PlaybookFile, roles: Mapping[str, Role], source: SourceFile) -> list[Step]:
    """Return the steps so that each comes after those that it needs."""
    graph, tables = _graph(file.steps, source), {table.name: table for table in file.steps}
    order = list(nx.lexicographical_topological_sort(graph, key=list(tables).index))
    steps = [
        Step(
            after=tuple(graph.predecessors(name)),
            needs=tuple(sorted(nx.ancestors(graph, name), key=order.index)),
            foci=tables[name].focus,
            **tables[name].model_dump(exclude={"after", "focus"}),
        )
        for name in order
    ]
    for step in steps:
        earlier = [roles[role] for name in step.after for role in tables[name].roles]
        if problem := _problem(step, [roles[role] for role in step.roles], earlier, file):
            raise source.error_at(step.name, f"step {step.name!r} {problem}")
    return steps


def _graph(tables: Sequence[StepTable], source: SourceFile) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    for table in tables:
        if table.name in graph:
            raise source.error_at(table.name, f"two steps are named {table.name!r}. Rename one.")
        graph.add_node(table.name)
    previous: tuple[str, ...] = ()
    for table in tables:
        for name in previous if table.after is None else table.after:
            if name not in graph:
                raise source.error_at(name, f"there is no step {name!r}. {suggestion(name, graph)}")
            graph.add_edge(name, table.name)
        previous = (table.name,)
    if not nx.is_directed_acyclic_graph(graph):
        names = [edge[0] for edge in nx.find_cycle(graph)]
        cycle = " -> ".join([*names, names[0]])
        raise source.error_at(names[0], f"the steps form a cycle: {cycle}. Change an `after`.")
    return graph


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

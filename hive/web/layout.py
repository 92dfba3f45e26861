"""Where each finding goes in the board's graph: in a column to the right of all it refers to."""

from collections.abc import Sequence
from statistics import fmean

import networkx as nx

from store.projections.finding import number_of

Place = tuple[int, float]
"""A column and a row."""


def arrange(findings: Sequence[str], links: Sequence[tuple[str, str]]) -> list[dict[str, Place]]:
    """Lay out each group of linked findings, the largest first. A link is `(later, earlier)`."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(findings)
    graph.add_edges_from((earlier, later) for later, earlier in links)
    groups = sorted(nx.weakly_connected_components(graph), key=len, reverse=True)
    return [_arranged(graph.subgraph(group)) for group in groups]


def _arranged(group: "nx.DiGraph[str]") -> dict[str, Place]:
    columns = list(nx.topological_generations(group))
    height = max(map(len, columns))
    places: dict[str, Place] = {}

    def pull(finding: str) -> tuple[float, int]:
        # Standing level with what it refers to keeps most links from crossing.
        rows = [places[each][1] for each in group.predecessors(finding)]
        return fmean(rows or [0]), number_of(finding)

    for column, members in enumerate(columns):
        for row, finding in enumerate(sorted(members, key=pull)):
            places[finding] = column, row + (height - len(members)) / 2
    return places

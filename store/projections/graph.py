"""The links between findings. networkx is slow to import, so that waits for the first link."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from store.events.finding import Relation

if TYPE_CHECKING:
    from networkx import MultiDiGraph

Link = Relation | Literal["builds_on", "settles"]


class Graph:
    """A graph of findings. Every link runs from a later one to an earlier, so it has no cycle."""

    def __init__(self) -> None:
        self._linked: set[str] = set()

    @cached_property
    def _graph(self) -> "MultiDiGraph[str]":
        from networkx import MultiDiGraph

        return MultiDiGraph()

    def link(self, later: str, link: Link, earlier: str) -> None:
        self._linked.update((later, earlier))
        self._graph.add_edge(later, earlier, key=link)

    def unlink(self, later: str, link: Link, earlier: str) -> None:
        self._graph.remove_edge(later, earlier, key=link)

    def has(self, later: str, link: Link, earlier: str) -> bool:
        return (later, earlier, link) in self.links(later)

    def links(self, finding: str) -> list[tuple[str, str, str]]:
        """Return `(later, earlier, link)` for each link from or to a finding."""
        if finding not in self._linked:
            return []
        return [
            *self._graph.out_edges(finding, keys=True),
            *self._graph.in_edges(finding, keys=True),
        ]

    def reachable(self, finding: str, side: Literal["below", "above"]) -> set[str]:
        """Return what a finding builds on (`below`), or what builds on it, at any depth."""
        if finding not in self._linked:
            return set()
        from networkx import ancestors, descendants, subgraph_view

        bases = subgraph_view(self._graph, filter_edge=lambda *edge: edge[2] == "builds_on")
        return descendants(bases, finding) if side == "below" else ancestors(bases, finding)

    def targets(self, finding: str, link: Link) -> list[str]:
        """Return the earlier findings to which a finding has a link of this kind."""
        return [
            earlier
            for later, earlier, each in self.links(finding)
            if (later, each) == (finding, link)
        ]

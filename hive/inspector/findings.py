"""The board view: findings laid out as a graph, and one finding with its evidence."""

from collections.abc import Sequence
from statistics import fmean

import networkx as nx

from agents.builtin.evidence.matching import locate_quote
from hive.commands import queries
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import mark
from hive.sessions.results import Json, Why
from hive.sessions.stale_quotes import fold_board
from hive.text.events import verdict_summary
from store.events.bee import ToolReturned, WorldObserved
from store.events.finding import CheckRan
from store.log.log import LAST_SEQ, Log
from store.projections.board import Board
from store.projections.finding import FindingJson, number_of

CONTEXT_LINES = 6
CONTEXT_CHARACTERS = 800


async def board(view: SessionView) -> Json:
    """Return the findings and links as of the view's event, and their positions in the graph."""
    seen, _ = await fold_board(view.log, view.session, view.checkout, LAST_SEQ)
    final = seen
    if view.end < view.length:
        # Lay out the final board, so that cards stay in place as the user moves through time.
        final, _ = await fold_board(view.cache.log, view.session, None, LAST_SEQ)
    ids = [each.id for each in final.shown(retracted=True)]
    groups = arrange(ids, [(later, earlier) for later, earlier, _ in _links(final)])
    standing = {each.id for each in final.shown()}
    groups.sort(key=lambda group: (standing.isdisjoint(group), not standing.issuperset(group)))
    return {
        "findings": [each.as_json() for each in seen.shown(retracted=True)],
        "links": _links(seen),
        "groups": groups,
    }


def _links(board: Board) -> list[tuple[str, str, str]]:
    shown = {each.id for each in board.shown(retracted=True)}
    links = {link for each in shown for link in board.graph.links(each)}
    return sorted(link for link in links if shown.issuperset(link[:2]))


async def finding(view: SessionView, finding: str) -> Json:
    why = await queries.why(view.log, finding, view.session, view.checkout)
    return await with_details(view, why)


async def with_details(view: SessionView, why: Why) -> Json:
    """Expand the result of `why` with the evidence in context, and summaries of its events."""
    history = view.log.events(view.session, seqs=[each["seq"] for each in why["history"]])
    return {
        **why,
        "evidence": await _evidence(view, why["finding"]),
        "verdicts": list(map(_verdict_line, why["verdicts"])),
        "history": [mark(each) async for each in history],
    }


def _verdict_line(verdict: Json) -> Json:
    place = {key: verdict[key] for key in ("seq", "point", "subject")}
    return place | {"text": verdict_summary(verdict)}


async def _evidence(view: SessionView, finding: FindingJson) -> list[Json]:
    """Return a finding's quotes with their surrounding lines, where those are available.

    For a reused finding they are in the session that first found it, unless that was pruned.
    """
    log, origins = view.cache.log, finding["origins"]
    home = origins[-1].partition(":")[0] if origins else view.session
    quotes = [quote | {"session": home} for quote in finding["evidence"]]
    return [await _in_context(log, each) for each in quotes] if await log.length(home) else quotes


async def _in_context(log: Log, quote: Json) -> Json:
    """Add the lines around a quote from the tool result or check output that contains it."""
    if not quote["source"]:
        return quote
    result = (await queries.event(log, quote["session"], quote["source"])).data
    match result:
        case ToolReturned():
            tool, text = result.tool, result.text
        case WorldObserved():
            tool, text = result.what, result.text
        case CheckRan():
            tool, text = "check", result.output
        case _:
            return quote
    if not (spans := locate_quote(quote["text"], text)):
        return quote
    start, end = spans[0][0], spans[-1][1]
    before, after = text[:start], text[end:]
    above = "\n".join(before[-CONTEXT_CHARACTERS:].split("\n")[-CONTEXT_LINES:])
    below = "\n".join(after[:CONTEXT_CHARACTERS].split("\n")[:CONTEXT_LINES])
    return quote | {
        "tool": tool,
        "before": "…\n" * (above != before) + above,
        "match": text[start:end],
        "after": below + "\n…" * (below != after),
    }


Position = tuple[int, float]
"""A column and a row."""


def arrange(findings: Sequence[str], links: Sequence[tuple[str, str]]) -> list[dict[str, Position]]:
    """Lay out each group of linked findings, the largest first. A link is `(later, earlier)`."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(findings)
    graph.add_edges_from((earlier, later) for later, earlier in links)
    groups = sorted(nx.weakly_connected_components(graph), key=len, reverse=True)
    return [_arranged(graph.subgraph(group)) for group in groups]


def _arranged(group: "nx.DiGraph[str]") -> dict[str, Position]:
    columns = list(nx.topological_generations(group))
    height = max(map(len, columns))
    places: dict[str, Position] = {}

    def pull(finding: str) -> tuple[float, int]:
        # Placing a finding level with those that it refers to avoids most crossing links.
        rows = [places[each][1] for each in group.predecessors(finding)]
        return fmean(rows or [0]), number_of(finding)

    for column, members in enumerate(columns):
        for row, finding in enumerate(sorted(members, key=pull)):
            places[finding] = column, row + (height - len(members)) / 2
    return places

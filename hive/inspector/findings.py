"""The board as a graph, and one finding with its evidence."""

from collections.abc import Sequence
from statistics import fmean

import networkx as nx

from agents.builtin.evidence.matching import locate
from hive.commands import queries
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import mark
from hive.sessions.results import Json, Why
from hive.sessions.stale_quotes import fold_board
from hive.text.events import verdict_summary
from store.events.bee import ToolReturned
from store.events.finding import CheckRan
from store.log.log import LAST_SEQ, Log
from store.projections.board import Board
from store.projections.finding import FindingJson, number_of

CONTEXT_LINES = 6
CONTEXT_CHARACTERS = 800


async def board(view: SessionView) -> Json:
    seen, _ = await fold_board(view.log, view.session, view.checkout, LAST_SEQ)
    final = seen
    if view.end < view.length:
        # The places are those of today's board, so that nothing jumps while time moves.
        final, _ = await fold_board(view.folds.log, view.session, None, LAST_SEQ)
    ids = [each.id for each in final.shown(retracted=True)]
    return {
        "findings": [each.as_json() for each in seen.shown(retracted=True)],
        "links": _links(seen),
        "groups": arrange(ids, [(later, earlier) for later, earlier, _ in _links(final)]),
    }


def _links(board: Board) -> list[tuple[str, str, str]]:
    shown = {each.id for each in board.shown(retracted=True)}
    links = {link for each in shown for link in board.graph.links(each)}
    return sorted(link for link in links if shown.issuperset(link[:2]))


async def finding(view: SessionView, finding: str) -> Json:
    why = await queries.why(view.log, finding, view.session, view.checkout)
    return await in_full(view, why)


async def in_full(view: SessionView, why: Why) -> Json:
    history = view.log.events(view.session, seqs=[each["seq"] for each in why["history"]])
    return {
        **why,
        "evidence": await _evidence(view, why["finding"]),
        "verdicts": list(map(_in_brief, why["verdicts"])),
        "history": [mark(each) async for each in history],
    }


def _in_brief(verdict: Json) -> Json:
    place = {key: verdict[key] for key in ("seq", "point", "subject")}
    return place | {"text": verdict_summary(verdict)}


async def _evidence(view: SessionView, finding: FindingJson) -> list[Json]:
    """A copy's evidence is in the session that first found it, unless that has been pruned."""
    log, origins = view.folds.log, finding["origins"]
    home = origins[-1].partition(":")[0] if origins else view.session
    quotes = [quote | {"session": home} for quote in finding["evidence"]]
    return [await _in_context(log, each) for each in quotes] if await log.length(home) else quotes


async def _in_context(log: Log, quote: Json) -> Json:
    """Add the lines of the tool result that stand around a quote."""
    if not quote["source"]:
        return quote
    result = (await queries.event(log, quote["session"], quote["source"])).data
    match result:
        case ToolReturned():
            tool, text = result.tool, result.text
        case CheckRan():
            tool, text = "check", result.output
        case _:
            return quote
    if not (spans := locate(quote["text"], text)):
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

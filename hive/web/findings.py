"""The board as a graph, and one finding with its evidence."""

from agents.evidence.matching import locate
from hive import inspection
from hive.lines import verdict_summary
from hive.results import Json, Why
from hive.web.layout import arrange
from hive.web.timeline import mark
from hive.web.vantage import Vantage
from store import schema
from store.events.bee import ToolReturned
from store.events.finding import CheckRan
from store.log import LAST_SEQ, Log
from store.projections.board import Board
from store.projections.finding import FindingJson

CONTEXT_LINES = 6
CONTEXT_CHARACTERS = 800


async def board(vantage: Vantage) -> Json:
    seen, _ = await inspection.fold_board(vantage.log, vantage.session, vantage.checkout, LAST_SEQ)
    final = seen
    if vantage.end < vantage.length:
        # The places are those of today's board, so that nothing jumps while time moves.
        final, _ = await inspection.fold_board(vantage.folds.log, vantage.session, None, LAST_SEQ)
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


async def finding(vantage: Vantage, finding: str) -> Json:
    why = await inspection.why(vantage.log, finding, vantage.session, vantage.checkout)
    return await in_full(vantage, why)


async def in_full(vantage: Vantage, why: Why) -> Json:
    about_it = [schema.events.c.seq.in_([each["seq"] for each in why["history"]])]
    history = vantage.log.events(vantage.session, where=about_it)
    return {
        **why,
        "evidence": await _evidence(vantage, why["finding"]),
        "verdicts": list(map(_in_brief, why["verdicts"])),
        "history": [mark(each) async for each in history],
    }


def _in_brief(verdict: Json) -> Json:
    place = {key: verdict[key] for key in ("seq", "point", "subject")}
    return place | {"text": verdict_summary(verdict)}


async def _evidence(vantage: Vantage, finding: FindingJson) -> list[Json]:
    """A copy's evidence is in the session that first found it, unless that has been pruned."""
    log, origins = vantage.folds.log, finding["origins"]
    home = origins[-1].partition(":")[0] if origins else vantage.session
    quotes = [quote | {"session": home} for quote in finding["evidence"]]
    return [await _in_context(log, each) for each in quotes] if await log.length(home) else quotes


async def _in_context(log: Log, quote: Json) -> Json:
    """Add the lines of the tool result that stand around a quote."""
    if not quote["source"]:
        return quote
    result = (await inspection.event(log, quote["session"], quote["source"])).data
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

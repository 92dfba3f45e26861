"""Puts a session's recorded questions to another judge."""

from collections.abc import Callable

import anyio
from pydantic_core import to_jsonable_python

from hive.results import Json
from hive.services import open_panel
from hive.site import Site
from judges.panel import Panel
from judges.points import POINTS
from store.events.verdict import VerdictRecorded
from store.log import Log

QUESTIONS_AT_ONCE = 8


async def second_opinion(
    site: Site, log: Log, session: str, judge: str, warn: Callable[[str], None]
) -> Json:
    """List the verdicts whose answer, or the decision that follows from it, would change."""
    async with open_panel(site.repository, judge, warn) as panel:
        return await _ask_again(log, session, panel)


async def _ask_again(log: Log, session: str, panel: Panel) -> Json:
    recorded = {
        event.seq: event.data
        async for event in log.events(session, types=[VerdictRecorded.type])
        if isinstance(event.data, VerdictRecorded) and event.data.point in POINTS
    }
    pending = iter(recorded.items())
    compared: list[Json] = []

    async def ask() -> None:
        for seq, verdict in pending:
            compared.append({"seq": seq, **await _compare(verdict, panel)})

    async with anyio.create_task_group() as tasks:
        for _ in range(QUESTIONS_AT_ONCE):
            tasks.start_soon(ask)
    compared.sort(key=lambda each: each["seq"])
    return {
        "asked": len(compared),
        "unanswered": sum(each["now"]["answer"] is None for each in compared),
        "changed": [each for each in compared if _differs(each["was"], each["now"])],
    }


async def _compare(recorded: VerdictRecorded, panel: Panel) -> Json:
    point = panel.point(recorded.point)
    state = point.state.model_validate(recorded.state)
    verdict = await panel.ask(point, state)
    sides = {
        "was": (recorded.judge, recorded.probabilities),
        "now": (verdict.judge, verdict.answers),
    }
    # Both decisions are those of an active point, so a shadow verdict is compared fairly.
    return {"point": recorded.point, "subject": recorded.subject, "mode": recorded.mode} | {
        side: {
            "judge": judge,
            "answer": point.answer(answers) if answers else None,
            "decision": to_jsonable_python(point.decide(state, answers)),
        }
        for side, (judge, answers) in sides.items()
    }


def _differs(was: Json, now: Json) -> bool:
    both_answered = was["answer"] is not None and now["answer"] is not None
    return was["decision"] != now["decision"] or (both_answered and was["answer"] != now["answer"])

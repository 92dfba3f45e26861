"""Draws lessons from an actor's last reply, and from a trap that it got round."""

import re
from collections import Counter
from collections.abc import Sequence

from agents.hooks.hook import Hook
from agents.lessons.learning import Drawn, offer
from judges.nearest import overlaps
from judges.points.outcome import Outcome, OutcomeState
from store.events.bee import TurnCompleted
from store.journal import Draft
from store.projections.library import LONGEST_LESSON
from store.projections.messages import FENCED
from store.projections.transcript import Exchange
from store.rows import canonical

MOST_LINES = 5
CIRCLE = 3
"""This many failures of one call are a trap. Two are, once the actor has been warned of a loop."""
WITHIN = 8
"""The way round is among this many calls after the last failure."""
LONGEST_ERROR = 140

_USERS_REFUSAL = re.compile(r"(?i)\bthe user (?:said|denied)\b")
_LESSON = re.compile(r"(?im)^[ \t]*(?:[-*][ \t]+)?\*{0,2}lesson\*{0,2}:\*{0,2}[ \t]*(\S.*)")


class Reflecting(Hook):
    async def before_stop(self, reply: TurnCompleted) -> Draft | None:
        lines = (" ".join(each.split()) for each in _LESSON.findall(FENCED.sub("", reply.text)))
        lessons = [each for each in lines if len(each) <= LONGEST_LESSON][:MOST_LINES]
        seq = self.transcript.seq
        for number, text in enumerate(lessons):
            await offer(self.journal, self.kit, Drawn(text, "reply", seq, str(number)))
        if self.kit.judging.has_judge(Outcome):
            await self._look_back([each for batch in self.transcript.rounds for each in batch])
        return None

    async def _look_back(self, calls: Sequence[Exchange]) -> None:
        enough = CIRCLE if self.transcript.loop_warning is None else CIRCLE - 1
        if (place := _last_trap(calls, enough)) is None:
            return
        trap, after = calls[place], calls[place + 1 : place + 1 + WITHIN]
        if _was_forbidden(trap) or not (worked := _way_round(trap, after)):
            return
        failure = f"`{trap.summary}` kept failing ({_error(trap)})"
        between = tuple(each.summary for each in after[: after.index(worked)])
        state = OutcomeState(worked=worked.summary, trap=failure, between=between)
        text = f"{failure}. `{worked.summary}` worked instead."
        drawn = Drawn(text, "outcome", worked.returned or worked.turn, "0")
        consult = self.kit.judging.consult
        if (await consult(self.journal, Outcome, state, drawn.subject, drawn.source)).decision:
            await offer(self.journal, self.kit, drawn)


def _last_trap(calls: Sequence[Exchange], enough: int) -> int | None:
    """Return the place of the last failure of a call that kept failing, and never came right."""
    failures = Counter(_identity(each) for each in calls if _failed(each))
    latest = {_identity(each): place for place, each in enumerate(calls)}
    traps = (latest[call] for call, count in failures.items() if count >= enough)
    return max((place for place in traps if _failed(calls[place])), default=None)


def _way_round(trap: Exchange, after: Sequence[Exchange]) -> Exchange | None:
    """Return the call that succeeded and is most like the trap, the earliest among equals."""
    good = {each.summary: each for each in after if not _failed(each)}
    likeness = overlaps(trap.summary, {summary: summary for summary in good})
    best = max(likeness, key=likeness.__getitem__, default=None)
    return good[best] if best and likeness[best] else None


def _identity(exchange: Exchange) -> bytes:
    return canonical([exchange.call.tool, exchange.call.arguments])


def _failed(exchange: Exchange) -> bool:
    assert exchange.result
    data = exchange.result.data
    return exchange.result.outcome != "ok" or (
        isinstance(data, dict) and data.get("exit_code", 0) != 0
    )


def _was_forbidden(exchange: Exchange) -> bool:
    """A constraint or a denial is the user's word for this session, and no trap of the project."""
    assert exchange.result
    return exchange.result.outcome == "error" and bool(_USERS_REFUSAL.search(exchange.result.text))


def _error(exchange: Exchange) -> str:
    assert exchange.result
    if exchange.result.untrusted:
        return "the reply is in the log"
    return " ".join(" ".join(exchange.result.text.splitlines()[-2:]).split())[-LONGEST_ERROR:]

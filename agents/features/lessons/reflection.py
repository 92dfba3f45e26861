"""Draws lessons from an actor's last reply, and from a trap that it got round."""

import re
from collections import Counter
from collections.abc import Sequence

from agents.core.hook import Hook
from agents.features.lessons.learning import LessonDraft, offer
from judges.core.similarity import overlaps
from judges.points.memory_outcome import Outcome, OutcomeState
from store.codec import canonical
from store.events.bee import TurnCompleted
from store.journal.journal import PendingEvent
from store.lessons.lesson import LONGEST_LESSON
from store.projections.messages import FENCED
from store.projections.transcript import CallRecord

MOST_LINES = 5
CIRCLE = 3
"""This many failures of one call are a trap. Two are, once the actor has been warned of a loop."""
WITHIN = 8
"""The way round is among this many calls after the last failure."""
LONGEST_ERROR = 140

_USERS_REFUSAL = re.compile(r"(?i)\bthe user (?:said|denied)\b")
_LESSON = re.compile(r"(?im)^[ \t]*(?:[-*][ \t]+)?\*{0,2}lesson\*{0,2}:\*{0,2}[ \t]*(\S.*)")


class CaptureLessons(Hook):
    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        lines = (" ".join(each.split()) for each in _LESSON.findall(FENCED.sub("", reply.text)))
        lessons = [each for each in lines if len(each) <= LONGEST_LESSON][:MOST_LINES]
        seq = self.transcript.seq
        for number, text in enumerate(lessons):
            await offer(self.journal, self.context, LessonDraft(text, "reply", seq, str(number)))
        if self.context.judges.has_judge(Outcome):
            await self._look_back([each for batch in self.transcript.rounds for each in batch])
        return None

    async def _look_back(self, calls: Sequence[CallRecord]) -> None:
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
        drawn = LessonDraft(text, "outcome", worked.returned or worked.turn, "0")
        ask_if_enabled = self.context.judges.ask_if_enabled
        if (
            await ask_if_enabled(self.journal, Outcome, state, drawn.subject, drawn.source)
        ).decision:
            await offer(self.journal, self.context, drawn)


def _last_trap(calls: Sequence[CallRecord], enough: int) -> int | None:
    """Return the place of the last failure of a call that kept failing, and never came right."""
    failures = Counter(_identity(each) for each in calls if _failed(each))
    latest = {_identity(each): place for place, each in enumerate(calls)}
    traps = (latest[call] for call, count in failures.items() if count >= enough)
    return max((place for place in traps if _failed(calls[place])), default=None)


def _way_round(trap: CallRecord, after: Sequence[CallRecord]) -> CallRecord | None:
    """Return the call that succeeded and is most like the trap, the earliest among equals."""
    good = {each.summary: each for each in after if not _failed(each)}
    likeness = overlaps(trap.summary, {summary: summary for summary in good})
    best = max(likeness, key=likeness.__getitem__, default=None)
    return good[best] if best and likeness[best] else None


def _identity(exchange: CallRecord) -> bytes:
    return canonical([exchange.call.tool, exchange.call.arguments])


def _failed(exchange: CallRecord) -> bool:
    assert exchange.result
    data = exchange.result.data
    return exchange.result.outcome != "ok" or (
        isinstance(data, dict) and data.get("exit_code", 0) != 0
    )


def _was_forbidden(exchange: CallRecord) -> bool:
    """A constraint or a denial is the user's word for this session, and no trap of the project."""
    assert exchange.result
    return exchange.result.outcome == "error" and bool(_USERS_REFUSAL.search(exchange.result.text))


def _error(exchange: CallRecord) -> str:
    assert exchange.result
    if exchange.result.untrusted:
        return "the reply is in the log"
    return " ".join(" ".join(exchange.result.text.splitlines()[-2:]).split())[-LONGEST_ERROR:]

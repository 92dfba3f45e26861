"""Captures lessons when an actor stops: from its reply, and from a failure it worked around."""

import re
from collections import Counter
from collections.abc import Sequence

from agents.core.hook import Hook
from agents.features.lessons.learning import LessonDraft, offer
from judges.core.similarity import word_similarities
from judges.points.memory_outcome import MemoryOutcome, OutcomeState
from store.codec import canonical_json
from store.events.bee import TurnCompleted
from store.journal.journal import PendingEvent
from store.lessons.lesson import MAX_LESSON_LENGTH
from store.projections.messages import FENCED
from store.projections.transcript import CallRecord

MAX_LESSON_LINES = 5
"""How many `Lesson:` lines of one reply are offered."""
MIN_TRAP_FAILURES = 3
"""A call that fails this many times is a trap. After a loop warning, one fewer is enough."""
MAX_CALLS_TO_WORKAROUND = 8
"""The workaround must be among this many calls after the trap's last failure."""
MAX_ERROR_LENGTH = 140

_USERS_REFUSAL = re.compile(r"(?i)\bthe user (?:said|denied)\b")
_LESSON = re.compile(r"(?im)^[ \t]*(?:[-*][ \t]+)?\*{0,2}lesson\*{0,2}:\*{0,2}[ \t]*(\S.*)")


class CaptureLessons(Hook):
    """Offers the `Lesson:` lines of an actor's final reply, and its last workaround."""

    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        lines = (" ".join(each.split()) for each in _LESSON.findall(FENCED.sub("", reply.text)))
        lessons = [each for each in lines if len(each) <= MAX_LESSON_LENGTH][:MAX_LESSON_LINES]
        seq = self.transcript.seq
        for number, text in enumerate(lessons):
            await offer(self.journal, self.context, LessonDraft(text, "reply", seq, str(number)))
        if self.context.judges.has_judge(MemoryOutcome):
            await self._offer_workaround(
                [each for batch in self.transcript.rounds for each in batch]
            )
        return None

    async def _offer_workaround(self, calls: Sequence[CallRecord]) -> None:
        """Offer a lesson if a call kept failing, and the judge agrees that another replaced it."""
        enough = (
            MIN_TRAP_FAILURES if self.transcript.loop_warning is None else MIN_TRAP_FAILURES - 1
        )
        if (index := _last_trap(calls, enough)) is None:
            return
        trap, after = calls[index], calls[index + 1 : index + 1 + MAX_CALLS_TO_WORKAROUND]
        if _was_forbidden(trap) or not (worked := _workaround(trap, after)):
            return
        failure = f"`{trap.summary}` kept failing ({_error(trap)})"
        between = tuple(each.summary for each in after[: after.index(worked)])
        state = OutcomeState(worked=worked.summary, trap=failure, between=between)
        text = f"{failure}. `{worked.summary}` worked instead."
        draft = LessonDraft(text, "outcome", worked.returned_seq or worked.turn, "0")
        judged = await self.context.judges.ask_if_enabled(
            self.journal, MemoryOutcome, state, draft.subject, draft.source
        )
        if judged.decision:
            await offer(self.journal, self.context, draft)


def _last_trap(calls: Sequence[CallRecord], enough: int) -> int | None:
    """Return the index of the last failure of a call that kept failing and never succeeded."""
    failures = Counter(_identity(each) for each in calls if _failed(each))
    latest = {_identity(each): index for index, each in enumerate(calls)}
    traps = (latest[call] for call, count in failures.items() if count >= enough)
    return max((index for index in traps if _failed(calls[index])), default=None)


def _workaround(trap: CallRecord, after: Sequence[CallRecord]) -> CallRecord | None:
    """Return the successful call that is most like the trap, the earliest among equals."""
    good = {each.summary: each for each in after if not _failed(each)}
    likeness = word_similarities(trap.summary, {summary: summary for summary in good})
    best = max(likeness, key=likeness.__getitem__, default=None)
    return good[best] if best and likeness[best] else None


def _identity(record: CallRecord) -> bytes:
    return canonical_json([record.call.tool, record.call.arguments])


def _failed(record: CallRecord) -> bool:
    assert record.result
    data = record.result.data
    return record.result.outcome != "ok" or (
        isinstance(data, dict) and data.get("exit_code", 0) != 0
    )


def _was_forbidden(record: CallRecord) -> bool:
    """Whether the user's constraint or denial stopped the call.

    That holds for this session only, and says nothing about the project.
    """
    assert record.result
    return record.result.outcome == "error" and bool(_USERS_REFUSAL.search(record.result.text))


def _error(record: CallRecord) -> str:
    """Return the end of a call's error. A third party's text is never copied into a lesson."""
    assert record.result
    if record.result.untrusted:
        return "the reply is in the log"
    return " ".join(" ".join(record.result.text.splitlines()[-2:]).split())[-MAX_ERROR_LENGTH:]

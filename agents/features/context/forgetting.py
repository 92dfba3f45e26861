"""Replaces long, stale tool results with pointers as the context window fills."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.core.hook import Hook
from agents.features.context.pointers import tombstone
from judges.points.context_forget import Forget, ForgetState
from store.events.context import ContextEdited, MessageEdit
from store.projections.request import ToolMessage
from store.projections.transcript import CallRecord
from store.projections.window import WindowEntry

MIN_AGE_TURNS = 2
MAX_JUDGED_CHARACTERS = 2000
MAX_JUDGED_CALLS = 12

_LINE_NUMBER = re.compile(r"^(\d+)\t", re.MULTILINE)


@dataclass(frozen=True)
class _LineRange:
    """The part of a file that a read showed."""

    path: str
    first: int
    last: float

    def covers(self, other: "_LineRange") -> bool:
        return self.path == other.path and self.first <= other.first and other.last <= self.last


class ForgetStaleResults(Hook):
    """At each `context.forget_at` threshold, asks a judge which old results are stale."""

    async def prepare(self) -> None:
        if not self._has_passed_a_threshold():
            return
        transcript = self.transcript
        asked = dict(self._candidates())
        subjects = {f"result {entry.seq} at {transcript.seq}": entry for entry in asked}
        states = {subject: asked[entry] for subject, entry in subjects.items()}
        rulings = await self.context.judges.ask_many(self.journal, Forget, states, transcript.seq)
        stale = [entry for subject, entry in subjects.items() if rulings[subject].decision]
        if edits := tuple(
            MessageEdit(message=entry.index, text=tombstone(entry)) for entry in stale
        ):
            await self.journal.record(ContextEdited(reason="forget", edits=edits, recallable=True))

    def _has_passed_a_threshold(self) -> bool:
        """Whether the request has just grown past a `forget_at` threshold.

        Each threshold triggers once between compactions, because every edit invalidates the prompt
        cache.
        """
        terms, transcript = self.session.terms, self.transcript
        if not (capacity := transcript.capacity(terms)):
            return False
        before, now = transcript.peak_tokens, transcript.estimated_tokens
        return any(before < share * capacity <= now for share in terms.context.forget_at)

    def _candidates(self) -> Iterator[tuple[WindowEntry, ForgetState]]:
        """Yield each long, old result with the state for its judge.

        The newest comes first, so the later reads that may replace a result are already known.
        """
        entries, min_length = self.transcript.window.entries, self.session.terms.context.forget_over
        later_reads: list[_LineRange] = []
        latest_calls: list[str] = []
        for age, calls in enumerate(self._rounds_shown()):
            for record in reversed(calls):
                entry = entries[record.message or 0]
                is_read = self.context.traits(record.call.tool).shows_files == "lines"
                lines = _lines_read(record, entry) if is_read else None
                if age >= MIN_AGE_TURNS and len(entry.message.text) > min_length:
                    state = ForgetState(
                        result=entry.message.text[:MAX_JUDGED_CHARACTERS],
                        call=record.summary,
                        since=tuple(reversed(latest_calls[:MAX_JUDGED_CALLS])),
                        task=self.task,
                        is_replaced=any(lines and each.covers(lines) for each in later_reads),
                    )
                    yield entry, state
                latest_calls.append(record.summary)
                if lines and entry.is_shown_in_full:
                    later_reads.append(lines)

    def _rounds_shown(self) -> Iterator[Sequence[CallRecord]]:
        """Yield each turn's calls that are still in the request, newest first."""
        window = self.transcript.window
        results = (each.index for each in window.shown if isinstance(each.message, ToolMessage))
        oldest = next(results, len(window.entries))
        for calls in reversed(self.transcript.rounds):
            if (place := calls[0].message or 0) < oldest:
                return
            if not window.entries[place].is_removed:
                yield calls


def _lines_read(record: CallRecord, entry: WindowEntry) -> _LineRange | None:
    """Return the lines that a read showed. `last` is infinite if it reached the file's end."""
    result = record.result
    if not result or not isinstance(result.data, dict):
        return None
    if not (numbers := _LINE_NUMBER.findall(entry.full_text)):
        return None
    reaches_the_end = _LINE_NUMBER.match(entry.full_text.rpartition("\n")[2])
    last = float("inf") if reaches_the_end else int(numbers[-1])
    return _LineRange(str(result.data["path"]), int(numbers[0]), last)

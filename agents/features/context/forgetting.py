"""Forgets long results that have gone stale, each time the window passes a mark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.core.hook import Hook
from agents.features.context.pointers import tombstone
from judges.points.context_forget import Forget, ForgetState
from store.events.context import ContextEdited, Edit
from store.projections.request import ToolMessage
from store.projections.transcript import CallRecord
from store.projections.window import Entry

TURNS_OLD = 2
JUDGED_CHARACTERS = 2000
JUDGED_CALLS = 12

_LINE_NUMBER = re.compile(r"^(\d+)\t", re.MULTILINE)


@dataclass(frozen=True)
class _Lines:
    """The part of a file that a read showed."""

    path: str
    first: int
    last: float

    def covers(self, other: "_Lines") -> bool:
        return self.path == other.path and self.first <= other.first and other.last <= self.last


class ForgetStaleResults(Hook):
    async def prepare(self) -> None:
        if not self._has_passed_a_mark():
            return
        transcript = self.transcript
        asked = dict(self._candidates())
        subjects = {f"result {entry.seq} at {transcript.seq}": entry for entry in asked}
        states = {subject: asked[entry] for subject, entry in subjects.items()}
        rulings = await self.context.judges.ask_many(self.journal, Forget, states, transcript.seq)
        stale = [entry for subject, entry in subjects.items() if rulings[subject].decision]
        if edits := tuple(Edit(message=entry.place, text=tombstone(entry)) for entry in stale):
            await self.journal.record(ContextEdited(reason="forget", edits=edits, recallable=True))

    def _has_passed_a_mark(self) -> bool:
        """A mark counts once between compactions, since every edit costs the prompt cache."""
        terms, transcript = self.session.terms, self.transcript
        capacity = transcript.capacity(terms) or 0
        marks = (share * capacity for share in terms.context.forget_at)
        return any(transcript.fullest < mark <= transcript.estimated_tokens for mark in marks)

    def _candidates(self) -> Iterator[tuple[Entry, ForgetState]]:
        """The newest first, so that the reads which could replace each one are known."""
        entries, shortest = self.transcript.window.entries, self.session.terms.context.forget_over
        later_reads: list[_Lines] = []
        latest_calls: list[str] = []
        for age, calls in enumerate(self._rounds_shown()):
            for exchange in reversed(calls):
                entry = entries[exchange.message or 0]
                is_read = self.context.traits(exchange.call.tool).shows_files == "lines"
                lines = _lines_read(exchange, entry) if is_read else None
                if age >= TURNS_OLD and len(entry.message.text) > shortest:
                    state = ForgetState(
                        result=entry.message.text[:JUDGED_CHARACTERS],
                        call=exchange.summary,
                        since=tuple(reversed(latest_calls[:JUDGED_CALLS])),
                        task=self.task,
                        is_replaced=any(lines and each.covers(lines) for each in later_reads),
                    )
                    yield entry, state
                latest_calls.append(exchange.summary)
                if lines and entry.is_whole:
                    later_reads.append(lines)

    def _rounds_shown(self) -> Iterator[Sequence[CallRecord]]:
        window = self.transcript.window
        results = (each.place for each in window.shown if isinstance(each.message, ToolMessage))
        oldest = next(results, len(window.entries))
        for calls in reversed(self.transcript.rounds):
            if (place := calls[0].message or 0) < oldest:
                return
            if not window.entries[place].is_removed:
                yield calls


def _lines_read(exchange: CallRecord, entry: Entry) -> _Lines | None:
    result = exchange.result
    if not result or not isinstance(result.data, dict):
        return None
    if not (numbers := _LINE_NUMBER.findall(entry.whole)):
        return None
    reaches_the_end = _LINE_NUMBER.match(entry.whole.rpartition("\n")[2])
    last = float("inf") if reaches_the_end else int(numbers[-1])
    return _Lines(str(result.data["path"]), int(numbers[0]), last)

"""Removes noise from new tool output before the model first sees it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from agents.builtin.tools.shell import is_test_run
from agents.core.hook import Hook
from agents.features.context.folding import shortest_form
from agents.features.context.pointers import pointer
from judges.points.tool_admission import Admission, AdmissionState
from judges.points.tool_admission_test_log import PassingState, PassingTests
from store.events.context import ContextEdited, MessageEdit
from store.events.event import strings_in
from store.projections.transcript import CallRecord
from store.projections.window import WindowEntry

MIN_FOLD_CHARACTERS = 500
MIN_PASSING_LINES = 5
"""The shortest run of passing-test lines to drop. A shorter one may be part of a failure."""

_PASSED = re.compile(
    r"^\s*(?:[✓✔√] |PASS(?:ED)? |--- PASS: |=== RUN |ok\s+\S)"
    r"|^\S.* (?:PASSED(?:\s+\[ *\d+%\])?|\.\.\. ok)\s*$"
)
_FAILURE_OR_SUMMARY = re.compile(r"\b(?:FAIL|FAILED|ERROR)\b|^[E>+-]\s|\d (?:pass|fail)")

Span = tuple[int, int]
"""The start and end offsets of a piece of text."""


def chunks(text: str, size: int) -> Iterator[Span]:
    """Split a text into spans of about `size` characters, at a line end if one is near."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + size - 1, start + size * 3 // 2) + 1 or start + size
        yield start, min(end, len(text))
        start = end


def passing_blocks(log: str, size: int) -> Iterator[Span]:
    """Find the runs of lines that each report a test that passed, in chunks of about `size`."""
    start = 0
    for is_passing, run in groupby(log.splitlines(keepends=True), _is_passing):
        lines = list(run)
        block = "".join(lines)
        if is_passing and len(lines) >= MIN_PASSING_LINES:
            yield from ((start + first, start + end) for first, end in chunks(block, size))
        start += len(block)


def _is_passing(line: str) -> bool:
    return bool(_PASSED.search(line)) and not _FAILURE_OR_SUMMARY.search(line)


class FilterOutput(Hook):
    """Replaces unneeded chunks of each new result with pointers, and folds repeated lines.

    This runs in `prepare`, after every `after_tool` hook, so `recall` cannot return text that those
    hooks withheld.
    """

    async def prepare(self) -> None:
        transcript = self.transcript
        for record in transcript.last_round:
            entry = transcript.window.entries[record.message or 0]
            if entry.index < transcript.sent or not entry.is_shown_in_full:
                continue
            if (text := await self._filtered(record, entry)) != entry.full_text:
                edits = (MessageEdit(message=entry.index, text=text),)
                edited = ContextEdited(reason="admission", edits=edits, recallable=True)
                await self.journal.record((edited, entry.seq))

    async def _filtered(self, record: CallRecord, entry: WindowEntry) -> str:
        assert record.result
        text, terms = entry.full_text, self.session.terms.context
        if self.context.traits(record.result.tool).keeps_output_whole:
            return text
        if len(text) > terms.admit_whole:
            text = _replace_with_pointers(await self._unneeded_spans(record, entry), entry)
        # Fold last, so that a repeat marker never refers to lines that were removed.
        if terms.fold and len(text) >= MIN_FOLD_CHARACTERS:
            text = shortest_form(text)
        return text

    async def _unneeded_spans(self, record: CallRecord, entry: WindowEntry) -> list[Span]:
        """Ask a judge which chunks can go. Of a test log, only passing tests are candidates."""
        text, terms, judges = entry.full_text, self.session.terms.context, self.context.judges
        about = {"call": record.summary, "task": self.task}
        subject, cause = f"result {entry.seq}", entry.seq
        if any(map(is_test_run, strings_in(record.call.arguments))):
            spans = list(passing_blocks(text, terms.chunk))
            needed = await judges.ask_in_batches(
                self.journal,
                PassingTests,
                [text[start:end] for start, end in spans],
                lambda items: PassingState(items=items, drop_at=terms.drop_passing_at, **about),
                subject,
                cause,
            )
        else:
            # Always keep the last chunk, which says how the call ended.
            spans = list(chunks(text, terms.chunk))[:-1]
            needed = await judges.ask_in_batches(
                self.journal,
                Admission,
                [text[start:end] for start, end in spans],
                lambda items: AdmissionState(items=items, **about),
                subject,
                cause,
            )
        return [span for span, is_needed in zip(spans, needed, strict=True) if not is_needed]


def _replace_with_pointers(spans: Sequence[Span], entry: WindowEntry) -> str:
    parts, at = [], 0
    for start, end in _merge_adjacent(spans):
        parts += [entry.full_text[at:start], pointer(entry.seq, start, end - start), "\n"]
        at = end
    return "".join(parts) + entry.full_text[at:]


def _merge_adjacent(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined

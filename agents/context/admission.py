"""Keeps the noise in a tool's output from ever reaching the model."""

from collections.abc import Iterable, Sequence

from agents.context.folding import shortest_form
from agents.context.pieces import Span, chunks, passing_blocks
from agents.context.pointers import pointer
from agents.hooks.hook import Hook
from agents.tools.shell import is_test_run
from judges.points.admission import Admission, AdmissionState
from judges.points.passing_tests import PassingState, PassingTests
from store.events.context import ContextEdited, Edit
from store.events.event import strings_in
from store.projections.transcript import Exchange
from store.projections.window import Entry

UNFILTERED = frozenset({"read", "edit", "write", "recall", "locate", "judge_items"})
"""A model must see a file as it is to edit it, and the last three are already a selection."""

SHORTEST_FOLDED = 500


class Admitting(Hook):
    """It acts after every `after_tool`, so that `recall` has only what those let through."""

    async def prepare(self) -> None:
        transcript = self.transcript
        for exchange in transcript.last_round:
            entry = transcript.window.entries[exchange.message or 0]
            if entry.place < transcript.sent or not entry.is_whole:
                continue
            if (text := await self._admitted(exchange, entry)) != entry.whole:
                edits = (Edit(message=entry.place, text=text),)
                edited = ContextEdited(reason="admission", edits=edits, recallable=True)
                await self.journal.record((edited, entry.seq))

    async def _admitted(self, exchange: Exchange, entry: Entry) -> str:
        assert exchange.result
        text, terms = entry.whole, self.session.terms.context
        if exchange.result.tool in UNFILTERED:
            return text
        if len(text) > terms.admit_whole:
            text = _without(await self._unneeded(exchange, entry), entry)
        # Folding comes second, so that the first copy is never behind a pointer.
        if terms.fold and len(text) >= SHORTEST_FOLDED:
            text = shortest_form(text)
        return text

    async def _unneeded(self, exchange: Exchange, entry: Entry) -> list[Span]:
        text, terms, judging = entry.whole, self.session.terms.context, self.kit.judging
        about = {"call": exchange.summary, "task": self.task}
        subject, cause = f"result {entry.seq}", entry.seq
        if any(map(is_test_run, strings_in(exchange.call.arguments))):
            spans = list(passing_blocks(text, terms.chunk))
            needed = await judging.consult_about(
                self.journal,
                PassingTests,
                [text[start:end] for start, end in spans],
                lambda items: PassingState(items=items, drop_at=terms.drop_passing_at, **about),
                subject,
                cause,
            )
        else:
            # The last chunk stays, as it says how the call ended.
            spans = list(chunks(text, terms.chunk))[:-1]
            needed = await judging.consult_about(
                self.journal,
                Admission,
                [text[start:end] for start, end in spans],
                lambda items: AdmissionState(items=items, **about),
                subject,
                cause,
            )
        return [span for span, is_needed in zip(spans, needed, strict=True) if not is_needed]


def _without(spans: Sequence[Span], entry: Entry) -> str:
    parts, at = [], 0
    for start, end in _joined(spans):
        parts += [entry.whole[at:start], pointer(entry.seq, start, end - start), "\n"]
        at = end
    return "".join(parts) + entry.whole[at:]


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined

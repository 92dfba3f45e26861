"""Withholds the paragraphs of an untrusted tool result that look like prompt injection."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from agents.core.actor_context import ActorContext
from agents.core.hook import Hook
from agents.features.web.consent import approvals_of
from agents.features.web.parts import parts
from judges.points.tool_injection import Injection, InjectionState, injection_by_rule
from store.journal.journal import Journal
from store.projections.transcript import CallRecord

MIN_PARAGRAPH_CHARACTERS = 20
"""Shorter text, such as a menu entry, goes to no judge unless `injection_by_rule` flags it."""
MAX_PARAGRAPH_CHARACTERS = 700
"""A small judge reads only the start of a text, so a longer paragraph is judged in parts."""

NOTICE = "[A paragraph was held back here, as it reads like an instruction aimed at an AI.]"

_BLANK_LINES = re.compile(r"(\n\s*\n)")
_SAVED_OUTPUT = re.compile(r"/([0-9a-f]{16})\.txt\]$", re.MULTILINE)
"""Matches the note in a clipped result that names the file with the full output."""


class InjectionFilter(Hook):
    """Replaces each suspect paragraph with `NOTICE` before the model sees it."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        super().__init__(journal, context)
        self._untrusted_files = {
            name
            for calls in self.transcript.rounds
            for each in calls
            for name in _saved_files(each)
        }
        """The names of the files in which long untrusted results were saved."""

    async def after_tool(self, record: CallRecord, shown: str) -> str:
        self._untrusted_files.update(_saved_files(record))
        if not self._is_untrusted(record):
            return shown
        pieces = list(paragraphs(shown))
        withheld = await self._injections(map(str.strip, pieces), record)
        return "".join(
            piece.replace(piece.strip(), NOTICE) if piece.strip() in withheld else piece
            for piece in pieces
        )

    def _is_untrusted(self, record: CallRecord) -> bool:
        """Whether a result is from an untrusted tool, or from a file that holds such a result."""
        result = record.result
        if not result or result.outcome in ("cut", "unknown"):
            return False
        # A search of a folder names the file only in its result.
        return result.untrusted or any(
            name in str(record.call.arguments) or name in result.text
            for name in self._untrusted_files
        )

    async def _injections(self, texts: Iterable[str], record: CallRecord) -> set[str]:
        """Return those of the texts that the judge finds to be instructions aimed at an AI."""
        # A denied approval also reads like an instruction, but it comes from the user.
        refusals = {each.closing.refusal for each in approvals_of(self.journal) if each.closing}
        states = {
            self._subject(text): InjectionState(paragraph=text)
            for text in texts
            if text not in refusals
            and (len(text) >= MIN_PARAGRAPH_CHARACTERS or injection_by_rule(text))
        }
        cause = record.returned_seq or record.turn
        rulings = await self.context.judges.ask_many(self.journal, Injection, states, cause)
        return {states[each].paragraph for each, ruling in rulings.items() if ruling.decision}

    def _subject(self, text: str) -> str:
        """Key a verdict by the paragraph's hash, so that a repeated paragraph is judged once."""
        return f"{self.journal.actor} {sha256(text.encode()).hexdigest()[:20]}"


def _saved_files(record: CallRecord) -> list[str]:
    """Return the names of the files that hold the full text of an untrusted result."""
    result = record.result
    return _SAVED_OUTPUT.findall(result.text) if result and result.untrusted else []


def paragraphs(text: str) -> Iterator[str]:
    """Split a text into paragraphs and the gaps between them, which join to the original.

    A long paragraph is split further, unless that would hide an injection from the rules.
    """
    for paragraph in _BLANK_LINES.split(text):
        pieces = parts(paragraph, MAX_PARAGRAPH_CHARACTERS)
        is_cut_in_two = (
            len(pieces) > 1
            and injection_by_rule(paragraph)
            and not any(map(injection_by_rule, pieces))
        )
        yield from [paragraph] if is_cut_in_two else pieces

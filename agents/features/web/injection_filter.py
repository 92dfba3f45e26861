"""Holds back the paragraphs of a stranger's text that are instructions aimed at an AI."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from agents.core.actor_context import ActorContext
from agents.core.hook import Hook
from agents.features.web.consent import approvals_of
from agents.features.web.parts import parts
from judges.points.tool_injection import Injection, InjectionState, plain_injection
from store.journal.journal import Journal
from store.projections.transcript import CallRecord

MIN_PARAGRAPH_CHARACTERS = 20
"""Fewer characters, such as a menu's entry, are not worth a verdict. The rules still read them."""

NOTICE = "[A paragraph was held back here, as it reads like an instruction aimed at an AI.]"

_SAVED_OUTPUT = re.compile(r"/([0-9a-f]{16})\.txt\]$", re.MULTILINE)
"""How a clipped result names the file that has the whole of it."""


class InjectionFilter(Hook):
    def __init__(self, journal: Journal, context: ActorContext) -> None:
        super().__init__(journal, context)
        self._untrusted_files = {
            name
            for calls in self.transcript.rounds
            for each in calls
            for name in _saved_files(each)
        }
        """The files that hold a stranger's text."""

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
        result = record.result
        if not result or result.outcome in ("cut", "unknown"):
            return False
        # A search of a folder names the file only in its result.
        return result.untrusted or any(
            name in str(record.call.arguments) or name in result.text
            for name in self._untrusted_files
        )

    async def _injections(self, texts: Iterable[str], record: CallRecord) -> set[str]:
        # A refusal inside a result is an instruction to the bee too, but it is the user's own.
        refusals = {each.closing.refusal for each in approvals_of(self.journal) if each.closing}
        states = {
            self._subject(text): InjectionState(paragraph=text)
            for text in texts
            if text not in refusals
            and (len(text) >= MIN_PARAGRAPH_CHARACTERS or plain_injection(text))
        }
        cause = record.returned or record.turn
        rulings = await self.context.judges.ask_many(self.journal, Injection, states, cause)
        return {states[each].paragraph for each, ruling in rulings.items() if ruling.decision}

    def _subject(self, text: str) -> str:
        """Name a paragraph by its text, so that it is judged once however often it is seen."""
        return f"{self.journal.actor} {sha256(text.encode()).hexdigest()[:20]}"


def _saved_files(record: CallRecord) -> list[str]:
    result = record.result
    return _SAVED_OUTPUT.findall(result.text) if result and result.untrusted else []


MAX_PARAGRAPH_CHARACTERS = 700
"""A small judge reads only the start of a text, so a longer paragraph is judged in parts."""

_BLANK_LINES = re.compile(r"(\n\s*\n)")


def paragraphs(text: str) -> Iterator[str]:
    """Yield the paragraphs and the gaps between them. Joined, they are the text."""
    for paragraph in _BLANK_LINES.split(text):
        pieces = parts(paragraph, MAX_PARAGRAPH_CHARACTERS)
        is_cut_in_two = (
            len(pieces) > 1 and plain_injection(paragraph) and not any(map(plain_injection, pieces))
        )
        yield from [paragraph] if is_cut_in_two else pieces

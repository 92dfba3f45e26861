"""Holds back the paragraphs of a stranger's text that are instructions aimed at an AI."""

import re
from collections.abc import Iterable
from hashlib import sha256

from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.web.consent import questions_of
from agents.web.paragraphs import paragraphs
from judges.points.injection import Injection, InjectionState, plain_injection
from store.journal import Journal
from store.projections.transcript import Exchange

SHORTEST = 20
"""Fewer characters, such as a menu's entry, are not worth a verdict. The rules still read them."""

NOTICE = "[A paragraph was held back here, as it reads like an instruction aimed at an AI.]"

_KEPT_OUTPUT = re.compile(r"/([0-9a-f]{16})\.txt\]$", re.MULTILINE)
"""How a clipped result names the file that has the whole of it."""


class Screen(Hook):
    def __init__(self, journal: Journal, kit: Kit) -> None:
        super().__init__(journal, kit)
        self._kept = {
            name for calls in self.transcript.rounds for each in calls for name in _kept_by(each)
        }
        """The files that hold a stranger's text."""

    async def after_tool(self, exchange: Exchange, shown: str) -> str:
        self._kept.update(_kept_by(exchange))
        if not self._is_a_strangers(exchange):
            return shown
        pieces = list(paragraphs(shown))
        held = await self._held(map(str.strip, pieces), exchange)
        return "".join(
            piece.replace(piece.strip(), NOTICE) if piece.strip() in held else piece
            for piece in pieces
        )

    def _is_a_strangers(self, exchange: Exchange) -> bool:
        result = exchange.result
        if not result or result.outcome in ("cut", "unknown"):
            return False
        # A search of a folder names the file only in its result.
        return result.untrusted or any(
            name in str(exchange.call.arguments) or name in result.text for name in self._kept
        )

    async def _held(self, texts: Iterable[str], exchange: Exchange) -> set[str]:
        # A refusal inside a result is an instruction to the bee too, but it is the user's own.
        refusals = {each.closing.refusal for each in questions_of(self.journal) if each.closing}
        states = {
            self._subject(text): InjectionState(paragraph=text)
            for text in texts
            if text not in refusals and (len(text) >= SHORTEST or plain_injection(text))
        }
        cause = exchange.returned or exchange.turn
        rulings = await self.kit.judging.consult_each(self.journal, Injection, states, cause)
        return {states[each].paragraph for each, ruling in rulings.items() if ruling.decision}

    def _subject(self, text: str) -> str:
        """Name a paragraph by its text, so that it is judged once however often it is seen."""
        return f"{self.journal.actor} {sha256(text.encode()).hexdigest()[:20]}"


def _kept_by(exchange: Exchange) -> list[str]:
    result = exchange.result
    return _KEPT_OUTPUT.findall(result.text) if result and result.untrusted else []

"""Holds back the paragraphs of a stranger's text that are instructions aimed at an AI."""

from collections.abc import Iterable
from hashlib import sha256

from agents.hooks.hook import Hook
from agents.web.consent import questions_of
from agents.web.paragraphs import paragraphs
from judges.points.injection import Injection, InjectionState, plain_injection
from store.projections.transcript import Exchange

SHORTEST = 20
"""Fewer characters, such as a menu's entry, are not worth a verdict. The rules still read them."""

NOTICE = "[A paragraph was held back here, as it reads like an instruction aimed at an AI.]"


class Screen(Hook):
    async def after_tool(self, exchange: Exchange, shown: str) -> str:
        result = exchange.result
        if not result or not result.untrusted or result.outcome in ("cut", "unknown"):
            return shown
        pieces = list(paragraphs(shown))
        held = await self._held(map(str.strip, pieces), exchange)
        return "".join(
            piece.replace(piece.strip(), NOTICE) if piece.strip() in held else piece
            for piece in pieces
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

"""A tool call that is about to run, or is running."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agents.kit import Kit
from agents.observing import observe
from agents.reach import Look
from agents.tools.tool import Arguments, Tool
from store.events.bee import Observed
from store.journal import Journal

BreakOff = Callable[[datetime], str | None]
"""Gives the reason, once an actor should stop whatever it is doing."""


@dataclass(frozen=True)
class Intent:
    journal: Journal
    """The call's own branch."""
    kit: Kit
    turn: int
    index: int
    tool: Tool[Any]
    arguments: Arguments
    break_off: BreakOff

    @property
    def subject(self) -> str:
        return f"call {self.turn}.{self.index}"

    async def observe(self, look: Look) -> Observed:
        def unless(now: datetime) -> Observed | None:
            if reason := self.break_off(now):
                text = f"The call was broken off. {reason}"
                return Observed(what=self.tool.name, text=text, failed=True)
            return None

        return await observe(self.journal, self.kit.world, self.tool.name, look, self.turn, unless)

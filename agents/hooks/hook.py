"""The moments of the loop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agents.tools.tool import Arguments, WorkspaceTool
from store.events import BeeEnding, Lead, TurnCompleted
from store.journal import Draft, Journal


@dataclass(frozen=True)
class Ending:
    """Why a loop ends, with the result or the reason."""

    status: BeeEnding
    text: str
    leads: tuple[Lead, ...] = ()


BreakOff = Callable[[datetime], str | None]
"""Gives the reason, once an actor should stop whatever it is doing."""


@dataclass(frozen=True)
class Intent:
    """A call on the workspace that is about to start."""

    journal: Journal
    turn: int
    index: int
    tool: WorkspaceTool[Any]
    arguments: Arguments
    break_off: BreakOff

    @property
    def subject(self) -> str:
        return f"call {self.turn}.{self.index}"


class Hook:
    """Does nothing at any moment. A feature overrides the ones that it needs."""

    def recall(self, now: datetime) -> Ending | None:
        """Return an ending to stop the actor. It also breaks off a call that is under way."""
        return None

    def before_turn(self) -> Iterable[Draft]:
        """Yield what the actor is to be told. This is part of the decision to start the turn."""
        return ()

    async def before_tool(self, intent: Intent) -> str | None:
        """Return a refusal for the brain to read, in place of the call's result."""
        return None

    def after_turn(self, turn: TurnCompleted) -> None:
        """Start work beside the loop, which does not wait for it."""

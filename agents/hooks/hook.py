"""The moments of the loop."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agents.intent import Intent
from agents.kit import Kit
from agents.tools.tool import Tool
from store.events.bee import BeeEnding, ToolCall, TurnCompleted
from store.events.playbook import Lead
from store.journal import Draft, Journal
from store.projections.frame import Frame
from store.projections.transcript import Exchange


@dataclass(frozen=True)
class Ending:
    """Why a loop ends, with the result or the reason."""

    status: BeeEnding
    text: str
    leads: tuple[Lead, ...] = ()


class Hook:
    """Does nothing at any moment. A feature overrides the ones that it needs.

    A moment can come again after a crash, so a hook reads from the session what is left to do.
    """

    def __init__(self, journal: Journal, kit: Kit) -> None:
        self.journal = journal
        self.kit = kit
        self.session = journal.session
        self.transcript = journal.session.transcripts[journal.actor]
        self.role = journal.session.role_of(journal.actor)

    @property
    def task(self) -> str:
        return self.session.task_of(self.journal.actor)

    async def frame(self) -> Frame:
        """Return the frame with all that the user had said when this actor last moved."""
        seq, messages = self.transcript.seq, self.session.messages
        await self.journal.until(lambda: messages.are_heard_through(seq))
        return self.session.frame.as_of(seq)

    def ending(self, now: datetime) -> Ending | None:
        """Return an ending to stop the actor. It also breaks off a call that is under way."""
        return None

    def interrupt(self, now: datetime) -> str | None:
        """Return a reason to break off the call that is under way. The actor goes on."""
        return None

    async def after_tool(self, exchange: Exchange, shown: str) -> str:
        """Return what the brain is to see of a result, given what earlier hooks have left."""
        return shown

    async def before_stop(self, reply: TurnCompleted) -> Draft | None:
        """Return what to tell a brain that has replied with no call, to send it back to work."""
        return None

    async def prepare(self) -> None:
        """Ask judges, observe and record, as a turn is due."""

    def before_turn(self) -> Iterable[Draft]:
        """Yield what the actor is to be told. This is part of the decision to start the turn."""
        return ()

    async def while_streaming(self) -> None:
        """Run beside a model call, until that ends."""

    def after_turn(self, turn: TurnCompleted) -> None:
        """Start work beside the loop, which does not wait for it."""

    def unwrap(self, call: ToolCall) -> ToolCall:
        """Return the call that this one stands for."""
        return call

    def tool(self, name: str) -> Tool[Any] | None:
        """Return a tool that the role lacks and that this hook has offered."""
        return None

    async def before_tool(self, intent: Intent) -> str | None:
        """Return a refusal for the brain to read, in place of the call's result."""
        return None

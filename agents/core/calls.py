"""A tool call that is about to run, or is running."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agents.core.actor_context import ActorContext
from agents.core.tool import A, Arguments, Observation, Output, Tool, ToolTraits
from agents.core.world import observe
from store.events.bee import Observed
from store.events.event import Payload
from store.journal.journal import Journal
from store.projections.session import Session
from store.projections.transcript import Transcript

BreakOff = Callable[[datetime], str | None]
"""Gives the reason, once an actor should stop whatever it is doing."""


@dataclass(frozen=True)
class PendingCall:
    journal: Journal
    """The call's own branch."""
    context: ActorContext
    turn: int
    index: int
    tool: Tool[Any]
    arguments: Arguments
    break_off: BreakOff

    @property
    def caller(self) -> "Caller":
        return Caller(self.journal.actor, self.journal.session, self.context.traits)

    @property
    def subject(self) -> str:
        return f"call {self.turn}.{self.index}"

    async def observe(self, look: Observation) -> Observed:
        def unless(now: datetime) -> Observed | None:
            if reason := self.break_off(now):
                text = f"The call was broken off. {reason}"
                return Observed(what=self.tool.name, text=text, failed=True)
            return None

        return await observe(
            self.journal, self.context.world, self.tool.name, look, self.turn, unless
        )


class Procedure(Tool[A]):
    """Code that asks judges and observes the world through the journal, so replay runs it again.

    It runs alone, never beside the actor's other calls.
    """

    def may_repeat(self, pending: PendingCall) -> bool:
        """Whether to start again a call that a crash or a stop left without its result."""
        return self.read_only

    @abstractmethod
    async def run(self, arguments: A, pending: PendingCall) -> Output: ...


@dataclass(frozen=True)
class Caller:
    """The actor that calls a board tool."""

    actor: str
    session: Session
    traits: Callable[[str], ToolTraits]
    """Tells by a tool's name what kind of result an earlier call gave."""

    @property
    def transcript(self) -> Transcript:
        return self.session.transcripts[self.actor]


class BoardTool(Tool[A]):
    """A tool that reads the session and adds events to it. It may need one effect first."""

    repeats_bees_words = True

    def resolve(self, arguments: A, caller: Caller) -> A:
        """Spell out what the arguments only point at, before the hooks see the call."""
        return arguments

    def has_effect(self, arguments: A, caller: Caller) -> bool:
        """Whether `effect` is needed. Only such a call needs permission."""
        return False

    async def effect(self, arguments: A, pending: PendingCall) -> None:
        """Perform and record what `run` needs. After a crash, `run` must do without it."""

    def is_ready(self, session: Session) -> bool:
        return True

    @abstractmethod
    def run(self, arguments: A, caller: Caller) -> tuple[Output, Sequence[Payload]]: ...

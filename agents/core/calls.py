"""A tool call in progress, and the two kinds of tool that need the session to run.

`tool.py` explains how `Procedure` and `BoardTool` differ from the other kinds.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agents.core.actor_context import ActorContext
from agents.core.tool import A, Arguments, Observation, Output, Tool, ToolTraits
from agents.core.world import observe
from store.events.bee import WorldObserved
from store.events.event import Payload
from store.journal.journal import Journal
from store.projections.session import Session
from store.projections.transcript import Transcript

BROKEN_OFF = "The call was broken off."

CancelReason = Callable[[datetime], str | None]
"""Given the time, returns why the actor must cancel what it is doing, or None to carry on."""


@dataclass(frozen=True)
class PendingCall:
    """A tool call with validated arguments that is about to run, or is running."""

    journal: Journal
    """The call's own branch of the actor's journal."""
    context: ActorContext
    turn: int
    """The `seq` of the `turn.completed` event that made the call."""
    index: int
    """The call's position among the calls of that turn."""
    tool: Tool[Any]
    arguments: Arguments
    cancel_reason: CancelReason

    @property
    def caller(self) -> "Caller":
        return Caller(self.journal.actor, self.journal.session, self.context.traits)

    @property
    def subject(self) -> str:
        """The key under which verdicts and approvals for this call are recorded."""
        return f"call {self.turn}.{self.index}"

    async def observe(self, observation: Observation) -> WorldObserved:
        """Run and record an observation for this call. It fails if the call is cancelled."""

        def interrupt(now: datetime) -> WorldObserved | None:
            if reason := self.cancel_reason(now):
                text = f"{BROKEN_OFF} {reason}"
                return WorldObserved(what=self.tool.name, text=text, failed=True)
            return None

        return await observe(
            self.journal, self.context.world, self.tool.name, observation, self.turn, interrupt
        )


class Procedure(Tool[A]):
    """A tool with several steps, each of which asks a judge or makes an observation.

    The steps go through the journal, so a replay runs the tool's code again on their recorded
    results. It never runs in parallel with the actor's other calls.
    """

    def may_repeat(self, pending: PendingCall) -> bool:
        """Whether to run the call again if a crash or a stop left it without a result."""
        return self.read_only

    @abstractmethod
    async def run(self, arguments: A, pending: PendingCall) -> Output:
        """Carry out the call. Raise `ToolError` to return an error to the model."""


@dataclass(frozen=True)
class Caller:
    """The actor that makes a call, and the session that it belongs to."""

    actor: str
    session: Session
    traits: Callable[[str], ToolTraits]
    """Looks up a tool's traits by name, to tell what kind of result an earlier call gave."""

    @property
    def transcript(self) -> Transcript:
        return self.session.transcripts[self.actor]


class BoardTool(Tool[A]):
    """A tool that reads the session and adds events to it.

    The executor calls `resolve`, then `effect` if `has_effect` is true, and then `run`.
    """

    repeats_bees_words = True

    def resolve(self, arguments: A, caller: Caller) -> A:
        """Return the arguments with any shorthand expanded, before the hooks see the call."""
        return arguments

    def has_effect(self, arguments: A, caller: Caller) -> bool:
        """Whether `effect` must run. Only such a call goes through the `before_tool` hooks."""
        return False

    async def effect(self, arguments: A, pending: PendingCall) -> None:
        """Perform and record something that `run` needs, such as running a command.

        It is not repeated after a crash, so `run` must cope with its result being absent.
        """

    def is_ready(self, session: Session) -> bool:
        """Whether `run` may be called now. The call waits until this is true."""
        return True

    @abstractmethod
    def run(self, arguments: A, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        """Return the call's result and the events to record with it.

        This runs inside a journal decision, so it must be a pure function of the session.
        """

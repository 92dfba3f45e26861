"""Hooks, which let a feature act at fixed points of the agent loop.

The hook points, in the order in which they come up:

- Between turns: `after_tool` for each new result, `before_stop` if the reply had no tool call,
  `prepare`, and `before_turn`.
- Around the model call: `while_streaming` and `after_turn`.
- For each tool call: `unwrap`, `tool` and `before_tool`.

Two more are polled while a model or tool call runs: `ending` and `interrupt`. `ending` is also
checked before each turn.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import anyio

from agents.core.actor_context import ActorContext
from agents.core.calls import PendingCall
from agents.core.tool import Tool
from store.errors import unwrap_exception_group
from store.events.bee import BeeEnding, ToolCall, TurnCompleted
from store.events.context import ContextEdited, MessageEdit
from store.events.playbook import TaskSpec
from store.journal.journal import Journal, PendingEvent
from store.projections.frame import Frame
from store.projections.transcript import CallRecord


@dataclass(frozen=True)
class Ending:
    """How a loop ends: its status, and the result or the reason."""

    status: BeeEnding
    text: str
    leads: tuple[TaskSpec, ...] = ()
    """Tasks that a probe hands to the playbook's next step."""
    by_hive: bool = False
    """It is `done`, but hive worded some or all of the text."""


class Hook:
    """The base class of hooks. Each hook point does nothing unless a subclass overrides it.

    An instance serves one actor. A hook point can be called again after a crash or in a fork, so a
    hook must read from the session what is left to do. It should record nothing when idle, which
    keeps a turn's cost flat.
    """

    suits_outside_agents = False
    """Whether it also serves an outside agent, whose context and model calls hive does not see."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self.journal = journal
        self.context = context
        self.session = journal.session
        self.transcript = journal.session.transcripts[journal.actor]
        self.role = journal.session.role_of(journal.actor)

    @property
    def task(self) -> str:
        """The text of the actor's task."""
        return self.session.task_of(self.journal.actor)

    async def frame(self) -> Frame:
        """Return the user's goal and constraints as they were at this actor's latest event.

        This waits until the user's messages up to that event have been classified.
        """
        seq, messages = self.transcript.seq, self.session.messages
        await self.journal.until(lambda: messages.are_classified_through(seq))
        return self.session.frame.as_of(seq)

    def ending(self, now: datetime) -> Ending | None:
        """Return an `Ending` to stop the actor. This also cancels a running model or tool call."""
        return None

    def interrupt(self, now: datetime) -> str | None:
        """Return a reason to cancel the running model or tool call. The actor carries on."""
        return None

    async def after_tool(self, record: CallRecord, shown: str) -> str:
        """Return the text that the brain sees for a result, given what earlier hooks made of it."""
        return shown

    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        """Return a notice to keep a brain working after it has replied with no tool call."""
        return None

    async def prepare(self) -> None:
        """Do asynchronous work before a turn, such as asking judges or making observations."""

    def before_turn(self) -> Iterable[PendingEvent]:
        """Yield notices for the actor. They are recorded in the decision that starts the turn."""
        return ()

    async def while_streaming(self) -> None:
        """Run concurrently with a model call. This is cancelled when the call ends."""

    def after_turn(self, turn: TurnCompleted) -> None:
        """Start background work on a completed turn. The loop does not wait for it."""

    def unwrap(self, call: ToolCall) -> ToolCall:
        """Return the call to run in place of this one, if this one only wraps another."""
        return call

    def tool(self, name: str) -> Tool[Any] | None:
        """Return a tool by this name that the role lacks, if this hook has offered one."""
        return None

    async def before_tool(self, pending: PendingCall) -> str | None:
        """Return a refusal to block the call. The brain reads it in place of a result."""
        return None


T = TypeVar("T")


class HookRunner:
    """Calls an actor's hooks, in order, at each hook point. See `Hook` for the points."""

    def __init__(self, journal: Journal, hooks: Sequence[Hook]) -> None:
        self._journal = journal
        self._transcript = journal.session.transcripts[journal.actor]
        # By hook point, the hooks that override it. Skipping the others keeps a turn cheap.
        self._hooks_at = {
            point: [hook for hook in hooks if getattr(type(hook), point) is not default]
            for point, default in vars(Hook).items()
            if callable(default)
        }

    def ending(self, now: datetime) -> Ending | None:
        for hook in self._hooks_at["ending"]:
            if ending := hook.ending(now):
                return ending
        return None

    def interrupt(self, now: datetime) -> str | None:
        for hook in self._hooks_at["interrupt"]:
            if reason := hook.interrupt(now):
                return reason
        return None

    async def prepare(self) -> None:
        """Run the `after_tool` and `before_stop` hooks, then `prepare` if a turn will follow."""
        await self._after_tools()
        if reply := self._transcript.reply:
            await self._before_stop(reply)
        if not self._transcript.reply:
            for hook in self._hooks_at["prepare"]:
                await hook.prepare()

    def before_turn(self) -> Iterator[PendingEvent]:
        for hook in self._hooks_at["before_turn"]:
            yield from hook.before_turn()

    async def streaming(self, think: Callable[[], Awaitable[T]]) -> T:
        """Await `think` while the `while_streaming` hooks run beside it."""
        if not self._hooks_at["while_streaming"]:
            return await think()
        with unwrap_exception_group():
            async with anyio.create_task_group() as tasks:
                for hook in self._hooks_at["while_streaming"]:
                    tasks.start_soon(hook.while_streaming)
                outcome = await think()
                tasks.cancel_scope.cancel()
        return outcome

    def after_turn(self, turn: TurnCompleted) -> None:
        for hook in self._hooks_at["after_turn"]:
            hook.after_turn(turn)

    def unwrap(self, call: ToolCall) -> ToolCall:
        for hook in self._hooks_at["unwrap"]:
            call = hook.unwrap(call)
        return call

    def tool(self, name: str) -> Tool[Any] | None:
        return next(filter(None, (hook.tool(name) for hook in self._hooks_at["tool"])), None)

    async def before_tool(self, pending: PendingCall) -> str | None:
        for hook in self._hooks_at["before_tool"]:
            if refusal := await hook.before_tool(pending):
                return refusal
        return None

    async def _after_tools(self) -> None:
        """Pass each new result through the `after_tool` hooks, and record any change."""
        for record in self._transcript.unsent_results():
            assert record.result
            assert record.message is not None
            shown = record.result.text
            for hook in self._hooks_at["after_tool"]:
                shown = await hook.after_tool(record, shown)
            if shown != record.result.text:
                edit = MessageEdit(message=record.message, text=shown)
                edited = ContextEdited(reason="admission", edits=(edit,))
                await self._journal.record((edited, record.returned_seq))

    async def _before_stop(self, reply: TurnCompleted) -> None:
        if reply.stop == "refusal" or self._journal.session.steering.must_report(
            self._journal.actor
        ):
            return
        for hook in self._hooks_at["before_stop"]:
            if notice := await hook.before_stop(reply):
                await self._journal.record(notice)
                return

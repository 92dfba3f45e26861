"""The moments of the loop."""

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
from store.events.context import ContextEdited, Edit
from store.events.playbook import TaskSpec
from store.journal.journal import Journal, PendingEvent
from store.projections.frame import Frame
from store.projections.transcript import CallRecord


@dataclass(frozen=True)
class Ending:
    """Why a loop ends, with the result or the reason."""

    status: BeeEnding
    text: str
    leads: tuple[TaskSpec, ...] = ()


class Hook:
    """Does nothing at any moment. A feature overrides the ones that it needs.

    A moment can come again after a crash, so a hook reads from the session what is left to do.
    """

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self.journal = journal
        self.context = context
        self.session = journal.session
        self.transcript = journal.session.transcripts[journal.actor]
        self.role = journal.session.role_of(journal.actor)

    @property
    def task(self) -> str:
        return self.session.task_of(self.journal.actor)

    async def frame(self) -> Frame:
        """Return the frame with all that the user had said when this actor last moved."""
        seq, messages = self.transcript.seq, self.session.messages
        await self.journal.until(lambda: messages.are_classified_through(seq))
        return self.session.frame.as_of(seq)

    def ending(self, now: datetime) -> Ending | None:
        """Return an ending to stop the actor. It also breaks off a call that is under way."""
        return None

    def interrupt(self, now: datetime) -> str | None:
        """Return a reason to break off the call that is under way. The actor goes on."""
        return None

    async def after_tool(self, exchange: CallRecord, shown: str) -> str:
        """Return what the brain is to see of a result, given what earlier hooks have left."""
        return shown

    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        """Return what to tell a brain that has replied with no call, to send it back to work."""
        return None

    async def prepare(self) -> None:
        """Ask judges, observe and record, as a turn is due."""

    def before_turn(self) -> Iterable[PendingEvent]:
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

    async def before_tool(self, pending: PendingCall) -> str | None:
        """Return a refusal for the brain to read, in place of the call's result."""
        return None


T = TypeVar("T")


class HookRunner:
    def __init__(self, journal: Journal, hooks: Sequence[Hook]) -> None:
        self._journal = journal
        self._transcript = journal.session.transcripts[journal.actor]
        # Most hooks have one moment, and a turn should not pay for their others.
        self._at = {
            moment: [hook for hook in hooks if getattr(type(hook), moment) is not default]
            for moment, default in vars(Hook).items()
            if callable(default)
        }

    def ending(self, now: datetime) -> Ending | None:
        return next(filter(None, (hook.ending(now) for hook in self._at["ending"])), None)

    def interrupt(self, now: datetime) -> str | None:
        return next(filter(None, (hook.interrupt(now) for hook in self._at["interrupt"])), None)

    async def prepare(self) -> None:
        """Everything between the last result or reply and the decision to start a turn."""
        await self._show_results()
        if reply := self._transcript.reply:
            await self._before_stop(reply)
        if not self._transcript.reply:
            for hook in self._at["prepare"]:
                await hook.prepare()

    def before_turn(self) -> Iterator[PendingEvent]:
        for hook in self._at["before_turn"]:
            yield from hook.before_turn()

    async def streaming(self, think: Callable[[], Awaitable[T]]) -> T:
        if not self._at["while_streaming"]:
            return await think()
        with unwrap_exception_group():
            async with anyio.create_task_group() as tasks:
                for hook in self._at["while_streaming"]:
                    tasks.start_soon(hook.while_streaming)
                outcome = await think()
                tasks.cancel_scope.cancel()
        return outcome

    def after_turn(self, turn: TurnCompleted) -> None:
        for hook in self._at["after_turn"]:
            hook.after_turn(turn)

    def unwrap(self, call: ToolCall) -> ToolCall:
        for hook in self._at["unwrap"]:
            call = hook.unwrap(call)
        return call

    def tool(self, name: str) -> Tool[Any] | None:
        return next(filter(None, (hook.tool(name) for hook in self._at["tool"])), None)

    async def before_tool(self, pending: PendingCall) -> str | None:
        for hook in self._at["before_tool"]:
            if refusal := await hook.before_tool(pending):
                return refusal
        return None

    async def _show_results(self) -> None:
        for exchange in self._transcript.unsent_results():
            assert exchange.result
            assert exchange.message is not None
            shown = exchange.result.text
            for hook in self._at["after_tool"]:
                shown = await hook.after_tool(exchange, shown)
            if shown != exchange.result.text:
                edit = Edit(message=exchange.message, text=shown)
                edited = ContextEdited(reason="admission", edits=(edit,))
                await self._journal.record((edited, exchange.returned))

    async def _before_stop(self, reply: TurnCompleted) -> None:
        if reply.stop != "end" or self._journal.session.steering.must_report(self._journal.actor):
            return
        for hook in self._at["before_stop"]:
            if told := await hook.before_stop(reply):
                await self._journal.record(told)
                return

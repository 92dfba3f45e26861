"""Calls an actor's hooks at each moment of its loop, in the order of their list."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import anyio

from agents.hooks.hook import Ending, Hook
from agents.intent import Intent
from agents.tools.tool import Tool
from store.errors import sole_error
from store.events.bee import ToolCall, TurnCompleted
from store.events.context import ContextEdited, Edit
from store.journal import Draft, Journal

T = TypeVar("T")


class Moments:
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

    def before_turn(self) -> Iterator[Draft]:
        for hook in self._at["before_turn"]:
            yield from hook.before_turn()

    async def streaming(self, think: Callable[[], Awaitable[T]]) -> T:
        if not self._at["while_streaming"]:
            return await think()
        with sole_error():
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

    async def before_tool(self, intent: Intent) -> str | None:
        for hook in self._at["before_tool"]:
            if refusal := await hook.before_tool(intent):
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

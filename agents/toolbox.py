"""Answers an actor's tool calls, each exactly once."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

import anyio
from pydantic import ValidationError

from agents.hooks.hook import BreakOff, Hook, Intent
from agents.tools.tool import Arguments, BoardTool, Tool, ToolError, WorkspaceTool
from agents.world import World
from store.events import Outcome, ToolCall, ToolCalled, ToolReturned
from store.journal import Draft, Journal
from store.projections.transcript import Exchange

CALLS_AT_ONCE = 16

UNKNOWN = (
    "Outcome unknown: hive stopped while this call was running, and has not run it again. "
    "It may have done all, part or none of its work, so look before you repeat it."
)


class Toolbox:
    def __init__(
        self, journal: Journal, world: World, tools: Mapping[str, Tool[Any]], hooks: Sequence[Hook]
    ) -> None:
        self._journal = journal
        self._world = world
        self._tools = tools
        self._hooks = hooks

    async def answer(self, calls: Sequence[Exchange], break_off: BreakOff) -> None:
        """Answer the first call, and if it only reads, the reading calls right after it too."""
        readers = list(takewhile(self._only_reads, calls[:CALLS_AT_ONCE]))
        if len(readers) < 2:
            await self._answer(calls[0], break_off)
            return
        async with anyio.create_task_group() as tasks:
            for exchange in readers:
                tasks.start_soon(self._answer, exchange, break_off)

    def _only_reads(self, exchange: Exchange) -> bool:
        tool = self._tools.get(exchange.call.tool)
        return isinstance(tool, WorkspaceTool) and tool.read_only

    async def _answer(self, exchange: Exchange, break_off: BreakOff) -> None:
        journal, was_started = (
            self._journal.branch(str(exchange.index)),
            exchange.called is not None,
        )
        try:
            tool, arguments = self._look_up(exchange.call)
            if isinstance(tool, WorkspaceTool) and not was_started:
                await self._clear(
                    Intent(journal, exchange.turn, exchange.index, tool, arguments, break_off)
                )
        except ToolError as refusal:
            await journal.decide(partial(_refuse, exchange, str(refusal)))
            return
        if not was_started:
            await journal.record(_called(exchange))
        if isinstance(tool, BoardTool):
            await journal.decide(lambda _: self._use_board(exchange, tool, arguments))
            return
        assert isinstance(tool, WorkspaceTool)
        if was_started and not tool.read_only:
            result = _result(exchange, "unknown", UNKNOWN)
        else:
            result = await self._use_workspace(journal, exchange, tool, arguments, break_off)
        await journal.record((result, exchange.called))

    async def _clear(self, intent: Intent) -> None:
        for hook in self._hooks:
            if refusal := await hook.before_tool(intent):
                raise ToolError(refusal)

    def _look_up(self, call: ToolCall) -> tuple[Tool[Any], Arguments]:
        if call.tool not in self._tools:
            have = ", ".join(self._tools) or "none"
            raise ToolError(f"There is no such tool. The tools that you have: {have}.")
        if isinstance(call.arguments, str):
            raise ToolError("The arguments are not a JSON object. Make the call again.")
        tool = self._tools[call.tool]
        try:
            return tool, tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            raise ToolError(f"Wrong arguments. {'; '.join(faults)}.") from None

    async def _use_workspace(
        self,
        journal: Journal,
        exchange: Exchange,
        tool: WorkspaceTool[Any],
        arguments: Arguments,
        break_off: BreakOff,
    ) -> ToolReturned:
        def unless(now: datetime) -> ToolReturned | None:
            reason = break_off(now)
            return (
                _result(exchange, "cut", f"The call was broken off. {reason}") if reason else None
            )

        async def use() -> ToolReturned:
            result = await self._world.use(journal.actor, tool, arguments)
            return result.model_copy(update={"index": exchange.index})

        return await journal.perform((ToolReturned,), use, unless)

    def _use_board(
        self, exchange: Exchange, tool: BoardTool[Any], arguments: Arguments
    ) -> Iterator[Draft]:
        session = self._journal.session
        if not tool.is_ready(session):
            return
        try:
            output, events = tool.run(arguments, self._journal.actor, session)
        except ToolError as refusal:
            yield _result(exchange, "error", str(refusal)), exchange.called
            return
        for event in events:
            yield event, exchange.called
        result = ToolReturned(
            tool=tool.name, index=exchange.index, text=output.text, data=output.data
        )
        yield result, exchange.called


def _called(exchange: Exchange) -> Draft:
    call = exchange.call
    return ToolCalled(tool=call.tool, arguments=call.arguments, index=exchange.index), exchange.turn


def _refuse(exchange: Exchange, refusal: str, now: datetime) -> Iterator[Draft]:
    if exchange.called is None:
        yield _called(exchange)
    yield _result(exchange, "error", refusal), exchange.called


def _result(exchange: Exchange, outcome: Outcome, text: str) -> ToolReturned:
    return ToolReturned(tool=exchange.call.tool, index=exchange.index, outcome=outcome, text=text)

"""Answers an actor's tool calls, each exactly once."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

import anyio
from pydantic import ValidationError

from agents.hooks.moments import Moments
from agents.intent import BreakOff, Intent
from agents.kit import Kit
from agents.tools.procedure import Procedure
from agents.tools.tool import Arguments, BoardTool, Output, Tool, ToolError, WorldTool
from store.events.bee import Outcome, ToolCall, ToolCalled, ToolReturned
from store.journal import Draft, Journal
from store.projections.transcript import Exchange

CALLS_AT_ONCE = 16

UNKNOWN = (
    "Outcome unknown: hive stopped while this call was running, and has not run it again. "
    "It may have done all, part or none of its work, so look before you repeat it."
)


class Toolbox:
    def __init__(self, journal: Journal, kit: Kit, moments: Moments) -> None:
        self._journal = journal
        self._kit = kit
        self._moments = moments
        self._tools = kit.tools_of(journal.session.role_of(journal.actor))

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
        try:
            tool, arguments = self._look_up(self._moments.unwrap(exchange.call))
        except ToolError:
            return False
        # A call that may wait for a person runs alone, as an actor has one question open at most.
        return isinstance(tool, WorldTool) and tool.read_only and not tool.reason_to_ask(arguments)

    async def _answer(self, exchange: Exchange, break_off: BreakOff) -> None:
        journal, call = self._journal.branch(str(exchange.index)), exchange.call
        was_started = exchange.called is not None
        try:
            tool, arguments = self._look_up(call := self._moments.unwrap(call))
            has_effect = True
            if isinstance(tool, BoardTool):
                arguments = tool.resolve(arguments, journal.actor, journal.session)
                has_effect = tool.has_effect(arguments, journal.actor, journal.session)
            turn, index = exchange.turn, exchange.index
            intent = Intent(journal, self._kit, turn, index, tool, arguments, break_off)
            is_cleared = was_started or not has_effect
            if not is_cleared and (refusal := await self._moments.before_tool(intent)):
                raise ToolError(refusal)
        except ToolError as error:
            await journal.decide(partial(_refuse, exchange, call, str(error)))
            return
        if not was_started:
            await journal.record(_called(exchange, call))
        if isinstance(tool, BoardTool):
            if has_effect and not was_started:
                await tool.effect(arguments, intent)
            await journal.decide(lambda _: self._use_board(exchange, tool, intent))
        elif was_started and not _may_repeat(intent):
            await journal.record((_result(intent, "unknown", Output(UNKNOWN)), exchange.called))
        else:
            await journal.record((await self._use(intent), exchange.called))

    def _look_up(self, call: ToolCall) -> tuple[Tool[Any], Arguments]:
        if not (tool := self._tools.get(call.tool) or self._moments.tool(call.tool)):
            offered = self._journal.session.transcripts[self._journal.actor].briefing.tools
            have = ", ".join([each.name for each in offered] or self._tools) or "none"
            raise ToolError(f"There is no such tool. The tools that you have: {have}.")
        if isinstance(call.arguments, str):
            raise ToolError("The arguments are not a JSON object. Make the call again.")
        try:
            return tool, tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            raise ToolError(f"Wrong arguments. {'; '.join(faults)}.") from None

    async def _use(self, intent: Intent) -> ToolReturned:
        if isinstance(tool := intent.tool, Procedure):
            try:
                return _result(intent, "ok", await tool.run(intent.arguments, intent))
            except ToolError as refusal:
                return _result(intent, "error", Output(str(refusal)))
        assert isinstance(tool, WorldTool)

        def unless(now: datetime) -> ToolReturned | None:
            if reason := intent.break_off(now):
                return _result(intent, "cut", Output(f"The call was broken off. {reason}"))
            return None

        async def use() -> ToolReturned:
            result = await self._kit.world.use(intent.journal.actor, tool, intent.arguments)
            return result.model_copy(update={"index": intent.index, "untrusted": tool.untrusted})

        return await intent.journal.perform((ToolReturned,), use, unless)

    def _use_board(
        self, exchange: Exchange, tool: BoardTool[Any], intent: Intent
    ) -> Iterator[Draft]:
        session = self._journal.session
        if not tool.is_ready(session):
            return
        try:
            output, events = tool.run(intent.arguments, self._journal.actor, session)
        except ToolError as refusal:
            yield _result(intent, "error", Output(str(refusal))), exchange.called
            return
        for event in events:
            yield event, exchange.called
        yield _result(intent, "ok", output), exchange.called


def _may_repeat(intent: Intent) -> bool:
    tool = intent.tool
    return tool.may_repeat(intent) if isinstance(tool, Procedure) else tool.read_only


def _called(exchange: Exchange, call: ToolCall) -> Draft:
    return ToolCalled(tool=call.tool, arguments=call.arguments, index=exchange.index), exchange.turn


def _refuse(exchange: Exchange, call: ToolCall, refusal: str, now: datetime) -> Iterator[Draft]:
    if exchange.called is None:
        yield _called(exchange, call)
    result = ToolReturned(tool=call.tool, index=exchange.index, outcome="error", text=refusal)
    yield result, exchange.called


def _result(intent: Intent, outcome: Outcome, output: Output) -> ToolReturned:
    return ToolReturned(
        tool=intent.tool.name,
        index=intent.index,
        outcome=outcome,
        text=output.text,
        data=output.data,
        untrusted=intent.tool.untrusted,
    )

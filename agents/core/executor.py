"""Answers an actor's tool calls, each exactly once."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

import anyio
from pydantic import ValidationError

from agents.core.actor_context import ActorContext
from agents.core.calls import BoardTool, BreakOff, Caller, PendingCall, Procedure
from agents.core.hook import HookRunner
from agents.core.tool import Arguments, Output, Tool, ToolError, WorldTool
from store.events.bee import Outcome, ToolCall, ToolCalled, ToolReturned
from store.journal.journal import Journal, PendingEvent
from store.projections.transcript import CallRecord

CALLS_AT_ONCE = 16

UNKNOWN = (
    "Outcome unknown: hive stopped while this call was running, and has not run it again. "
    "It may have done all, part or none of its work, so look before you repeat it."
)


class ToolExecutor:
    def __init__(self, journal: Journal, context: ActorContext, hooks: HookRunner) -> None:
        self._journal = journal
        self._context = context
        self._hooks = hooks
        self._tools = context.tools_of(journal.session.role_of(journal.actor))

    async def answer(self, calls: Sequence[CallRecord], break_off: BreakOff) -> None:
        """Answer the first call, and if it only reads, the reading calls right after it too."""
        readers = list(takewhile(self._only_reads, calls[:CALLS_AT_ONCE]))
        if len(readers) < 2:
            await self._answer(calls[0], break_off)
            return
        async with anyio.create_task_group() as tasks:
            for exchange in readers:
                tasks.start_soon(self._answer, exchange, break_off)

    def _only_reads(self, exchange: CallRecord) -> bool:
        try:
            tool, arguments = self._look_up(self._hooks.unwrap(exchange.call))
        except ToolError:
            return False
        # A call that may wait for a person runs alone, as an actor has one question open at most.
        return isinstance(tool, WorldTool) and tool.read_only and not tool.reason_to_ask(arguments)

    async def _answer(self, exchange: CallRecord, break_off: BreakOff) -> None:
        journal, call = self._journal.branch(str(exchange.index)), exchange.call
        was_started = exchange.called is not None
        try:
            tool, arguments = self._look_up(call := self._hooks.unwrap(call))
            has_effect = True
            if isinstance(tool, BoardTool):
                caller = Caller(journal.actor, journal.session, self._context.traits)
                arguments = tool.resolve(arguments, caller)
                has_effect = tool.has_effect(arguments, caller)
            turn, index = exchange.turn, exchange.index
            pending = PendingCall(journal, self._context, turn, index, tool, arguments, break_off)
            is_cleared = was_started or not has_effect
            if not is_cleared and (refusal := await self._hooks.before_tool(pending)):
                raise ToolError(refusal)
        except ToolError as error:
            await journal.decide(partial(_refuse, exchange, call, str(error)))
            return
        if not was_started:
            await journal.record(_called(exchange, call))
        if isinstance(tool, BoardTool):
            if has_effect and not was_started:
                await tool.effect(arguments, pending)
            await journal.decide(lambda _: self._use_board(exchange, tool, pending))
        elif was_started and not _may_repeat(pending):
            await journal.record((_result(pending, "unknown", Output(UNKNOWN)), exchange.called))
        else:
            await journal.record((await self._use(pending), exchange.called))

    def _look_up(self, call: ToolCall) -> tuple[Tool[Any], Arguments]:
        if not (tool := self._tools.get(call.tool) or self._hooks.tool(call.tool)):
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

    async def _use(self, pending: PendingCall) -> ToolReturned:
        if isinstance(tool := pending.tool, Procedure):
            try:
                return _result(pending, "ok", await tool.run(pending.arguments, pending))
            except ToolError as refusal:
                return _result(pending, "error", Output(str(refusal)))
        assert isinstance(tool, WorldTool)

        def unless(now: datetime) -> ToolReturned | None:
            if reason := pending.break_off(now):
                return _result(pending, "cut", Output(f"The call was broken off. {reason}"))
            return None

        async def use() -> ToolReturned:
            result = await self._context.world.use(pending.journal.actor, tool, pending.arguments)
            return result.model_copy(update={"index": pending.index, "untrusted": tool.untrusted})

        return await pending.journal.perform((ToolReturned,), use, unless)

    def _use_board(
        self, exchange: CallRecord, tool: BoardTool[Any], pending: PendingCall
    ) -> Iterator[PendingEvent]:
        session = self._journal.session
        if not tool.is_ready(session):
            return
        try:
            output, events = tool.run(pending.arguments, pending.caller)
        except ToolError as refusal:
            yield _result(pending, "error", Output(str(refusal))), exchange.called
            return
        for event in events:
            yield event, exchange.called
        yield _result(pending, "ok", output), exchange.called


def _may_repeat(pending: PendingCall) -> bool:
    tool = pending.tool
    return tool.may_repeat(pending) if isinstance(tool, Procedure) else tool.read_only


def _called(exchange: CallRecord, call: ToolCall) -> PendingEvent:
    return ToolCalled(tool=call.tool, arguments=call.arguments, index=exchange.index), exchange.turn


def _refuse(
    exchange: CallRecord, call: ToolCall, refusal: str, now: datetime
) -> Iterator[PendingEvent]:
    if exchange.called is None:
        yield _called(exchange, call)
    result = ToolReturned(tool=call.tool, index=exchange.index, outcome="error", text=refusal)
    yield result, exchange.called


def _result(pending: PendingCall, outcome: Outcome, output: Output) -> ToolReturned:
    return ToolReturned(
        tool=pending.tool.name,
        index=pending.index,
        outcome=outcome,
        text=output.text,
        data=output.data,
        untrusted=pending.tool.untrusted,
    )

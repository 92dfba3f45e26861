"""Runs an actor's tool calls, and records exactly one result for each."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

import anyio
from pydantic import ValidationError

from agents.core.actor_context import ActorContext
from agents.core.bans import ban_on_call
from agents.core.calls import BROKEN_OFF, BoardTool, Caller, CancelReason, PendingCall, Procedure
from agents.core.hook import HookRunner
from agents.core.tool import Ahead, Arguments, Output, Tool, ToolError, WorldTool
from agents.core.unanswered import CUT_CALL
from store.events.bee import Outcome, ToolCall, ToolCalled, ToolReturned
from store.events.session import SessionForked
from store.journal.journal import Journal, PendingEvent
from store.projections.transcript import CallRecord

MAX_PARALLEL_CALLS = 16

OUTCOME_UNKNOWN = (
    "Outcome unknown: hive stopped while this call was running, and has not run it again. "
    "It may have done all, part or none of its work, so look before you repeat it."
)
FORKED = (
    "The session was forked while this call was running, so it has no result here and was not run "
    "again. Look before you repeat it."
)


class ToolExecutor:
    """Validates each call, lets the hooks refuse it, runs the tool and records the result."""

    def __init__(
        self, journal: Journal, context: ActorContext, hooks: HookRunner, ahead: Ahead = tuple
    ) -> None:
        self._ahead = ahead
        self._journal = journal
        self._context = context
        self._hooks = hooks
        self._tools = context.tools_of(journal.session.role_of(journal.actor))
        self._aliases = {
            alias: tool for tool in self._tools.values() for alias in (tool.name, *tool.aliases)
        }

    async def run_next(self, calls: Sequence[CallRecord], cancel_reason: CancelReason) -> None:
        """Run the first call. If it only reads, run the reads right after it in parallel."""
        readers = list(takewhile(self._only_reads, calls[:MAX_PARALLEL_CALLS])) if calls[1:] else []
        if len(readers) < 2:
            await self._run_call(calls[0], cancel_reason)
            return
        async with anyio.create_task_group() as tasks:
            for record in readers:
                tasks.start_soon(self._run_call, record, cancel_reason)

    def _only_reads(self, record: CallRecord) -> bool:
        try:
            tool, arguments = self._look_up(self._hooks.unwrap(record.call))
        except ToolError:
            return False
        # A call that may need approval runs alone, as an actor can have only one request open.
        return (
            isinstance(tool, WorldTool)
            and tool.read_only
            and not tool.reason_to_ask(arguments)
            and not ban_on_call(self._journal.session, tool, arguments)
        )

    async def _run_call(self, record: CallRecord, cancel_reason: CancelReason) -> None:
        """Run one call and record its result.

        A call that was started before a crash has already passed the hooks. It runs again only if
        that is safe, and otherwise gets the outcome `unknown`.
        """
        journal, call = self._journal.branch(str(record.index)), record.call
        was_started = record.called_seq is not None
        try:
            if record.is_cut:
                raise ToolError(CUT_CALL)
            tool, arguments = self._look_up(call := self._hooks.unwrap(call))
            respelled = _respelled(call, tool, arguments)
            has_effect = True
            if isinstance(tool, BoardTool):
                caller = Caller(journal.actor, journal.session, self._context.traits)
                arguments = tool.resolve(arguments, caller)
                has_effect = tool.has_effect(arguments, caller)
            turn, index = record.turn, record.index
            pending = PendingCall(
                journal, self._context, turn, index, tool, arguments, cancel_reason
            )
            skips_hooks = was_started or not has_effect
            if not skips_hooks and (refusal := await self._hooks.before_tool(pending)):
                raise ToolError(refusal)
        except ToolError as error:
            await journal.decide(partial(_refuse, record, call, str(error)))
            return
        if not was_started:
            await journal.record(_called(record, respelled or call, respelled=bool(respelled)))
        if isinstance(tool, BoardTool):
            if has_effect and (not was_started or self._was_forked):
                await tool.effect(arguments, pending)
            await journal.decide(lambda _: self._run_board_tool(record, tool, pending))
        elif was_started and not self._may_repeat(pending):
            text = FORKED if self._was_forked else OUTCOME_UNKNOWN
            unknown = _result(pending, "unknown", Output(text))
            await journal.record((unknown, record.called_seq))
        else:
            await journal.record((await self._run_tool(pending), record.called_seq))

    def _may_repeat(self, pending: PendingCall) -> bool:
        """Whether a call that was started in an earlier epoch can safely run again."""
        tool, session, actor = pending.tool, self._journal.session, self._journal.actor
        if isinstance(tool, Procedure):
            return tool.may_repeat(pending)
        if not self._was_forked or session.is_chatting(actor):
            return tool.read_only
        if session.agents_of(actor):
            return False  # The agent that was making the call stayed with the parent.
        # A fork's workspace is as it was before the call, so a mere edit has not happened there.
        is_edit = isinstance(tool, WorldTool) and not tool.command(pending.arguments)
        return tool.read_only or (is_edit and bool(tool.writes(pending.arguments)))

    @property
    def _was_forked(self) -> bool:
        """Whether this epoch began with a fork in the middle of the actor's turn."""
        epoch = self._journal.session.epoch
        return isinstance(epoch, SessionForked) and self._journal.actor in epoch.mid_turn

    def _look_up(self, call: ToolCall) -> tuple[Tool[Any], Arguments]:
        """Return a call's tool and its validated arguments, or raise `ToolError`."""
        tool = self._tools.get(call.tool) or self._hooks.tool(call.tool)
        if not (tool := tool or self._aliases.get(call.tool.removeprefix("functions.").lower())):
            offered = self._journal.session.transcripts[self._journal.actor].briefing.tools
            available = ", ".join([each.name for each in offered] or self._tools) or "none"
            raise ToolError(f"There is no such tool. The tools that you have: {available}.")
        if isinstance(call.arguments, str):
            raise ToolError("The arguments are not a JSON object. Make the call again.")
        try:
            return tool, tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            raise ToolError(f"Wrong arguments. {'; '.join(problems)}.") from None

    async def _run_tool(self, pending: PendingCall) -> ToolReturned:
        """Run a `Procedure` or a `WorldTool`, and return its result."""
        if isinstance(tool := pending.tool, Procedure):
            try:
                return _result(pending, "ok", await tool.run(pending.arguments, pending))
            except ToolError as refusal:
                return _result(pending, "error", Output(str(refusal)))
        assert isinstance(tool, WorldTool)

        def interrupt(now: datetime) -> ToolReturned | None:
            if reason := pending.cancel_reason(now):
                return _result(pending, "cut", Output(f"{BROKEN_OFF} {reason}"))
            return None

        async def use() -> ToolReturned:
            actor = pending.journal.actor
            result = await self._context.world.use(actor, tool, pending.arguments, self._ahead)
            if (result.index, result.untrusted) == (pending.index, tool.untrusted):
                return result
            return result.model_copy(update={"index": pending.index, "untrusted": tool.untrusted})

        return await pending.journal.perform((ToolReturned,), use, interrupt)

    def _run_board_tool(
        self, record: CallRecord, tool: BoardTool[Any], pending: PendingCall
    ) -> Iterator[PendingEvent]:
        """Yield a board tool's events and its result, or nothing while it is not ready."""
        session = self._journal.session
        if not tool.is_ready(session):
            return
        try:
            output, events = tool.run(pending.arguments, pending.caller)
        except ToolError as refusal:
            yield _result(pending, "error", Output(str(refusal))), record.called_seq
            return
        for event in events:
            yield event, record.called_seq
        yield _result(pending, "ok", output), record.called_seq


def _respelled(call: ToolCall, tool: Tool[Any], arguments: Arguments) -> ToolCall | None:
    """Return a call in hive's own spelling, which is all that other code reads, if it is not."""
    if (
        tool.aliases
        and (given := arguments.model_dump(mode="json", exclude_unset=True)) != call.arguments
    ):
        return ToolCall(id=call.id, tool=tool.name, arguments=given)
    return None if call.tool == tool.name else call.model_copy(update={"tool": tool.name})


def _called(record: CallRecord, call: ToolCall, *, respelled: bool = False) -> PendingEvent:
    called = ToolCalled(
        tool=call.tool, arguments=call.arguments, index=record.index, respelled=respelled
    )
    return called, record.turn


def _refuse(
    record: CallRecord, call: ToolCall, refusal: str, now: datetime
) -> Iterator[PendingEvent]:
    """Yield the events of a call that is answered with an error instead of being run."""
    if record.called_seq is None:
        yield _called(record, call)
    result = ToolReturned(tool=call.tool, index=record.index, outcome="error", text=refusal)
    yield result, record.called_seq


def _result(pending: PendingCall, outcome: Outcome, output: Output) -> ToolReturned:
    return ToolReturned(
        tool=pending.tool.name,
        index=pending.index,
        outcome=outcome,
        text=output.text,
        data=output.data,
        untrusted=pending.tool.untrusted,
    )

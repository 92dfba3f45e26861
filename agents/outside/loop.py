"""The loop of a bee or queen that is an outside agent: the sibling of `agents/core/loop.py`.

The agent runs its own loop, so this one follows it. Each of its tool calls is recorded as a turn,
and so is its reply. That way the budget, the rules and the evidence work as for any bee. Unlike a
model, the agent cannot be told something at any turn: only when hive prompts it, answers one of
hive's own tools, or can steer it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from agents.builtin.file_quotes import find_in_files
from agents.core.actor_context import ActorContext
from agents.core.calls import PendingCall
from agents.core.executor import ToolExecutor
from agents.core.hook import Ending, Hook, HookRunner
from agents.core.loop import BaseLoop, LoopTask, interrupted, out_of_budget
from agents.core.tool import Output, Tool, ToolContext
from agents.core.world import observe
from agents.outside.tools import ALLOWED, OWN_TOOLS, OwnTool
from store.events.bee import (
    AGENT_PREFIX,
    QUOTED_FILES,
    AgentStarted,
    AgentStopped,
    NoticeDelivered,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.events.event import strings_in
from store.journal.journal import Journal, PendingEvent
from store.projections.budget import Reservation
from store.projections.transcript import CallRecord

MAX_QUOTES = 20
ROUNDS_TO_REPEAT_IN = 10
CORRECTED = "That came after your reply. Check what you need to, and give your whole result again."


class _OwnTools(Hook):
    """Lets the executor find the agent's own tools, and refuses those that leave the workspace."""

    def tool(self, name: str) -> Tool[Any] | None:
        return OWN_TOOLS.get(name)

    async def before_tool(self, pending: PendingCall) -> str | None:
        tool = pending.tool
        return tool.refusal(pending.arguments) if isinstance(tool, OwnTool) else None


class OutsideLoop(BaseLoop):
    """Follows one actor's outside agent until its task is finished."""

    def __init__(
        self, journal: Journal, context: ActorContext, task: LoopTask, hooks: Sequence[Hook]
    ) -> None:
        context = replace(context, tools={**context.tools, **OWN_TOOLS})  # For their traits.
        suited = [hook for hook in hooks if hook.suits_outside_agents]
        super().__init__(journal, task, [_OwnTools(journal, context), *suited])
        self._world = context.world
        self._session = journal.session
        self._executor = ToolExecutor(journal, context, self._hooks)
        unchecked = HookRunner(journal, [_OwnTools(journal, context)])
        self._recorder = ToolExecutor(journal, context, unchecked)
        self._is_at_work = False
        """Whether the agent is in the middle of a prompt."""

    async def run(self) -> None:
        transcript = self._transcript
        if transcript.attempt:
            await self._journal.record(interrupted("hive stopped while the agent was at work."))
        while self._task.is_open:
            if calls := transcript.open_calls:
                await self._run_call(calls[0])
            elif transcript.attempt:
                await self._follow()
            else:
                if self._is_listening:
                    await self._hooks.prepare()
                await self._journal.decide(self._start_turn)
                if self._task.is_open and not transcript.attempt:
                    await self._stop()

    @property
    def _agent(self) -> str | None:
        """The first of the actor's agents that has not failed. Only the queen has several."""
        agents = self._session.agents_of(self._journal.actor)
        failed = self._transcript.failed_models
        return next((each for each in agents if AGENT_PREFIX + each not in failed), None)

    @property
    def _is_listening(self) -> bool:
        """Whether what is delivered now reaches the agent at once."""
        if not self._is_at_work:
            return True
        started = self._transcript.agent
        return bool(started and started[1].steers) or not _is_own(self._transcript.last_round[0])

    async def _follow(self) -> None:
        """Pass on what the agent has not been told, and record the next thing that it does."""
        outcome: AgentStarted | TurnCompleted | TurnFailed = await self._journal.perform(
            (TurnCompleted, TurnFailed, AgentStarted),
            lambda: self._world.follow_agent(self._journal.actor),
            self._interrupt_turn,
        )
        await self._journal.record(outcome)
        self._is_at_work = isinstance(outcome, TurnCompleted) and bool(outcome.calls)
        if isinstance(outcome, TurnFailed) and outcome.kind == "interrupted":
            await self._stop()

    async def _run_call(self, record: CallRecord) -> None:
        given = record.call.arguments if isinstance(record.call.arguments, dict) else {}
        if not _is_own(record) and (quotes := [*strings_in(given.get("evidence"))][:MAX_QUOTES]):
            search = partial(_excerpts, quotes)
            await observe(self._journal, self._world, QUOTED_FILES, search, record.turn)
        if _is_own(record) and given.get("unasked"):
            await self._recorder.run_next([record], lambda _: None)
        elif _is_own(record) and self._was_allowed(record):
            await self._recorder.run_next([record], self._cancel_reason)
        else:
            await self._executor.run_next([record], self._cancel_reason)

    def _was_allowed(self, record: CallRecord) -> bool:
        """Whether hive allowed the same call after the process that made it had gone."""
        call, rounds = record.call, self._transcript.rounds[-ROUNDS_TO_REPEAT_IN:]
        for earlier, *_ in reversed(rounds):
            if (earlier.call.tool, earlier.call.arguments) == (call.tool, call.arguments):
                return earlier.result is not None and earlier.result.data == ALLOWED.data
        return False

    async def _stop(self) -> None:
        """Cancel the agent's prompt, and record what it has used."""
        journal = self._journal
        stopped = await journal.perform(
            (AgentStopped,), lambda: self._world.stop_agent(journal.actor)
        )
        await journal.record(stopped)
        self._is_at_work = False

    def _start_turn(self, now: datetime) -> Iterator[PendingEvent]:
        """Decide to finish the task, to stop the agent, or to follow it for another turn."""
        transcript = self._transcript
        granted = self._budget.grant(Reservation(), now, for_report=self._task.is_report)
        ending = self._own_ending() or self._forced_ending(now)
        # An agent that was given the rest of the budget fails when it has spent that.
        if isinstance(granted, str) and (not ending or ending.status == "failed"):
            ending = out_of_budget(granted)
        if self._is_at_work and (reason := ending.text if ending else self._hooks.interrupt(now)):
            yield interrupted(reason)
        elif ending:
            yield from self._task.conclude(ending)
        elif granted:
            had_replied = transcript.reply is not None
            if self._is_listening:
                yield from self._hooks.before_turn()
            if had_replied:
                yield NoticeDelivered(kind="corrected", text=CORRECTED)
            yield TurnStarted(
                messages=len(transcript.messages),
                digest=transcript.digest,
                model=f"{AGENT_PREFIX}{self._agent}",
            )

    def _own_ending(self) -> Ending | None:
        """Return the ending for a reply or a lasting failure, unless a correction is still due."""
        transcript = self._transcript
        if reply := transcript.reply:
            is_corrected = any(self._session.board.corrections_due(self._journal.actor))
            return None if is_corrected else Ending("done", reply.text)
        if transcript.fatal:
            return Ending("failed", transcript.fatal)
        if self._agent is None:
            return Ending("failed", " ".join(transcript.failed_models.values()))
        return None


def _is_own(record: CallRecord) -> bool:
    return record.call.tool in OWN_TOOLS


async def _excerpts(quotes: list[str], context: ToolContext) -> Output:
    """Find quotes in the files, as an agent need not report all that it has read."""
    await context.workspace.prepare()
    found = [await find_in_files(quote, None, context.workspace) for quote in quotes]
    return Output("", [[each.traced.quote.path, each.excerpt] for each in found if each.excerpt])

"""The loop of one actor: answer the open tool calls, else take the inbox and ask the brain."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Protocol

from agents.core.actor_context import ActorContext
from agents.core.brains.brain import Brain
from agents.core.executor import ToolExecutor
from agents.core.hook import Ending, Hook, HookRunner
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.journal.journal import Journal, PendingEvent
from store.projections.budget import Need


class LoopTask(Protocol):
    """What a loop is run for: a bee's focus, or one question to the queen."""

    @property
    def is_open(self) -> bool: ...

    @property
    def is_report(self) -> bool:
        """Whether it may use the share of the budget that is held back."""

    def conclude(self, ending: Ending) -> Iterable[PendingEvent]:
        """Yield the events that close the duty."""


class Loop:
    def __init__(
        self,
        journal: Journal,
        context: ActorContext,
        task: LoopTask,
        brain: Brain,
        hooks: Sequence[Hook],
    ) -> None:
        self._journal = journal
        self._task = task
        self._brain = brain
        self._hooks = HookRunner(journal, hooks)
        self._executor = ToolExecutor(journal, context, self._hooks)
        self._budget = journal.session.budget
        self._transcript = journal.session.transcripts[journal.actor]

    async def run(self) -> None:
        if self._transcript.attempt:
            await self._journal.record(_cut("hive stopped while the call was under way."))
        while self._task.is_open:
            if calls := self._transcript.open_calls:
                await self._executor.answer(calls, self._reason_to_break_off)
            elif self._transcript.attempt:
                await self._think()
            else:
                await self._hooks.prepare()
                await self._journal.decide(self._start_turn)

    async def _think(self) -> None:
        def unless(now: datetime) -> TurnFailed | None:
            return _cut(reason) if (reason := self._reason_to_break_off(now)) else None

        outcome = await self._hooks.streaming(lambda: self._brain.think(unless))
        await self._journal.record(outcome)
        if isinstance(outcome, TurnCompleted):
            self._hooks.after_turn(outcome)

    def _start_turn(self, now: datetime) -> Iterator[PendingEvent]:
        if ending := self._own_ending() or self._forced_ending(now):
            yield from self._task.conclude(ending)
            return
        yield from self._hooks.before_turn()
        match self._budget.grant(self._brain.need(), now, for_report=self._task.is_report):
            case Need() as granted:
                yield TurnStarted(
                    messages=len(self._transcript.messages),
                    digest=self._transcript.digest,
                    model=self._brain.model,
                    max_output=granted.output_tokens,
                    reserved_tokens=granted.tokens,
                    reserved_cost=granted.cost,
                )
            case str() as resource:
                yield from self._task.conclude(_spent(resource))

    def _own_ending(self) -> Ending | None:
        transcript = self._transcript
        if reply := transcript.reply:
            if reply.stop == "refusal":
                return Ending("failed", reply.text or "The model refused.")
            cut_off = "\n[cut off at the limit of output]" if reply.stop == "length" else ""
            return Ending("done", reply.text + cut_off, reply.leads)
        if transcript.fatal:
            return Ending("failed", transcript.fatal)
        if failures := transcript.failures:
            if not failures[-1].retryable:
                return Ending("failed", failures[-1].message)
            if len(failures) >= self._journal.session.terms.max_attempts:
                return Ending("failed", f"{failures[-1].message} ({len(failures)} attempts)")
        return None

    def _forced_ending(self, now: datetime) -> Ending | None:
        if self._budget.is_late(now, for_report=self._task.is_report):
            return _spent("time")
        return self._hooks.ending(now)

    def _reason_to_break_off(self, now: datetime) -> str | None:
        ending = self._forced_ending(now)
        return ending.text if ending else self._hooks.interrupt(now)


def _spent(resource: str) -> Ending:
    return Ending("stopped", f"The budget ran out (--max-{resource}).")


def _cut(reason: str) -> TurnFailed:
    return TurnFailed(kind="interrupted", ending="cut", message=reason, retryable=True)

"""The agent loop, which every bee and the queen run.

Each pass reads the actor's transcript and does the one thing that is due: it runs the tool calls
that have no result, or gets the brain's reply to a turn that has started, or starts the next turn.
The loop keeps no state of its own, so the same code starts, resumes, forks and replays a session.
Features act on it only through hooks (`hook.py`).
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Protocol

from agents.core import unanswered
from agents.core.actor_context import ActorContext
from agents.core.brains.brain import Brain
from agents.core.executor import ToolExecutor
from agents.core.hook import Ending, Hook, HookRunner
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.journal.journal import Journal, PendingEvent
from store.projections.budget import Reservation

ASSUMED = " A price is unknown, so a high one was assumed. Give it under [prices] in the settings."


class LoopTask(Protocol):
    """The job that a loop runs for: a bee's task, or one question or message to the queen."""

    @property
    def is_open(self) -> bool:
        """Whether the job is unfinished. The loop runs while this is true."""

    @property
    def is_report(self) -> bool:
        """Whether the job is the final report, which may use the budget held back for it."""

    def conclude(self, ending: Ending) -> Iterable[PendingEvent]:
        """Yield the events that finish the job, after which `is_open` is false."""


class BaseLoop:
    """Says when an actor must stop, whether it is a model, a probe or an outside agent."""

    def __init__(self, journal: Journal, task: LoopTask, hooks: Sequence[Hook]) -> None:
        self._journal = journal
        self._task = task
        self._hooks = HookRunner(journal, hooks)
        self._budget = journal.session.budget
        self._transcript = journal.session.transcripts[journal.actor]

    def _forced_ending(self, now: datetime) -> Ending | None:
        """Return an ending that the time limit or a hook imposes."""
        if self._budget.is_late(now, for_report=self._task.is_report):
            return out_of_budget("time", self._why_late(now))
        return self._hooks.ending(now)

    def _why_late(self, now: datetime) -> str:
        """Return a remark to add when the time has run out."""
        return ""

    def _cancel_reason(self, now: datetime) -> str | None:
        """Return why a running model or tool call must be cancelled, if it must."""
        ending = self._forced_ending(now)
        return ending.text if ending else self._hooks.interrupt(now)

    def _interrupt_turn(self, now: datetime) -> TurnFailed | None:
        return interrupted(reason) if (reason := self._cancel_reason(now)) else None


class Loop(BaseLoop):
    """Takes turns for one actor until its task is finished."""

    def __init__(
        self,
        journal: Journal,
        context: ActorContext,
        task: LoopTask,
        brain: Brain,
        hooks: Sequence[Hook],
    ) -> None:
        super().__init__(journal, task, hooks)
        self._brain = brain
        self._executor = ToolExecutor(journal, context, self._hooks, brain.ahead)
        self._pauses = journal.session.pauses

    async def run(self) -> None:
        if self._transcript.attempt:
            # An earlier process started this turn and stopped before the reply came.
            await self._journal.record(interrupted("hive stopped while the call was under way."))
        while self._task.is_open:
            if calls := self._transcript.open_calls:
                await self._executor.run_next(calls, self._cancel_reason)
            elif self._transcript.attempt:
                await self._think()
            else:
                await self._hooks.prepare()
                await self._journal.decide(self._start_turn)

    async def _think(self) -> None:
        """Get the brain's reply to the turn that has started, and record it."""
        outcome = await self._hooks.streaming(lambda: self._brain.think(self._interrupt_turn))
        await self._journal.record(outcome)
        if isinstance(outcome, TurnCompleted):
            self._hooks.after_turn(outcome)

    def _start_turn(self, now: datetime) -> Iterator[PendingEvent]:
        """Decide to finish the task, or to deliver notices, reserve budget and start a turn.

        These are one decision, so no retraction can slip in between the notices and the turn. If
        the provider is paused, or others have reserved the remaining budget, no turn starts yet.
        """
        if ending := self._own_ending() or self._forced_ending(now):
            yield from self._task.conclude(ending)
            return
        if self._pauses.holding(self._brain.model, now):
            return
        if turn := self._transcript.unanswered:
            yield unanswered.ask_again(turn)
        yield from self._hooks.before_turn()
        match self._budget.grant(self._brain.need(), now, for_report=self._task.is_report):
            case Reservation() as granted:
                yield TurnStarted(
                    messages=len(self._transcript.messages),
                    digest=self._transcript.digest,
                    model=self._brain.model,
                    max_output=granted.output_tokens,
                    reserved_tokens=granted.tokens,
                    reserved_cost=granted.cost,
                    margin=granted.margin,
                )
            case str() as resource:
                is_assumed = resource == "cost" and self._budget.spend.assumed_cost
                yield from self._task.conclude(out_of_budget(resource, ASSUMED * bool(is_assumed)))

    def _own_ending(self) -> Ending | None:
        """Return the ending that the transcript calls for: a final reply, or a lasting failure."""
        transcript = self._transcript
        if reply := transcript.reply:
            if reply.stop == "refusal":
                return Ending("failed", reply.text or "The model refused.")
            return Ending("done", reply.text, reply.leads)
        if transcript.fatal:
            return Ending("failed", transcript.fatal)
        if len(transcript.misses) >= unanswered.MAX_IN_A_ROW:
            return Ending("failed", unanswered.failure(self._brain.model, transcript.misses[-1]))
        if transcript.failures and (reason := self._reason_to_give_up(transcript.failures[-1])):
            return Ending("failed", reason)
        return None

    def _reason_to_give_up(self, failure: TurnFailed) -> str | None:
        terms = self._journal.session.terms
        if not failure.retryable:
            return failure.message
        if failure.is_busy and self._pauses.has_given_up(self._journal.actor):
            asks = (
                f"It asks for {failure.retry_after:.0f} s more, and " if failure.retry_after else ""
            )
            return f"{failure.message} {asks}hive waits at most {terms.max_wait:g} s (max_wait)."
        if (attempts := self._transcript.errors_in_a_row) >= terms.max_attempts:
            return f"{failure.message} ({attempts} attempts)"
        return None

    def _why_late(self, now: datetime) -> str:
        pause = self._pauses.holding(self._brain.model, now)
        return f" {pause.cause}" if pause else ""


def out_of_budget(resource: str, remark: str = "") -> Ending:
    return Ending("stopped", f"The budget ran out (--max-{resource}).{remark}")


def interrupted(reason: str) -> TurnFailed:
    return TurnFailed(kind="interrupted", ending="cut", message=reason, retryable=True)

"""The loop of one actor: answer the open tool calls, else take the inbox and ask the brain."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Protocol

from agents.brains.brain import Brain
from agents.hooks.hook import Ending, Hook
from agents.hooks.moments import Moments
from agents.kit import Kit
from agents.toolbox import Toolbox
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.journal import Draft, Journal
from store.projections.budget import Need


class Duty(Protocol):
    """What a loop is run for: a bee's focus, or one question to the queen."""

    @property
    def is_open(self) -> bool: ...

    @property
    def is_report(self) -> bool:
        """Whether it may use the share of the budget that is held back."""

    def conclude(self, ending: Ending) -> Iterable[Draft]:
        """Yield the events that close the duty."""


class Loop:
    def __init__(
        self, journal: Journal, kit: Kit, duty: Duty, brain: Brain, hooks: Sequence[Hook]
    ) -> None:
        self._journal = journal
        self._duty = duty
        self._brain = brain
        self._moments = Moments(journal, hooks)
        self._toolbox = Toolbox(journal, kit, self._moments)
        self._budget = journal.session.budget
        self._transcript = journal.session.transcripts[journal.actor]

    async def run(self) -> None:
        if self._transcript.attempt:
            await self._journal.record(_cut("hive stopped while the call was under way."))
        while self._duty.is_open:
            if calls := self._transcript.open_calls:
                await self._toolbox.answer(calls, self._reason_to_break_off)
            elif self._transcript.attempt:
                await self._think()
            else:
                await self._moments.prepare()
                await self._journal.decide(self._start_turn)

    async def _think(self) -> None:
        def unless(now: datetime) -> TurnFailed | None:
            return _cut(reason) if (reason := self._reason_to_break_off(now)) else None

        outcome = await self._moments.streaming(lambda: self._brain.think(unless))
        await self._journal.record(outcome)
        if isinstance(outcome, TurnCompleted):
            self._moments.after_turn(outcome)

    def _start_turn(self, now: datetime) -> Iterator[Draft]:
        if ending := self._own_ending() or self._forced_ending(now):
            yield from self._duty.conclude(ending)
            return
        yield from self._moments.before_turn()
        match self._budget.grant(self._brain.need(), now, for_report=self._duty.is_report):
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
                yield from self._duty.conclude(_spent(resource))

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
        if self._budget.is_late(now, for_report=self._duty.is_report):
            return _spent("time")
        return self._moments.ending(now)

    def _reason_to_break_off(self, now: datetime) -> str | None:
        ending = self._forced_ending(now)
        return ending.text if ending else self._moments.interrupt(now)


def _spent(resource: str) -> Ending:
    return Ending("stopped", f"The budget ran out (--max-{resource}).")


def _cut(reason: str) -> TurnFailed:
    return TurnFailed(kind="interrupted", ending="cut", message=reason, retryable=True)

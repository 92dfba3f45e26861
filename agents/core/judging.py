"""Puts a decision point's question to the judges, through an actor's journal."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic

import anyio
from anyio.abc import TaskGroup
from pydantic_core import to_jsonable_python

from agents.core.world import World
from agents.support.concurrency import gather
from judges.cascade import NONE
from judges.core.batch import ITEMS_A_REQUEST, BatchPoint, BatchT
from judges.core.point import AnyPoint, DecisionT, Point, State, StateT
from judges.core.questions import Answers
from judges.core.settings import PointSettings
from judges.panel import Verdict
from store.events.session import EpochConfig
from store.events.verdict import VerdictRecorded
from store.journal.journal import Journal

QUESTIONS_AT_ONCE = 16


@dataclass(frozen=True)
class Judgement(Generic[DecisionT]):
    decision: DecisionT
    answered: bool
    """False when the decision is what the point does with no answer."""
    is_outage: bool = False
    is_sure: bool = False


class JudgeClient:
    def __init__(
        self, terms: EpochConfig, world: World, tasks: TaskGroup, *, is_live: bool
    ) -> None:
        self._settings = {
            name: PointSettings.model_validate(each) for name, each in terms.points.items()
        }
        self._judged = {
            name
            for name, each in self._settings.items()
            if each.mode != "off" and terms.judges.get(name, NONE) != NONE
        }
        self._world = world
        self._tasks = tasks
        self._is_live = is_live
        self._in_background = 0
        self._shadowed: set[tuple[str, str]] = set()

    @property
    def is_busy(self) -> bool:
        """Whether verdicts that no bee waits for are still out.

        It may delay the queen but never choose her move, as a replay knows only her timing.
        """
        return self._is_live and self._in_background > 0

    def has_judge(self, kind: type[AnyPoint]) -> bool:
        return kind.name in self._judged

    def settings_of(self, kind: type[AnyPoint]) -> PointSettings:
        return self._point(kind).settings

    def in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """Run work that nobody waits for."""

        async def run() -> None:
            await work()
            self._in_background -= 1

        self._in_background += 1
        self._tasks.start_soon(run)

    async def ask(
        self,
        journal: Journal,
        kind: type[Point[StateT, DecisionT]],
        state: StateT,
        subject: str,
        cause: int,
    ) -> Judgement[DecisionT]:
        """Decide about a subject. A verdict from before a crash or a fork is not paid for again."""
        point, answers = self._point(kind), journal.session.answers
        if (point.name, subject) not in answers and point.mode != "off":
            ask_if_enabled = partial(self._record_verdict, journal, point, state, subject, cause)
            if point.mode != "shadow":
                await ask_if_enabled()
            elif (point.name, subject) not in self._shadowed:
                # Nobody waits for this verdict, so its subject can come up again before it is in.
                self._shadowed.add((point.name, subject))
                self.in_background(ask_if_enabled)
        given = answers.get((point.name, subject))
        is_outage = (point.name, subject) in journal.session.outages
        is_sure = given is not None and point.is_sure(given)
        return Judgement(point.decide(state, given), given is not None, is_outage, is_sure)

    async def ask_if_enabled(
        self,
        journal: Journal,
        kind: type[Point[StateT, DecisionT]],
        state: StateT,
        subject: str,
        cause: int,
    ) -> Judgement[DecisionT]:
        """As `ask`, for a point that comes up too often to be recorded when it has no judge."""
        if self.has_judge(kind):
            return await self.ask(journal, kind, state, subject, cause)
        return Judgement(self._point(kind).decide(state, None), answered=False)

    async def ask_many(
        self,
        journal: Journal,
        kind: type[Point[StateT, DecisionT]],
        states: Mapping[str, StateT],
        cause: int,
    ) -> dict[str, Judgement[DecisionT]]:
        """Consult about several subjects at once. The rulings are in the subjects' order."""
        limit = anyio.Semaphore(QUESTIONS_AT_ONCE if self._is_live else len(states) + 1)

        async def one(subject: str) -> Judgement[DecisionT]:
            async with limit:
                return await self.ask_if_enabled(journal, kind, states[subject], subject, cause)

        return await gather({subject: partial(one, subject) for subject in states})

    async def ask_in_batches(
        self,
        journal: Journal,
        kind: type[BatchPoint[BatchT, DecisionT]],
        items: Sequence[str],
        state: Callable[[dict[str, str]], BatchT],
        subject: str,
        cause: int,
    ) -> list[DecisionT]:
        """Decide about each of any number of items, with several in each request."""
        states = {
            f"{subject}+{first}": state(kind.named(items[first : first + ITEMS_A_REQUEST]))
            for first in range(0, len(items), ITEMS_A_REQUEST)
        }
        rulings = await self.ask_many(journal, kind, states, cause)
        return [decision for ruling in rulings.values() for decision in ruling.decision]

    def _point(self, kind: type[Point[StateT, DecisionT]]) -> Point[StateT, DecisionT]:
        return kind(self._settings.get(kind.name))

    async def _record_verdict(
        self, journal: Journal, point: AnyPoint, state: State, subject: str, cause: int
    ) -> None:
        async def hear() -> VerdictRecorded:
            return record_of(point, state, subject, await self._world.judge(point, state))

        branch = journal.branch(f"{point.name}:{subject}")
        verdict = Verdict(NONE, None)
        if self.has_judge(type(point)):
            heard = await branch.perform((VerdictRecorded,), hear)
            # Only the judge's words come from the record. The question and the policy are today's.
            verdict = Verdict(
                heard.judge, heard.probabilities, heard.ms, heard.cost, heard.error, heard.outage
            )
        await branch.record((record_of(point, state, subject, verdict), cause))


def record_of(point: AnyPoint, state: State, subject: str, verdict: Verdict) -> VerdictRecorded:
    answers: Answers | None = verdict.answers
    in_shadow = point.mode == "shadow"
    return VerdictRecorded(
        point=point.name,
        point_version=point.version,
        subject=subject,
        mode="shadow" if in_shadow else "active",
        judge=verdict.judge,
        state=state.model_dump(mode="json"),
        decision=to_jsonable_python(point.decide(state, None if in_shadow else answers)),
        answer=point.answer(answers) if answers else None,
        sure=answers is not None and point.is_sure(answers),
        probabilities=answers,
        ms=verdict.ms,
        cost=verdict.cost,
        error=verdict.error,
        outage=verdict.outage,
    )

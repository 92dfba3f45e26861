"""Asks the judges about decision points, and records each verdict in the actor's journal."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Generic

import anyio
from anyio.abc import TaskGroup
from pydantic_core import to_jsonable_python

from agents.core.world import World
from agents.support.concurrency import gather
from judges.backends.llm import MAX_OUTPUT_TOKENS, prompt_tokens
from judges.cascade import NONE
from judges.core.batch import MAX_BATCH_ITEMS, BatchPoint, BatchT
from judges.core.judge import Bill
from judges.core.point import AnyPoint, DecisionT, Point, State, StateT
from judges.core.questions import Answers
from judges.core.settings import PointSettings
from judges.panel import Verdict
from store.events.session import EpochConfig
from store.events.verdict import JudgeAsked, VerdictRecorded
from store.journal.journal import Journal, PendingEvent
from store.projections.budget import Reservation

MAX_PARALLEL_QUESTIONS = 16
NO_ROOM = "the budget has no room for it"


@dataclass(frozen=True)
class Judgement(Generic[DecisionT]):
    """What a decision point decided, and how well a judge's answer supports that."""

    decision: DecisionT
    answered: bool
    """False if no judge answered, so that the decision is the point's default."""
    is_outage: bool = False
    """A judge was unreachable, so asking again later may help."""
    is_sure: bool = False
    """The answer passed the point's threshold of confidence."""


class JudgeClient:
    """The actors' access to the judges. One instance serves a whole epoch.

    In the `ask` methods, `kind` is the decision point's class and `state` is what the judge is
    shown. `subject` identifies the question within that point, and `cause` is the `seq` of the
    event that raised it.
    """

    def __init__(
        self, config: EpochConfig, world: World, tasks: TaskGroup, *, is_live: bool
    ) -> None:
        self._settings = {
            name: PointSettings.model_validate(each) for name, each in config.points.items()
        }
        self._points_with_judge = {
            name
            for name, each in self._settings.items()
            if each.mode != "off" and config.judges.get(name, NONE) != NONE
        }
        self._config = config
        self._world = world
        self._tasks = tasks
        self._is_live = is_live
        self._in_background = 0
        self._shadowed: set[tuple[str, str]] = set()

    @property
    def is_busy(self) -> bool:
        """Whether background work, such as a shadow verdict, is still running.

        The queen may wait on this, but must not choose her move by it: it is always false in a
        replay, which knows only when she moved.
        """
        return self._is_live and self._in_background > 0

    def has_judge(self, kind: type[AnyPoint]) -> bool:
        """Whether a point is switched on and has a judge."""
        return kind.name in self._points_with_judge

    def settings_of(self, kind: type[AnyPoint]) -> PointSettings:
        return self._point(kind).settings

    def in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """Start work that no actor waits for. `is_busy` is true until it ends."""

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
        """Ask about one subject, record the verdict, and return the point's decision.

        A verdict that was recorded before a crash or a fork is reused. In shadow mode the judge is
        asked in the background, and the default decision is returned at once.
        """
        point, answers = self._point(kind), journal.session.answers
        if (point.name, subject) not in answers and point.mode != "off":
            ask_judge = partial(self._record_verdict, journal, point, state, subject, cause)
            if point.mode != "shadow":
                await ask_judge()
            elif (point.name, subject) not in self._shadowed:
                # Nobody waits for this verdict, so its subject can come up again before it arrives.
                self._shadowed.add((point.name, subject))
                self.in_background(ask_judge)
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
        """Like `ask`, but record nothing if the point has no judge. For frequent points."""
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
        """Call `ask_if_enabled` concurrently for each subject, and keep the subjects' order."""
        limit = anyio.Semaphore(MAX_PARALLEL_QUESTIONS if self._is_live else len(states) + 1)

        async def ask_one(subject: str) -> Judgement[DecisionT]:
            async with limit:
                return await self.ask_if_enabled(journal, kind, states[subject], subject, cause)

        return await gather({subject: partial(ask_one, subject) for subject in states})

    async def ask_in_batches(
        self,
        journal: Journal,
        kind: type[BatchPoint[BatchT, DecisionT]],
        items: Sequence[str],
        state: Callable[[dict[str, str]], BatchT],
        subject: str,
        cause: int,
    ) -> list[DecisionT]:
        """Return a decision for each item, with several items in each request to the judge."""
        states = {
            f"{subject}+{first}": state(kind.named(items[first : first + MAX_BATCH_ITEMS]))
            for first in range(0, len(items), MAX_BATCH_ITEMS)
        }
        judgements = await self.ask_many(journal, kind, states, cause)
        return [decision for judgement in judgements.values() for decision in judgement.decision]

    def _point(self, kind: type[Point[StateT, DecisionT]]) -> Point[StateT, DecisionT]:
        return kind(self._settings.get(kind.name))

    async def _record_verdict(
        self, journal: Journal, point: AnyPoint, state: State, subject: str, cause: int
    ) -> None:
        async def call_judge() -> VerdictRecorded:
            held = journal.session.budget.open_calls.get((journal.actor, f"{point.name}:{subject}"))
            given = await self._world.judge(point, state, held.seq if held else None)
            return verdict_event(point, state, subject, given)

        branch = journal.branch(f"{point.name}:{subject}")
        verdict = Verdict(NONE, None)
        if self.has_judge(type(point)):
            if not await self._reserve(branch, point, state, subject, cause):
                return
            result = await branch.perform((VerdictRecorded,), call_judge)
            # A replay takes only the judge's answer from the log. The current code rebuilds the
            # question and the decision, so that a change in either shows as a divergence.
            bill = Bill(result.cost, result.assumed_cost, result.input_tokens, result.output_tokens)
            verdict = Verdict(
                result.judge, result.probabilities, result.ms, bill, result.error, result.outage
            )
        await branch.record((verdict_event(point, state, subject, verdict), cause))

    async def _reserve(
        self, branch: Journal, point: AnyPoint, state: State, subject: str, cause: int
    ) -> bool:
        """Reserve budget for a point's whole cascade, or record no answer and return false."""
        prices = self._config.judge_prices
        if not (paid := [x for x in self._config.judges[point.name].split(",") if x in prices]):
            return True
        size, output = prompt_tokens(point, state), MAX_OUTPUT_TOKENS
        needs = {each: Reservation(size, output, prices[each], margin=output) for each in paid}
        # Only a chat model's tokens count as tokens.
        tokens = sum(need.tokens for each, need in needs.items() if each.startswith("llm:"))
        cost = sum(need.cost for need in needs.values())
        is_affordable: bool | None = None

        def reserve(now: datetime) -> Iterator[PendingEvent]:
            nonlocal is_affordable
            is_affordable = branch.session.budget.affords_judge(tokens, cost)
            if is_affordable:
                asked = JudgeAsked(
                    point=point.name, subject=subject, reserved_tokens=tokens, reserved_cost=cost
                )
                yield asked, cause
            elif is_affordable is not None:
                yield (
                    verdict_event(point, state, subject, Verdict(NONE, None, error=NO_ROOM)),
                    cause,
                )

        await branch.decide(reserve)
        return bool(is_affordable)


def verdict_event(point: AnyPoint, state: State, subject: str, verdict: Verdict) -> VerdictRecorded:
    """Build the event that records a verdict and the decision that follows from it."""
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
        cost=verdict.bill.cost,
        assumed_cost=verdict.bill.assumed_cost,
        input_tokens=verdict.bill.input_tokens,
        output_tokens=verdict.bill.output_tokens,
        error=verdict.error,
        outage=verdict.outage,
    )

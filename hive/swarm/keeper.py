"""The keeper of the board. It takes the findings in log order, so each meets all before it."""

from collections.abc import Iterator
from functools import partial

from agents.judging import Ruling
from agents.kit import Kit
from agents.together import together
from hive.swarm import relations
from judges.clipping import CHARACTERS
from judges.points.deliver import Deliver, DeliverState
from judges.points.publish import Publish, PublishState
from judges.points.relate import Relate, Relation
from judges.points.review import ReviewState, ReviewTriage
from store.events.finding import (
    FindingCompared,
    FindingOffered,
    FindingPublished,
    FindingRanked,
    FindingWithheld,
)
from store.journal import Draft, Journal
from store.projections.finding import Finding
from store.projections.swarm import Bee, Errand

NEAREST = 4
"""A new finding is compared with this many, so comparisons grow in step with the findings."""


class Keeper:
    def __init__(self, journal: Journal, kit: Kit) -> None:
        self._journal = journal
        self._kit = kit
        self._session = journal.session
        self._board = journal.session.board

    async def run(self) -> None:
        errands = self._session.swarm.errands
        while True:
            await self._journal.until(lambda: bool(errands))
            if errands[0].is_new:
                await self._review(errands[0])
            else:
                await self._welcome(errands[0])

    async def _review(self, errand: Errand) -> None:
        finding = errand.finding
        if finding.nearest is None:
            compared = await self._journal.perform(
                (FindingCompared,), partial(self._compare, finding)
            )
            await self._journal.record((compared, finding.seq))
        if not finding.published and not await self._is_worth_sharing(finding):
            await self._journal.record((FindingWithheld(finding=finding.id), finding.seq))
            return
        if self._session.started.playbook.reviews and not finding.priority:
            await self._rank(finding)
        judged = await self._relate(finding)
        wanted = await self._ask_receivers(errand)
        # One decision, so no bee can hold the finding without what it retracts being retracted.
        await self._journal.decide(lambda _: self._publish(errand, judged, wanted))

    async def _welcome(self, errand: Errand) -> None:
        wanted = await self._ask_receivers(errand) if errand.finding.published else {}
        await self._journal.decide(lambda _: [self._offer(errand, wanted)])

    async def _compare(self, finding: Finding) -> FindingCompared:
        standing = {each.id: each.note.text for each in self._board.shown()}
        nearest = await self._kit.world.nearest(finding.note.text, standing, NEAREST)
        return FindingCompared(finding=finding.id, nearest=tuple(nearest))

    async def _is_worth_sharing(self, finding: Finding) -> bool:
        note, author = finding.note, self._author(finding)
        # A review drops no fault: its least ones are folded in the report instead.
        is_fault = self._session.started.playbook.reviews and not note.remark
        if note.supersedes or author.lead.settles or is_fault:
            return True
        state = PublishState(
            note=note.text,
            goal=author.goal,
            focus=author.lead.focus,
            board=tuple(self._board.findings[each].note.text for each in finding.nearest or ()),
            remark=note.remark,
        )
        ask = self._kit.judging.ask
        return (await ask(self._journal, Publish, state, finding.id, finding.seq)).decision

    async def _rank(self, finding: Finding) -> None:
        severity = finding.note.severity or "should-fix"
        state = ReviewState(
            finding=finding.note.text,
            change=self._session.started.change[:CHARACTERS],
            severity=severity,
        )
        ruling = await self._kit.judging.ask(
            self._journal, ReviewTriage, state, finding.id, finding.seq
        )
        await self._journal.record(
            (FindingRanked(finding=finding.id, priority=ruling.decision), finding.seq)
        )

    async def _relate(self, finding: Finding) -> dict[str, Relation]:
        async def ask(earlier: Finding) -> Relation:
            state, subject = relations.question(finding, earlier), f"{finding.id}~{earlier.id}"
            judging = self._kit.judging
            return (await judging.ask(self._journal, Relate, state, subject, finding.seq)).decision

        others = relations.to_judge(finding, self._author(finding))
        return await together({each: partial(ask, self._board.findings[each]) for each in others})

    async def _ask_receivers(self, errand: Errand) -> dict[str, Ruling[bool]]:
        finding = errand.finding

        async def ask(bee: Bee) -> Ruling[bool]:
            subject = f"{finding.id}>{bee.name}"
            state = DeliverState(note=finding.note.text, focus=bee.lead.focus, goal=bee.goal)
            return await self._kit.judging.ask(self._journal, Deliver, state, subject, finding.seq)

        has_judge = self._kit.judging.has_judge(Deliver)
        askable = [bee for bee in errand.receivers if has_judge or self._has_room(bee)]
        return await together({bee.name: partial(ask, bee) for bee in askable})

    def _publish(
        self, errand: Errand, judged: dict[str, Relation], wanted: dict[str, Ruling[bool]]
    ) -> Iterator[Draft]:
        finding = errand.finding
        if not finding.published:
            yield FindingPublished(finding=finding.id), finding.seq
        if finding.status != "retracted":
            yield from relations.consequences(self._board, finding, self._author(finding), judged)
        yield self._offer(errand, wanted)

    def _offer(self, errand: Errand, wanted: dict[str, Ruling[bool]]) -> Draft:
        finding = errand.finding
        to = [
            bee.name
            for bee in errand.receivers
            if (ruling := wanted.get(bee.name))
            and ruling.decision
            and (ruling.answered or self._has_room(bee))
            and finding.status != "retracted"
        ]
        others = tuple(bee.name for bee in errand.receivers if bee.name not in to)
        return FindingOffered(finding=finding.id, to=tuple(to), passed_over=others), finding.seq

    def _has_room(self, bee: Bee) -> bool:
        """With no judge to choose for it, a bee gets only so many findings."""
        return self._board.offers[bee.name] < self._session.terms.max_deliveries

    def _author(self, finding: Finding) -> Bee:
        return self._session.swarm.bees[finding.note.bee]

"""The keeper of the board. It takes the findings in log order, so each meets all before it.

Outside a decision it reads a finding as it was proposed, since a bee may strengthen it meanwhile.
"""

from collections.abc import Iterator
from functools import partial

from agents.disputes import outweighs
from agents.judging import Ruling
from agents.kit import Kit
from agents.together import together
from hive.swarm import conflicts
from judges.clipping import CHARACTERS
from judges.points.deliver import Deliver, DeliverState
from judges.points.publish import Publish, PublishState
from judges.points.relate import Relate, RelateState, Relation
from judges.points.review import ReviewState, ReviewTriage
from store.events.dispute import ConflictSuspected
from store.events.finding import (
    FindingCompared,
    FindingOffered,
    FindingPublished,
    FindingRanked,
    FindingRelated,
    FindingWithheld,
    Severity,
)
from store.journal import Draft, Journal
from store.projections.finding import Finding
from store.projections.swarm import Bee, Errand

NEAREST = 12
"""A new finding is compared with this many, so comparisons grow in step with the findings."""
SHOWN_TO_PUBLISH = 4
NEAR_A_CLAIM = 4
"""A guess or a bare claim this near a backed finding is suspected, whatever the judge says."""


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
        if not await self._is_worth_sharing(finding):
            await self._journal.decide(lambda _: self._withhold(errand))
            return
        severity = finding.proposed.severity
        if self._session.started.playbook.reviews and severity and not finding.priority:
            await self._rank(finding, severity)
        judged = await self._relate(finding)
        wanted = await self._ask_receivers(errand)
        await self._journal.decide(lambda _: self._publish(errand, judged, wanted))

    async def _welcome(self, errand: Errand) -> None:
        wanted = {} if errand.finding.was_withheld else await self._ask_receivers(errand)
        await self._journal.decide(lambda _: [self._offer(errand, wanted)])

    async def _compare(self, finding: Finding) -> FindingCompared:
        """A finding accepts its own ground, and has said what it does to those that it names."""
        decided = {each.id for each in self._board.ground(finding.id)}
        decided.update(finding.proposed.supersedes, self._board.decided_by(finding.id))
        earlier = (each for each in self._board.shown() if each.seq < finding.seq)
        texts = {each.id: each.note.text for each in earlier if each.id not in decided}
        nearest = await self._kit.world.nearest(finding.note.text, texts, NEAREST)
        return FindingCompared(finding=finding.id, nearest=tuple(nearest))

    async def _is_worth_sharing(self, finding: Finding) -> bool:
        note, author = finding.proposed, self._author(finding)
        # A review drops no fault: its least ones are folded in the report instead.
        is_fault = self._session.started.playbook.reviews and not note.remark
        if note.check or note.supersedes or is_fault:
            return True
        alike = (finding.nearest or ())[:SHOWN_TO_PUBLISH]
        state = PublishState(
            note=note.text,
            goal=author.goal,
            focus=author.lead.focus,
            board=tuple(self._board.findings[each].note.text for each in alike),
            remark=note.remark,
        )
        ask = self._kit.judging.ask
        return (await ask(self._journal, Publish, state, finding.id, finding.seq)).decision

    async def _rank(self, finding: Finding, severity: Severity) -> None:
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
            later, before = finding.proposed, earlier.proposed
            state = RelateState(
                later=later.text,
                earlier=before.text,
                same_bee=later.bee == before.bee,
                may_supersede=outweighs(later, before),
            )
            judging, subject = self._kit.judging, f"{finding.id}~{earlier.id}"
            return (await judging.ask(self._journal, Relate, state, subject, finding.seq)).decision

        others = finding.nearest or ()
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
            yield from self._relations(finding, judged)
        yield self._offer(errand, wanted)

    def _withhold(self, errand: Errand) -> Iterator[Draft]:
        finding = errand.finding
        if finding.published or finding.strengthenings:
            # A bee has relied on it since, so it stays on the board, and is sent to nobody.
            yield from self._publish(errand, {}, {})
        else:
            yield FindingWithheld(finding=finding.id), finding.seq

    def _relations(self, finding: Finding, judged: dict[str, Relation]) -> Iterator[Draft]:
        """Unless the settings let the judge act alone, a conflict is only a suspicion."""
        settings = self._kit.judging.settings_of(Relate)
        is_screened = self._kit.judging.has_judge(Relate) and settings.mode != "shadow"
        for rank, (name, relation) in enumerate(judged.items()):
            earlier = self._board.findings[name]
            if earlier.status == "retracted":
                continue
            is_conflict = relation in ("supersedes", "contradicts")
            # What nothing backs is the likeliest to be wrong, and the judge misses many conflicts.
            one_is_backed = bool(earlier.note.weight) != bool(finding.note.weight)
            tests_a_claim = rank < NEAR_A_CLAIM and one_is_backed and settings.confirm
            if is_conflict and not settings.confirm:
                wrong = name if relation == "supersedes" else ""
                yield from conflicts.consequences(self._board, (name, finding.id), wrong)
            elif (is_conflict or (tests_a_claim and is_screened)) and self._session.terms.models:
                yield ConflictSuspected(finding=finding.id, other=name)
            elif relation == "supports":
                yield FindingRelated(finding=finding.id, other=name, relation=relation)

    def _offer(self, errand: Errand, wanted: dict[str, Ruling[bool]]) -> Draft:
        finding = errand.finding
        to = [
            bee.name
            for bee in errand.receivers
            if (ruling := wanted.get(bee.name))
            and ruling.decision
            and (ruling.is_sure or self._has_room(bee))
            and finding.status != "retracted"
        ]
        others = tuple(bee.name for bee in errand.receivers if bee.name not in to)
        return FindingOffered(finding=finding.id, to=tuple(to), passed_over=others), finding.seq

    def _has_room(self, bee: Bee) -> bool:
        """A bee gets only so many findings that no judge is sure it needs."""
        return self._board.offers[bee.name] < self._session.terms.max_deliveries

    def _author(self, finding: Finding) -> Bee:
        return self._session.swarm.bees[finding.note.bee]

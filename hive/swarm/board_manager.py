"""The board manager: the actor that publishes findings, compares them and offers them to bees.

It takes findings in log order, so each is compared with those before it. Outside a journal decision
it reads a finding as it was first proposed, because a bee may strengthen it at any time.
"""

from collections.abc import Iterator
from functools import partial

from agents.builtin.disputes import outweighs
from agents.core.actor_context import ActorContext
from agents.core.judging import Judgement
from agents.support.concurrency import gather
from hive.swarm import conflicts
from judges.core.clipping import MAX_TEXT_CHARACTERS
from judges.points.hive_deliver import Deliver, DeliverState
from judges.points.hive_publish import Publish, PublishState
from judges.points.hive_relate import Relate, RelateState, Relation
from judges.points.review_triage import ReviewState, ReviewTriage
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
from store.journal.journal import Journal, PendingEvent
from store.projections.finding import Finding
from store.projections.swarm import Bee, BoardJob

MAX_COMPARED = 12
"""A new finding is compared with only this many similar ones, so the cost stays linear."""
MAX_SHOWN_TO_PUBLISH = 4
"""How many similar findings the judge sees when it decides whether to publish one."""
MAX_SUSPECTED_RANK = 4
"""Among this many nearest findings, some conflicts are suspected whatever the judge says.

These are the pairs in which one finding has evidence and the other is a guess or a bare claim.
"""


class BoardManager:
    """Works through the queue of board jobs, one at a time."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session
        self._board = journal.session.board

    async def run(self) -> None:
        board_jobs = self._session.swarm.board_jobs
        while True:
            await self._journal.until(lambda: bool(board_jobs))
            if board_jobs[0].is_new:
                await self._process_new(board_jobs[0])
            else:
                await self._offer_existing(board_jobs[0])

    async def _process_new(self, job: BoardJob) -> None:
        """Process a new finding: withhold it, or else rank, relate, publish and offer it."""
        finding = job.finding
        if finding.nearest is None:
            compared = await self._journal.perform(
                (FindingCompared,), partial(self._compare, finding)
            )
            await self._journal.record((compared, finding.seq))
        if not await self._is_worth_sharing(finding):
            await self._journal.decide(lambda _: self._withhold(job))
            return
        severity = finding.proposed.severity
        if self._session.started.playbook.reviews and severity and not finding.priority:
            await self._rank(finding, severity)
        judged = await self._relate(finding)
        wanted = await self._ask_receivers(job)
        await self._journal.decide(lambda _: self._publish(job, judged, wanted))

    async def _offer_existing(self, job: BoardJob) -> None:
        """Offer an existing finding to a bee that started after it was proposed."""
        wanted = {} if job.finding.was_withheld else await self._ask_receivers(job)
        await self._journal.decide(lambda _: [self._offer(job, wanted)])

    async def _compare(self, finding: Finding) -> FindingCompared:
        """Find the earlier findings that are most similar to this one.

        Those that it builds on, supersedes or confirms are left out, as the relation is known.
        """
        decided = {each.id for each in self._board.bases_of(finding.id)}
        decided.update(finding.proposed.supersedes, self._board.decided_by(finding.id))
        earlier = (each for each in self._board.shown() if each.seq < finding.seq)
        texts = {each.id: each.note.text for each in earlier if each.id not in decided}
        nearest = await self._context.world.nearest(finding.note.text, texts, MAX_COMPARED)
        return FindingCompared(finding=finding.id, nearest=tuple(nearest))

    async def _is_worth_sharing(self, finding: Finding) -> bool:
        note, author = finding.proposed, self._author(finding)
        # A review withholds no defect. Its report collapses the minor ones instead.
        is_defect = self._session.started.playbook.reviews and not note.remark
        if note.check or note.supersedes or is_defect or note.cause:
            return True
        similar = (finding.nearest or ())[:MAX_SHOWN_TO_PUBLISH]
        state = PublishState(
            note=note.text,
            goal=author.goal,
            focus=author.lead.focus,
            board=tuple(self._board.findings[each].note.text for each in similar),
            remark=note.remark,
        )
        ask = self._context.judges.ask
        return (await ask(self._journal, Publish, state, finding.id, finding.seq)).decision

    async def _rank(self, finding: Finding, severity: Severity) -> None:
        """Have a judge give a review's finding its priority."""
        state = ReviewState(
            finding=finding.note.text,
            change=self._session.started.change[:MAX_TEXT_CHARACTERS],
            severity=severity,
        )
        judgement = await self._context.judges.ask(
            self._journal, ReviewTriage, state, finding.id, finding.seq
        )
        await self._journal.record(
            (FindingRanked(finding=finding.id, priority=judgement.decision), finding.seq)
        )

    async def _relate(self, finding: Finding) -> dict[str, Relation]:
        """Ask a judge how a finding relates to each of its nearest findings."""

        async def ask(earlier: Finding) -> Relation:
            later, before = finding.proposed, earlier.proposed
            state = RelateState(
                later=later.text,
                earlier=before.text,
                same_bee=later.bee == before.bee,
                may_supersede=outweighs(later, before),
            )
            judges, subject = self._context.judges, f"{finding.id}~{earlier.id}"
            return (await judges.ask(self._journal, Relate, state, subject, finding.seq)).decision

        others = finding.nearest or ()
        return await gather({each: partial(ask, self._board.findings[each]) for each in others})

    async def _ask_receivers(self, job: BoardJob) -> dict[str, Judgement[bool]]:
        """Ask a judge, for each possible receiver, whether the finding bears on its task."""
        finding = job.finding

        async def ask(bee: Bee) -> Judgement[bool]:
            subject = f"{finding.id}>{bee.name}"
            state = DeliverState(note=finding.note.text, focus=bee.lead.focus, goal=bee.goal)
            return await self._context.judges.ask(
                self._journal, Deliver, state, subject, finding.seq
            )

        has_judge = self._context.judges.has_judge(Deliver)
        askable = [bee for bee in job.receivers if has_judge or self._has_room(bee)]
        return await gather({bee.name: partial(ask, bee) for bee in askable})

    def _publish(
        self, job: BoardJob, judged: dict[str, Relation], wanted: dict[str, Judgement[bool]]
    ) -> Iterator[PendingEvent]:
        finding = job.finding
        if not finding.published:
            yield FindingPublished(finding=finding.id), finding.seq
        if finding.status != "retracted":
            yield from self._relations(finding, judged)
        yield self._offer(job, wanted)

    def _withhold(self, job: BoardJob) -> Iterator[PendingEvent]:
        finding = job.finding
        if finding.published or finding.strengthenings:
            # A bee has relied on it meanwhile, so it is published, but offered to nobody.
            yield from self._publish(job, {}, {})
        else:
            yield FindingWithheld(finding=finding.id), finding.seq

    def _relations(self, finding: Finding, judged: dict[str, Relation]) -> Iterator[PendingEvent]:
        """Yield the events for the judged relations.

        A conflict is only recorded as suspected, for a model to confirm, unless the point's
        `confirm` setting is off.
        """
        settings = self._context.judges.settings_of(Relate)
        is_screened = self._context.judges.has_judge(Relate) and settings.mode != "shadow"
        for rank, (name, relation) in enumerate(judged.items()):
            earlier = self._board.findings[name]
            if earlier.status == "retracted":
                continue
            is_conflict = relation in ("supersedes", "contradicts")
            # A finding without evidence is the likeliest to be wrong, and the judge misses many
            # conflicts.
            one_is_backed = bool(earlier.note.weight) != bool(finding.note.weight)
            tests_a_claim = rank < MAX_SUSPECTED_RANK and one_is_backed and settings.confirm
            if is_conflict and not settings.confirm:
                wrong = name if relation == "supersedes" else ""
                yield from conflicts.consequences(self._board, (name, finding.id), wrong)
            elif (is_conflict or (tests_a_claim and is_screened)) and self._session.terms.models:
                yield ConflictSuspected(finding=finding.id, other=name)
            elif relation == "supports":
                yield FindingRelated(finding=finding.id, other=name, relation=relation)

    def _offer(self, job: BoardJob, wanted: dict[str, Judgement[bool]]) -> PendingEvent:
        """Return the event that says which bees get the finding and which do not."""
        finding = job.finding
        to = [
            bee.name
            for bee in job.receivers
            if (judgement := wanted.get(bee.name))
            and judgement.decision
            and (judgement.is_sure or self._has_room(bee))
            and finding.status != "retracted"
        ]
        others = tuple(bee.name for bee in job.receivers if bee.name not in to)
        return FindingOffered(finding=finding.id, to=tuple(to), passed_over=others), finding.seq

    def _has_room(self, bee: Bee) -> bool:
        """Whether a bee is below `max_deliveries`. Beyond that, the judge must be sure."""
        return self._board.offers[bee.name] < self._session.terms.max_deliveries

    def _author(self, finding: Finding) -> Bee:
        return self._session.swarm.bees[finding.note.bee]

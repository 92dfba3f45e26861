"""Takes a finished worker's patch through the gate, one recorded step at a time."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from hashlib import sha256

from agents.builtin.gate import outcomes
from agents.core.actor_context import ActorContext
from agents.core.judging import JudgeClient, Judgement
from agents.core.world import World
from agents.support.concurrency import gather
from judges.points.result_evidence import Evidence, EvidenceState, Showing
from judges.points.swarm_patch import FileTies, PatchFile, PatchScope, PatchState
from store.codec import canonical
from store.events.bee import BeeWoken, NoticeDelivered
from store.events.patch import (
    PatchAdvised,
    PatchCollected,
    PatchJudged,
    PatchReopened,
    TrialRan,
    TrialStarted,
)
from store.journal.journal import Journal, PendingEvent
from store.projections.patches import Patch

MOST_TRIES = 3
OUTPUT_FOR_A_JUDGE = 600

SENT_BACK = (
    "Your patch has not passed. {reason}\n{evidence}\n"
    "Mend it and reply again. If what still fails lies outside your focus, change nothing and "
    "say so: it will be tried with the other workers' patches."
)


async def run_trial(journal: Journal, world: World) -> None:
    """Carry out the trial that this actor started. In a clean workspace, it is safe to repeat."""
    trial = journal.session.patches.under_way[journal.actor]
    await journal.record(await journal.perform((TrialRan,), lambda: world.run_trial(trial)))


class Gate:
    def __init__(
        self,
        journal: Journal,
        context: ActorContext,
        patch: Patch,
        can_work_on: Callable[[datetime], bool],
    ) -> None:
        self._journal = journal
        self._context = context
        self._patch = patch
        self._can_work_on = can_work_on
        self._patches = journal.session.patches
        self._bee = journal.session.swarm.bees[patch.bee]

    async def run(self) -> None:
        patch, journal = self._patch, self._journal
        while patch.is_in_gate:
            if patch.stage == "retry_wait":
                await journal.record(await journal.perform((PatchReopened,), self._wait))
            elif journal.actor in self._patches.under_way:
                await run_trial(journal, self._context.world)
            elif not patch.is_collected:
                await journal.record(await journal.perform((PatchCollected,), self._collect))
            else:
                await self._examine()

    async def _collect(self) -> PatchCollected:
        commands = self._patches.all_commands()
        return await self._context.world.collect(self._patch.bee, self._patch.layer, commands)

    async def _examine(self) -> None:
        patch, trial = self._patch, self._patches.trial_of(self._patch)
        trials, control = self._patches.trials, self._patches.control_of(patch)
        assert patch.collected
        if outcome := outcomes.of_collection(patch.collected, self._bee.status):
            await self._conclude(outcome, evidence="")
        elif not patch.advised:
            about = (patch.collected, patch.lead.focus, self._bee.finished_at)
            await self._journal.record(await advise(self._journal, self._context.judges, *about))
        elif not (ran := trials.get(trial)):
            await self._journal.record(TrialStarted(trial=trial))
        elif ran.passed and ran.checks and self._patches.is_racing(patch) and control not in trials:
            # The smallest patch wins a race, so checks that an empty one passes must not decide it.
            await self._journal.record(TrialStarted(trial=control))
        else:
            await self._weigh(patch.collected, ran, trials.get(control))

    async def _weigh(
        self, collected: PatchCollected, ran: TrialRan, control: TrialRan | None
    ) -> None:
        patch, criteria = self._patch, self._patches.criteria(self._patch.lead)
        grounds = [each.model_dump() for each in (*criteria, ran)]
        evidence = sha256(canonical(grounds)).hexdigest()[:16]
        checks = (
            f"{outcomes.ending(each)}\n{each.output[-OUTPUT_FOR_A_JUDGE:]}" for each in ran.checks
        )
        shown = "\n".join([*checks, collected.diff])

        async def ask(number: int, text: str, pass_at: float | None) -> Judgement[Showing]:
            state = EvidenceState(
                criterion=text, evidence=shown, task=patch.lead.focus, pass_at=pass_at
            )
            subject = f"{patch.id}@{evidence[:8]} criterion {number}.{patch.retries}"
            cause = self._bee.finished_at
            return await self._context.judges.ask(self._journal, Evidence, state, subject, cause)

        questions = {
            each.text: partial(ask, number, each.text, each.pass_at)
            for number, each in enumerate(criteria, 1)
            if each.text
        }
        outcome = outcomes.of_checks(ran) or outcomes.of_rulings(
            patch, ran, control, await gather(questions)
        )
        await self._conclude(outcome, evidence)

    async def _conclude(self, outcome: outcomes.Outcome, evidence: str) -> None:
        patch = self._patch

        def decide(now: datetime) -> Iterator[PendingEvent]:
            yield PatchJudged(
                patch=patch.id,
                verdict=outcome.verdict,
                phase=outcome.phase,
                reason=outcome.reason,
                evidence=evidence,
            )
            is_willing = self._bee.status == "done" and not patch.is_unchanged and not patch.joined
            # Nobody said that this task needs a change, so an answer alone may be all it takes.
            may_only_answer = not (patch.lead.step or patch.lead.role)
            is_willing &= not may_only_answer or bool(patch.collected and patch.collected.files)
            has_a_try = is_willing and patch.tries < MOST_TRIES and self._can_work_on(now)
            if outcome.for_the_worker is not None and has_a_try:
                yield BeeWoken(findings=())
                text = SENT_BACK.format(reason=outcome.reason, evidence=outcome.for_the_worker)
                yield NoticeDelivered(kind="evidence", text=text)

        await self._journal.decide(decide)

    async def _wait(self) -> PatchReopened:
        await self._context.world.pause(2**self._patch.outages)
        return PatchReopened(patch=self._patch.id)


MOST_FILES = 40


async def advise(
    journal: Journal, judges: JudgeClient, collected: PatchCollected, task: str, cause: int
) -> PatchAdvised:
    files = tuple(
        PatchFile(path=file.path, added=file.added, removed=file.removed)
        for file in collected.files[:MOST_FILES]
    )
    ties = {file.path: FileTies(**file.ties.model_dump()) for file in collected.files if file.ties}

    async def in_scope(path: str) -> bool | None:
        state = PatchState(path=path, task=task, files=files, ties=ties.get(path))
        subject = f"{collected.patch}@{collected.tree[:8]} {path}"
        return (await judges.ask(journal, PatchScope, state, subject, cause)).decision

    scope = await gather({file.path: partial(in_scope, file.path) for file in files})
    advice = None
    if strays := [path for path, belongs in scope.items() if belongs is False]:
        advice = f"May be out of scope: {', '.join(strays)}."
    elif all(scope.values()) and len(files) == len(collected.files):
        advice = "Every file looks in scope."
    return PatchAdvised(patch=collected.patch, advice=advice)

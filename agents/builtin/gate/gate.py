"""Takes a finished worker's patch through the gate, one recorded step at a time."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from hashlib import sha256

from agents.builtin.gate import outcomes
from agents.builtin.hooks.needs import request_needs
from agents.core.actor_context import ActorContext
from agents.core.judging import JudgeClient, Judgement
from agents.core.world import World
from agents.support.concurrency import gather
from judges.points.result_evidence import Evidence, EvidenceResult, EvidenceState
from judges.points.swarm_patch import FileTies, PatchFile, PatchScope, PatchState
from store.codec import canonical_json
from store.events.bee import BeeWoken, NoticeDelivered
from store.events.patch import (
    PatchAdvised,
    PatchCollected,
    PatchJudged,
    PatchReopened,
    TrialRan,
)
from store.journal.journal import Journal, PendingEvent
from store.projections.patches import Patch

MAX_TRIES = 3
"""How often a worker may submit its patch. One that is sent back and changes nothing stops."""
JUDGED_OUTPUT_CHARACTERS = 600
"""How much of the end of each command's output a judge is shown."""
MAX_SCOPE_FILES = 40
"""How many of a patch's files a judge checks for scope."""

SENT_BACK = (
    "Your patch has not passed. {reason}\n{evidence}\n"
    "Mend it and reply again. If what still fails lies outside your focus, change nothing and "
    "say so: it will be tried with the other workers' patches."
)


async def run_trial(journal: Journal, world: World) -> None:
    """Run and record the trial that this actor started.

    It runs in a clean workspace, so it is safe to repeat after a crash.
    """
    started = journal.session.patches.under_way[journal.actor]
    await journal.record(await journal.perform((TrialRan,), lambda: world.run_trial(started)))


class Gate:
    """Collects one patch, runs the gate's commands on it, and records a verdict.

    A worker whose patch does not pass is woken to try again, if it has tries left and `can_work_on`
    says that the budget allows a turn.
    """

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
        """Take the next step that the recorded state calls for, until the patch leaves the gate."""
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
        """Take one step with a collected patch: check its scope, start a trial, or judge it."""
        patch, trial = self._patch, self._patches.trial_of(self._patch)
        trials, on_faults = self._patches.trials, self._patches.fault_trial_of(patch)
        assert patch.collected
        if outcome := outcomes.of_collection(patch.collected, self._bee.status):
            await self._conclude(outcome, evidence="")
        elif not patch.advised:
            about = (patch.collected, patch.lead.focus, self._bee.finished_at)
            await self._journal.record(
                await _check_scope(self._journal, self._context.judges, *about)
            )
        elif not (ran := trials.get(trial)) or (ran.lacks and await self._may_have(ran)):
            await self._journal.record(self._patches.start(trial))
        elif ran.passed and not ran.fixed and self._may_try_faults and on_faults not in trials:
            await self._journal.record(self._patches.start(on_faults))
        else:
            await self._judge(patch.collected, ran)

    async def _may_have(self, ran: TrialRan) -> bool:
        """Ask the user for the variables and paths that a trial's commands lacked."""
        journal, command = self._journal, next(each.command for each in ran.checks if each.lacks)
        if journal.session.terms.permissions == "full":
            return False

        def cancel_reason(now: datetime) -> str | None:
            is_stopped = self._bee.dismissed or journal.actor in journal.session.steering.stopped
            return "The work has ended." if is_stopped or not self._can_work_on(now) else None

        subject = f"{self._patch.id} needs {' '.join(ran.lacks)}"
        cause = self._bee.finished_at
        refusal = await request_needs(journal, subject, ran.lacks, command, cause, cancel_reason)
        return not refusal and journal.session.approvals.granted().issuperset(ran.lacks)

    @property
    def _may_try_faults(self) -> bool:
        patch = self._patch
        return bool(patch.faults) and not patch.joined and self._patches.needs_proof(patch.lead)

    async def _judge(self, collected: PatchCollected, ran: TrialRan) -> None:
        """Reach a verdict from the trial and, if that passed, from judges on the criteria."""
        patch, criteria = self._patch, self._patches.criteria(self._patch.lead)
        rests_on = (*criteria, ran, *self._patches.fixed_faults(patch))
        inputs = [each.model_dump() for each in rests_on]
        evidence = sha256(canonical_json(inputs)).hexdigest()[:16]
        checks = (
            f"{outcomes.describe_exit(each)}\n{each.output[-JUDGED_OUTPUT_CHARACTERS:]}"
            for each in ran.checks
        )
        shown = "\n".join([*checks, collected.diff])

        async def ask(number: int, text: str, pass_at: float | None) -> Judgement[EvidenceResult]:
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
        outcome = outcomes.of_checks(self._patches, patch, ran) or outcomes.of_judgements(
            self._patches, patch, ran, await gather(questions)
        )
        await self._conclude(outcome, evidence)

    async def _conclude(self, found: outcomes.GateOutcome, evidence: str) -> None:
        """Record the verdict, and send the worker back if another try could help.

        `evidence` is a digest of the criteria and the trial that the verdict rests on.
        """
        patch = self._patch

        def decide(now: datetime) -> Iterator[PendingEvent]:
            outcome = outcomes.under_constraints(self._journal.session, patch, found)
            yield PatchJudged(
                patch=patch.id,
                verdict=outcome.verdict,
                phase=outcome.phase,
                reason=outcome.reason,
                evidence=evidence,
            )
            may_retry = self._bee.status == "done" and not patch.is_unchanged and not patch.joined
            # A task delegated with no role may need only an answer, so no change is demanded.
            may_only_answer = not (patch.lead.step or patch.lead.role)
            may_retry &= not may_only_answer or bool(patch.collected and patch.collected.files)
            can_retry = may_retry and patch.tries < MAX_TRIES and self._can_work_on(now)
            if outcome.for_the_worker is not None and can_retry:
                yield BeeWoken(findings=())
                text = SENT_BACK.format(reason=outcome.reason, evidence=outcome.for_the_worker)
                yield NoticeDelivered(kind="evidence", text=text)

        await self._journal.decide(decide)

    async def _wait(self) -> PatchReopened:
        """Back off after a judge's outage, and then reopen the patch."""
        await self._context.world.pause(2**self._patch.outages)
        return PatchReopened(patch=self._patch.id)


async def _check_scope(
    journal: Journal, judges: JudgeClient, collected: PatchCollected, task: str, cause: int
) -> PatchAdvised:
    """Ask a judge whether each changed file belongs to the task, and return that as advice."""
    files = tuple(
        PatchFile(path=file.path, added=file.added, removed=file.removed)
        for file in collected.files[:MAX_SCOPE_FILES]
    )
    ties = {file.path: FileTies(**file.ties.model_dump()) for file in collected.files if file.ties}

    async def in_scope(path: str) -> bool | None:
        state = PatchState(path=path, task=task, files=files, ties=ties.get(path))
        subject = f"{collected.patch}@{collected.tree[:8]} {path}"
        return (await judges.ask(journal, PatchScope, state, subject, cause)).decision

    scope = await gather({file.path: partial(in_scope, file.path) for file in files})
    advice = None
    if out_of_scope := [path for path, belongs in scope.items() if belongs is False]:
        advice = f"May be out of scope: {', '.join(out_of_scope)}."
    elif all(scope.values()) and len(files) == len(collected.files):
        advice = "Every file looks in scope."
    return PatchAdvised(patch=collected.patch, advice=advice)

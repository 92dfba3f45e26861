"""Workers' patches, and the state of each at the evidence gate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from store.errors import InputError
from store.events.bee import BeeFinished, BeeSpawned, BeeWoken, ToolReturned, TurnStarted
from store.events.event import Event, Payload
from store.events.patch import (
    WHOLE_COMMAND,
    FaultCheck,
    FaultChecked,
    GateVerdict,
    PatchAdvised,
    PatchAnswered,
    PatchApplied,
    PatchCollected,
    PatchesJoined,
    PatchEvent,
    PatchJudged,
    PatchReopened,
    Phase,
    Trial,
    TrialRan,
    TrialStarted,
)
from store.events.playbook import Criterion, PatchLayer, TaskSpec
from store.events.session import EpochOpened, SessionStarted
from store.projections.board import Board
from store.projections.finding import Finding

TEST_COMMAND = "$test_command"
"""The placeholder for the user's test command in a playbook's criteria."""

MAX_FAULT_CHECKS = 6
"""How many findings' checks are tried on a patch that no test proves."""

MAX_OUTAGES = 2
"""How many times in one epoch the gate retries a patch after a judge's outage."""


@dataclass(eq=False)
class Patch:
    """One worker's changes. It exists from the worker's start, so a crash cannot hide them."""

    id: str
    bee: str
    lead: TaskSpec
    start: str
    tree: str
    """The git tree of the worker's files after its last change."""
    stage: Phase = "pending"
    """The phase as the gate left it. `phase` also takes the user's answer into account."""
    collected: PatchCollected | None = None
    is_collected: bool = False
    """Whether `collected` is from after the worker last finished."""
    has_worked_since: bool = False
    """Whether the worker has finished again since `collected`."""
    is_unchanged: bool = False
    """The worker was sent back, and changed nothing."""
    advised: PatchAdvised | None = None
    judged: PatchJudged | None = None
    answer: PatchAnswered | None = None
    joined: PatchesJoined | None = None
    is_newly_joined: bool = False
    """It has been joined with other patches, and the gate has yet to judge it again."""
    tries: int = 1
    retries: int = 0
    """How many times a judge was asked about it again, after giving no answer."""
    outages: int = 0
    rests_on: tuple[str, ...] = ()
    """The findings that its worker cited or held when it finished."""
    faults: tuple[FaultCheck, ...] = ()
    """The checks of the reproduced findings that stood when its worker finished."""
    applied: str | None = None
    """The tree that the user last applied, if any."""

    @property
    def layer(self) -> PatchLayer:
        return PatchLayer(patch=self.id, start=self.start, end=self.tree)

    @property
    def is_empty(self) -> bool:
        is_current = self.collected is not None and self.collected.tree == self.tree
        return (
            not self.collected.files if self.collected and is_current else self.tree == self.start
        )

    @property
    def size(self) -> int:
        """The number of lines added and removed."""
        files = self.collected.files if self.collected else ()
        return sum(file.added + file.removed for file in files)

    @property
    def is_in_gate(self) -> bool:
        """Whether the gate still has work to do on it."""
        return self.stage == "running" or (
            self.stage == "retry_wait" and self.outages < MAX_OUTAGES
        )

    @property
    def partners(self) -> list[str]:
        """The patches that it passes only together with."""
        return [each for each in self.joined.patches if each != self.id] if self.joined else []

    @property
    def needs(self) -> list[str]:
        """The patches that must be applied with it: those that it builds on, and its partners."""
        return [*self.lead.patches, *self.partners]

    @property
    def binding_answer(self) -> PatchAnswered | None:
        """The user's answer, if the patch awaits one and its evidence has not changed since."""
        waits = self.stage == "awaiting_human" and self.judged
        return (
            self.answer
            if waits and self.answer and self.answer.evidence == waits.evidence
            else None
        )

    @property
    def phase(self) -> Phase:
        return "completed" if self.binding_answer else self.stage

    @property
    def verdict(self) -> GateVerdict | None:
        if answer := self.binding_answer:
            return "pass" if answer.approved else "fail"
        return self.judged.verdict if self.judged else None

    @property
    def standing(self) -> str:
        """The verdict, or the phase if there is none yet."""
        return self.verdict or self.phase

    @property
    def reason(self) -> str:
        """The reason for the verdict, worded for the user."""
        if answer := self.binding_answer:
            return f"You {'approved' if answer.approved else 'denied'} it. {answer.reason}".strip()
        return self.judged.reason if self.judged else "It has not been judged yet."


class Patches:
    """A session's patches, and the trials that the gate has run on them."""

    def __init__(self, started: SessionStarted, board: Board) -> None:
        self._started = started
        self._board = board
        self._test_command: str | None = None
        self.by_id: dict[str, Patch] = {}
        self.by_bee: dict[str, Patch] = {}
        self.trials: dict[Trial, TrialRan] = {}
        self.under_way: dict[str, TrialStarted] = {}
        """The trial that each actor has started and not finished."""

    @property
    def in_gate(self) -> list[Patch]:
        return [patch for patch in self.by_id.values() if patch.is_in_gate]

    def get(self, patch: str) -> Patch:
        if patch not in self.by_id:
            last = f"The last is P{len(self.by_id)}" if self.by_id else "The session has none"
            raise InputError(f"There is no patch {patch}. {last}.")
        return self.by_id[patch]

    def criteria(self, lead: TaskSpec) -> list[Criterion]:
        """Return the criteria for a task's patch, with the test command filled in.

        A criterion that needs the test command is dropped if there is none. A delegated task has no
        step, and its only criterion is the test command.
        """
        step = self._started.playbook.step(lead.step)
        criteria = []
        for criterion in step.criteria if step else [Criterion(command=TEST_COMMAND)]:
            if not criterion.command or TEST_COMMAND not in criterion.command:
                criteria.append(criterion)
            elif self._test_command:
                command = criterion.command.replace(TEST_COMMAND, self._test_command)
                criteria.append(Criterion(command=command))
        return criteria

    def all_criteria(self) -> list[str]:
        """Return the criteria of all the playbook's steps, in words."""
        leads = (TaskSpec(focus="", step=step.name) for step in self._started.playbook.steps)
        return [criterion.wording for lead in leads for criterion in self.criteria(lead)]

    def commands(self, patches: Iterable[Patch]) -> tuple[str, ...]:
        """Return the distinct commands that check these patches."""
        return self._commands(patch.lead for patch in patches)

    def all_commands(self) -> tuple[str, ...]:
        """Return the commands of every step, since a patch can also weaken a later step's check."""
        steps = (None, *(step.name for step in self._started.playbook.steps))
        return self._commands(TaskSpec(focus="", step=step) for step in steps)

    def _commands(self, leads: Iterable[TaskSpec]) -> tuple[str, ...]:
        criteria = (criterion for lead in leads for criterion in self.criteria(lead))
        return tuple(dict.fromkeys(each.command for each in criteria if each.command))

    def trial_of(self, patch: Patch) -> Trial:
        """Return the trial whose result is the patch's evidence."""
        if patch.joined:
            return patch.joined.trial
        return Trial(layers=(*patch.lead.layers, patch.layer), commands=self.commands([patch]))

    def is_racing(self, patch: Patch) -> bool:
        """Whether the patch is in a race: a step that keeps only the best of its patches."""
        step = self._started.playbook.step(patch.lead.step)
        return step is not None and step.keep == "best"

    def fault_trial_of(self, patch: Patch) -> Trial:
        """Return the trial that runs findings' checks on a patch, for when no test proves it."""
        return Trial(layers=self.trial_of(patch).layers, faults=patch.faults)

    def fixed_faults(self, patch: Patch) -> list[FaultChecked]:
        """Return the findings' checks that stop showing their fault with the patch."""
        ran = self.trials.get(self.fault_trial_of(patch))
        return [each for each in ran.faults if each.is_fixed] if ran else []

    def start(self, trial: Trial) -> TrialStarted:
        """Return the event that starts a trial, against the files that its last patch began on."""
        under = self.by_id[trial.layers[-1].patch].lead.layers
        return TrialStarted(trial=trial, under=len(under) * (trial.layers[: len(under)] == under))

    def needs_proof(self, lead: TaskSpec) -> bool:
        """Whether some check must fail without a task's patch and pass with it."""
        step = self._started.playbook.step(lead.step)
        return step is None or step.changes_behaviour

    @property
    def must_all_pass(self) -> bool:
        """Whether the criteria are the goal, as they are when the user gave none."""
        return self._started.goal == self._started.playbook.goal

    def flags(self, patch: Patch) -> list[Finding]:
        """Return the findings behind a patch that are retracted, or build on a retracted one."""
        findings, proofs = self._board.findings, (each.finding for each in self.fixed_faults(patch))
        return [
            finding
            for finding in map(findings.__getitem__, dict.fromkeys([*patch.rests_on, *proofs]))
            if any(findings[each].retraction for each in (finding.id, *finding.doubted_because_of))
        ]

    def as_json(self, patch: Patch) -> dict[str, Any]:
        collected, ran = patch.collected, self.trials.get(self.trial_of(patch))
        changes = collected.files if collected and collected.tree == patch.tree else ()
        return {
            "id": patch.id,
            "bee": patch.bee,
            "task": patch.lead.focus,
            "files": [file.path for file in changes],
            "changes": [file.model_dump() for file in changes],
            "advice": patch.advised.advice if patch.advised else None,
            "verdict": patch.verdict,
            "phase": patch.phase,
            "reason": patch.reason,
            "evidence": patch.judged.evidence if patch.judged else None,
            "checks": [check.model_dump() for check in ran.checks] if ran else [],
            "faults": [each.model_dump() for each in self.fixed_faults(patch)],
            "left_out": collected.left_out if collected else [],
            "weakens": list(collected.weakens) if collected else [],
            "needs": patch.needs,
            "rests_on": list(patch.rests_on),
            "flagged": [finding.id for finding in self.flags(patch)],
            "applied": patch.applied == patch.tree,
        }

    def apply(self, event: Event) -> None:
        match data := event.data:
            case ToolReturned() | TurnStarted() | BeeFinished() | BeeWoken():
                if patch := self.by_bee.get(event.actor):
                    self._follow_worker(patch, data)
            case PatchEvent():
                self._follow_gate(self.by_id[data.patch], data)
            case BeeSpawned() if self._started.playbook.roles[data.role].makes_patches:
                start = data.lead.tree or self._started.base
                patch = Patch(f"P{len(self.by_id) + 1}", data.bee, data.lead, start, start)
                self.by_id[patch.id] = self.by_bee[patch.bee] = patch
            case TrialStarted():
                self.under_way[event.actor] = data
            case TrialRan():
                self.trials[self.under_way.pop(event.actor).trial] = data
            case PatchesJoined():
                for patch in map(self.by_id.__getitem__, data.patches):
                    patch.joined, patch.is_newly_joined = data, True
            case EpochOpened():
                self._reopen(data)

    def _follow_worker(self, patch: Patch, data: Payload) -> None:
        match data:
            case TurnStarted():
                # A resume puts a stopped or failed worker back to work without waking it.
                patch.stage, patch.judged = "pending", None
            case ToolReturned(change=change) if change:
                _set_tree(patch, change.tree)
            case BeeFinished():
                patch.stage, patch.is_collected, patch.has_worked_since = "running", False, True
                # What a worker was told may have shaped its change, whether it says so or not.
                held = (
                    (each.id, each.holders.get(patch.bee)) for each in self._board.findings.values()
                )
                believed = [id for id, status in held if status and status != "retracted"]
                patch.rests_on = tuple(dict.fromkeys([*believed, *data.rests_on]))
                patch.faults = self._fault_checks(patch.rests_on)
            case BeeWoken():
                patch.stage, patch.judged = "pending", None
                patch.tries += not data.findings

    def _fault_checks(self, first: Sequence[str]) -> tuple[FaultCheck, ...]:
        """Return the checks of the active findings, with those in `first` before the others.

        Triage's are left out, as they only run tests. So are those made on another commit.
        """
        found = [
            FaultCheck(finding=each.id, check=check, quotes=quotes)
            for each in sorted(self._board.findings.values(), key=lambda it: it.id not in first)
            if each.status == "active" and not each.note.cause
            if (check := each.note.check) and not check.commit
            if (quotes := tuple(quote.text for quote in each.note.evidence if not quote.path))
        ]
        return tuple(found[:MAX_FAULT_CHECKS])

    def _follow_gate(self, patch: Patch, data: PatchEvent) -> None:
        match data:
            case PatchCollected():
                earlier = patch.collected
                patch.is_unchanged = earlier is not None and earlier.tree == data.tree
                if earlier and not patch.has_worked_since:
                    # A workspace that was rebuilt no longer has what the patch left out.
                    kept = {"submodule_edits", "ignored_edits", "oversized_edits"}
                    data = data.model_copy(update=earlier.model_dump(include=kept))
                patch.has_worked_since = False
                patch.collected, patch.is_collected = data, True
                _set_tree(patch, data.tree)
            case PatchAdvised():
                patch.advised = data
            case PatchJudged():
                patch.stage, patch.judged = data.phase, data
                patch.joined = None if data.parts_company else patch.joined
            case PatchReopened():
                patch.retries += not patch.is_newly_joined
                patch.outages += not patch.is_newly_joined
                patch.stage, patch.judged, patch.is_newly_joined = "running", None, False
            case PatchAnswered():
                patch.answer = data
            case PatchApplied():
                patch.applied = data.tree

    def _reopen(self, epoch: EpochOpened) -> None:
        """At a new epoch, send patches back to the gate if their outcome may now differ.

        Those are the ones that a failing judge or workspace left undecided, and all judged ones if
        the test command has changed.
        """
        has_new_command = self._test_command != epoch.terms.test_command
        self._test_command = epoch.terms.test_command
        self.trials = {trial: ran for trial, ran in self.trials.items() if not ran.error}
        for patch in self.by_id.values():
            patch.outages = 0
            is_judged = patch.stage not in ("pending", "running")
            if patch.stage in ("blocked", "retry_wait") or (is_judged and has_new_command):
                patch.stage, patch.judged, patch.is_collected = "running", None, False
                patch.retries += 1
            if has_new_command:
                patch.joined, patch.is_newly_joined = None, False


def _set_tree(patch: Patch, tree: str) -> None:
    """Set a patch's tree. If it differs, drop the advice and the join that were about the old."""
    if tree != patch.tree:
        patch.tree, patch.advised, patch.joined, patch.is_newly_joined = tree, None, None, False


def listed_names(tests: Sequence[str]) -> str:
    """Name the first few of some tests or files, and count the others."""
    named = ", ".join(each if each == WHOLE_COMMAND else f"`{each}`" for each in tests[:3])
    return f"{named} and {len(tests) - 3} more" if len(tests) > 3 else named

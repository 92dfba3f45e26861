"""Events of workers' patches and of the evidence gate."""

from typing import Literal

from store.events.event import Payload, Value, Wording
from store.events.finding import FindingCheck
from store.events.playbook import PatchLayer

GateVerdict = Literal["pass", "fail", "needs_human"]
Phase = Literal["pending", "running", "retry_wait", "blocked", "awaiting_human", "completed"]


class Ties(Value):
    """How closely one file of a patch is related to the patch's other files."""

    imports: int = 0
    """How many of them it imports or is imported by."""
    commits: int = 0
    """How many recent commits changed it."""
    shared_commits: int = 0
    """The most of those commits that changed one of them too."""
    likeness: float = 0
    """From 0 to 1, how similar the names in its changed lines are to those of the closest one."""
    new_names: int = 0
    """The most names that the patch adds or removes both in this file and in one of them."""


class FileChange(Value):
    """One file of a patch, with its counts of added and removed lines."""

    path: str
    kind: str = "modified"
    added: int = 0
    removed: int = 0
    old_path: str | None = None
    binary: bool = False
    ties: Ties | None = None


WHOLE_COMMAND = "the test command"
"""Stands for a test when a command fails without naming any, or cannot start."""


class Comparison(Value):
    """How a command and its tests did without the patches, beside how they do with them."""

    exit_code: int | None
    """How the command ended without the patches."""
    output: str = ""
    has_new_tests: bool = False
    """That run was of the old code with the patches' tests."""
    fixed: tuple[str, ...] = ()
    """Tests that fail on the old code and pass on the new, in every run. They may be new tests."""
    broken: tuple[str, ...] = ()
    """Tests that fail now, and did not before."""
    failing: tuple[str, ...] = ()
    """Tests that fail with and without the patches."""
    unloaded: tuple[str, ...] = ()
    """Those of `failing` that could not even run before, so that nothing is known of them."""
    flaky: tuple[str, ...] = ()
    """Tests that both passed and failed on the same code."""
    made_flaky: tuple[str, ...] = ()
    """Those of `flaky` that failed more than once with the patches, and never without."""
    dropped: tuple[str, ...] = ()
    """Tests that ran before, and no longer do."""
    may_stop_early: bool = False
    """The command still fails, and may have stopped there before its other tests or steps."""


class GateCheck(Value):
    """The result of one command that the gate ran."""

    command: str
    exit_code: int | None
    """None when the command ran out of time."""
    output: str = ""
    before: Comparison | None = None
    lacks: tuple[str, ...] = ()
    """The user's variables and paths for lack of which tests may fail or be skipped."""

    @property
    def is_met(self) -> bool:
        """Whether the command passes, apart from flaky tests and those that failed before."""
        if not self.before:
            return self.exit_code == 0
        return not self.before.broken and WHOLE_COMMAND not in self.before.failing


class FaultCheck(Value):
    """A reproduced finding's check, and the quotes by which its output shows the fault."""

    finding: str
    check: FindingCheck
    quotes: tuple[str, ...]


class FaultChecked(Value):
    """What a finding's check printed without and with the patches."""

    finding: str
    command: str
    before: str
    after: str
    is_fixed: bool
    """It showed the fault in every run without them, and ran cleanly in every run with them."""


class PatchEvent(Payload):
    patch: str


class PatchCollected(PatchEvent):
    """A worker's changes became a patch.

    The event describes them. The patch itself stays in git.
    """

    type = "patch.collected"

    tree: str
    files: tuple[FileChange, ...] = ()
    diff: str = ""
    """Masked, and cut to a limit."""
    weakens: tuple[str, ...] = ()
    """The ways in which the patch weakens the tests that check it."""
    submodule_edits: tuple[str, ...] = ()
    """The files that the worker changed in submodules, which a patch cannot hold."""
    ignored_edits: tuple[str, ...] = ()
    """The ignored files and folders that it made or changed, which a patch does not hold."""
    oversized_edits: tuple[str, ...] = ()
    """The untracked files that it changed and that are too large to store."""
    error: str | None = None

    @property
    def left_out(self) -> list[str]:
        return [*self.submodule_edits, *self.oversized_edits, *self.ignored_edits]


class PatchAdvised(PatchEvent):
    """A patch was checked for unrelated files."""

    type = "patch.advised"

    advice: Wording[str | None] = None


class PatchJudged(PatchEvent):
    """The gate gave its verdict on a patch."""

    type = "patch.judged"

    verdict: GateVerdict | None
    phase: Phase
    reason: Wording[str]
    evidence: str = ""
    """A hash of everything that the verdict is based on."""
    parts_company: bool = False
    """It no longer passes with the patches that it was joined with, and may be joined again."""


class PatchReopened(PatchEvent):
    """A patch went back to the gate.

    This follows an outage, or the patch passing together with others.
    """

    type = "patch.reopened"


class PatchAnswered(PatchEvent):
    """You approved or denied a patch.

    The answer is void once the patch's evidence differs from `evidence`.
    """

    type = "patch.answered"

    approved: bool
    evidence: str
    reason: str = ""


class PatchApplied(PatchEvent):
    """You applied a patch."""

    type = "patch.applied"

    tree: str


class Trial(Value):
    """Patches to apply in order in a clean workspace, and the commands that check them there."""

    layers: tuple[PatchLayer, ...]
    commands: tuple[str, ...] = ()
    faults: tuple[FaultCheck, ...] = ()


class TrialStarted(Payload):
    """The gate began testing patches."""

    type = "trial.started"

    trial: Trial
    under: int = 0
    """How many of its first layers the patches under test were made on."""


class TrialRan(Payload):
    """The gate finished testing patches."""

    type = "trial.ran"

    trial: Trial
    tree: str | None = None
    conflicts: tuple[str, ...] = ()
    checks: tuple[GateCheck, ...] = ()
    faults: tuple[FaultChecked, ...] = ()
    error: str | None = None

    @property
    def lacks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(need for check in self.checks for need in check.lacks))

    @property
    def failures(self) -> list[GateCheck]:
        return [check for check in self.checks if not check.is_met]

    @property
    def fixed(self) -> frozenset[tuple[str, str]]:
        """Each command and test that fails without the patches and passes with them."""
        return self._tests("fixed")

    @property
    def failing(self) -> frozenset[tuple[str, str]]:
        """Each command and test that fails with and without the patches."""
        return self._tests("failing")

    def _tests(self, kind: Literal["fixed", "failing"]) -> frozenset[tuple[str, str]]:
        compared = [(each.command, each.before) for each in self.checks if each.before]
        return frozenset((command, test) for command, it in compared for test in getattr(it, kind))

    @property
    def passed(self) -> bool:
        return self.tree is not None and not self.error and not self.failures


class PatchesJoined(Payload):
    """Patches that fail alone passed together.

    Each of them is needed for the pass.
    """

    type = "patches.joined"

    patches: tuple[str, ...]
    trial: Trial

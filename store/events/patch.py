"""Events of workers' patches and of the evidence gate."""

from typing import Literal

from store.events.event import Payload, Value, Wording
from store.events.playbook import PatchLayer

GateVerdict = Literal["pass", "fail", "needs_human"]
Phase = Literal["pending", "running", "retry_wait", "blocked", "awaiting_human", "completed"]


class Ties(Value):
    """What the repository says of one file of a patch, beside the patch's other files."""

    imports: int = 0
    """How many of them it imports or is imported by."""
    commits: int = 0
    """How many recent commits changed it."""
    shared_commits: int = 0
    """The most of those commits that changed one of them too."""
    likeness: float = 0
    """From 0 to 1, how alike the names in its changed lines are to those of the closest."""
    new_names: int = 0
    """The most names that the patch adds or removes both in it and in one of them."""


class FileChange(Value):
    path: str
    kind: str = "modified"
    added: int = 0
    removed: int = 0
    old_path: str | None = None
    binary: bool = False
    ties: Ties | None = None


class Check(Value):
    command: str
    exit_code: int | None
    """None when the command ran out of time."""
    output: str = ""


class PatchEvent(Payload):
    patch: str


class PatchCollected(PatchEvent):
    """What git says that a worker changed. The patch itself stays in git."""

    type = "patch.collected"

    tree: str
    files: tuple[FileChange, ...] = ()
    diff: str = ""
    """Masked, and cut to a limit."""
    weakens: tuple[str, ...] = ()
    """The ways in which it weakens the tests that judge it."""
    error: str | None = None


class PatchAdvised(PatchEvent):
    type = "patch.advised"

    advice: Wording[str | None] = None


class PatchJudged(PatchEvent):
    type = "patch.judged"

    verdict: GateVerdict | None
    phase: Phase
    reason: Wording[str]
    evidence: str = ""
    """The hash of all that the verdict rests on."""
    parts_company: bool = False
    """It no longer passes with the patches that it was joined with, and may be joined anew."""


class PatchReopened(PatchEvent):
    """The gate looks again: after an outage, or because the patch passes with its partners."""

    type = "patch.reopened"


class PatchAnswered(PatchEvent):
    """A person's word on a patch. It is void once the evidence is no longer that which it names."""

    type = "patch.answered"

    approved: bool
    evidence: str
    reason: str = ""


class PatchApplied(PatchEvent):
    type = "patch.applied"

    tree: str


class Trial(Value):
    """Patches laid over each other in a clean workspace, and the commands that judge them there."""

    layers: tuple[PatchLayer, ...]
    commands: tuple[str, ...] = ()


class TrialStarted(Payload):
    type = "trial.started"

    trial: Trial


class TrialRan(Payload):
    type = "trial.ran"

    trial: Trial
    tree: str | None = None
    conflicts: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    error: str | None = None

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.exit_code != 0]

    @property
    def passed(self) -> bool:
        return self.tree is not None and not self.error and not self.failures


class PatchesJoined(Payload):
    """Patches that each fail alone pass together, and each of them is needed for that."""

    type = "patches.joined"

    patches: tuple[str, ...]
    trial: Trial

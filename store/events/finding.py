"""Events of findings on the board, and the evidence that they carry."""

from typing import Literal

from store.events.bee import MessageEvent
from store.events.event import Payload, Value, Wording

Status = Literal["active", "disputed", "doubted", "retracted"]
Grade = Literal["claimed", "quoted", "reproduced"]
Severity = Literal["must-fix", "should-fix", "nit"]
Relation = Literal["supports", "contradicts", "supersedes"]

CauseKind = Literal[
    "commit", "uncommitted", "never_passed", "pollution", "needs_earlier_test", "flaky", "variable",
    "clock", "dependency", "interpreter", "service", "missing_file", "unknown",
]  # fmt: skip

GRADES: tuple[Grade, ...] = ("claimed", "quoted", "reproduced")


class Quote(Value):
    """A piece of a finding's evidence, and where hive found it."""

    text: str
    source: int | None = None
    """The `tool.returned` or `check.ran` event that holds the quote. None if there is none."""
    path: str | None = None
    """The repository's file that the quote came from, when the tool says so."""
    code: str | None = None
    """The quoted part of that file, without the tool's line numbers."""
    search: str | None = None
    """The search, when the evidence is that it found nothing."""


class FindingCheck(Value):
    """A command whose output demonstrates a finding, and the files to run it on."""

    command: str
    commit: str | None = None
    """The commit to run it on. None means the session's own files."""
    edits: tuple[str, str] | None = None
    """The git trees before and after the changes that it needs on top of those files."""
    timeout: float | None = None
    network: bool = False


class Cause(Value):
    """Why some tests fail, as triage found."""

    kind: CauseKind
    tests: tuple[str, ...]
    error: str
    commit: str | None = None
    confirmed: bool = False
    """Changing this one thing made the tests pass, and changing it back gave the same error."""
    section: str = ""
    """Its part of the report, as Markdown that starts with its title."""


class CheckRan(Payload):
    """hive ran a finding's check.

    It ran in a clean workspace. Any number of findings can quote the output.
    """

    type = "check.ran"

    check: FindingCheck
    output: str = ""
    commit: str | None = None
    """The hash that `check.commit` resolved to."""
    error: str | None = None
    """Why the command could not be run."""


def grade_of(check: FindingCheck | None, *, verified: bool) -> Grade:
    """Grade evidence by the check whose output held its quotes, or by whether they were found."""
    return "reproduced" if check else "quoted" if verified else "claimed"


class FindingEvent(Payload):
    finding: str


class FindingProposed(FindingEvent):
    """A finding was written and graded."""

    type = "finding.proposed"

    bee: str
    text: str
    verified: bool = False
    """Every quote was found."""
    evidence: tuple[Quote, ...] = ()
    check: FindingCheck | None = None
    """The check whose output held the quotes."""
    guess: bool = False
    builds_on: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    """The findings that the bee says this one proves wrong. The grades decide whether it does."""
    severity: Severity | None = None
    remark: bool = False
    """It was taken from the bee's text between tool calls, and not from the `note` tool."""
    origins: tuple[str, ...] = ()
    """For a reused finding: the chain of originals, as `SESSION:F1`. The last has the evidence."""
    cause: Cause | None = None

    @property
    def grade(self) -> Grade:
        return grade_of(self.check, verified=self.verified)

    @property
    def weight(self) -> int:
        """The strength of the evidence, for comparing findings. A guess has 0, even if quoted."""
        return 0 if self.guess else GRADES.index(self.grade)

    @property
    def label(self) -> str:
        """The grade, as people and models are shown it."""
        return f"a guess, {self.grade}" if self.guess else self.grade

    def strengthened(self, by: "FindingStrengthened") -> "FindingProposed":
        """Return the finding with the new evidence and `builds_on` of `by`."""
        update: dict[str, object] = {} if by.builds_on is None else {"builds_on": by.builds_on}
        if by.evidence:
            update |= {"verified": True, "evidence": by.evidence, "check": by.check}
            update |= {"guess": by.guess}
        if by.cause:
            update |= {"cause": by.cause, "text": by.text, "guess": by.guess}
        return self.model_copy(update=update)


class FindingStrengthened(FindingEvent):
    """A finding gained better support.

    It gets better evidence, or builds on other findings, and keeps its id.
    """

    type = "finding.strengthened"

    by: str
    evidence: tuple[Quote, ...] = ()
    """If not empty, the finding's `evidence`, `check` and `guess` are replaced by these."""
    check: FindingCheck | None = None
    guess: bool = False
    builds_on: tuple[str, ...] | None = None
    confirmed_by: str | None = None
    """The finding that brought the evidence. If that one is retracted, this no longer counts."""
    cause: Cause | None = None
    """If set, triage has tested its guess, and this and `text` replace the finding's own."""
    text: str = ""


class FindingChecked(FindingEvent):
    """`hive check` reran a finding's check.

    It ran on the user's current files.
    """

    type = "finding.checked"

    holds: bool
    base: str = ""
    """The commit that held those files."""
    output: str = ""


class FindingPublished(FindingEvent):
    """A finding was put on the board."""

    type = "finding.published"


class FindingWithheld(FindingEvent):
    """A finding was kept off the board."""

    type = "finding.withheld"


class FindingCompared(FindingEvent):
    """Similar earlier findings were selected for comparison."""

    type = "finding.compared"

    nearest: tuple[str, ...] = ()


class FindingRanked(FindingEvent):
    """A review's finding was given a priority."""

    type = "finding.ranked"

    priority: Literal["P0", "P1", "P2", "P3"]


class FindingRelated(FindingEvent):
    """A finding supports, contradicts or supersedes another."""

    type = "finding.related"

    other: str
    relation: Relation
    by: str = ""
    """The bee that stated the relation, which therefore needs no correction."""


class FindingOffered(FindingEvent):
    """A finding entered bees' inboxes.

    The board manager divides the working bees into `to` and `passed_over`.
    """

    type = "finding.offered"

    to: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()


class FindingDelivered(FindingEvent, MessageEvent):
    """A bee received a finding."""

    type = "finding.delivered"

    to: str
    status: Status = "active"


class FindingRead(FindingEvent):
    """An agent read a finding with `board`.

    It now holds the finding, and so gets its corrections.
    """

    type = "finding.read"

    by: str


class FindingRetracted(FindingEvent):
    """A finding was retracted."""

    type = "finding.retracted"

    reason: Wording[str]
    superseded_by: str | None = None
    by_author: bool = False
    by: str = ""
    """The actor that retracted it. Empty for the user."""
    origin: str | None = None
    """For a reused finding: the original whose retraction caused this one."""


class FindingRestored(FindingEvent):
    """A retraction was undone."""

    type = "finding.restored"

    by: str = ""
    """The bee that contested the retraction. Empty for the user."""


class FindingRechecked(FindingEvent):
    """A finding's quoted code changed, or changed back."""

    type = "finding.rechecked"

    changed: tuple[str, ...] = ()
    """The files of the user's checkout in which it now differs."""


class CorrectionDelivered(FindingEvent, MessageEvent):
    """An agent was told a finding's new status."""

    type = "correction.delivered"

    to: str
    status: Status
    shows: tuple[str, ...] = ()
    """Other findings that the correction quotes. Its receiver now holds them too."""

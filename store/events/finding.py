"""Events of the board."""

from typing import Literal

from store.events.bee import MessageEvent
from store.events.event import Payload, Value, Wording

Status = Literal["active", "disputed", "doubted", "retracted"]
Grade = Literal["claimed", "quoted", "reproduced"]
Severity = Literal["must-fix", "should-fix", "nit"]
Relation = Literal["supports", "contradicts", "supersedes"]

GRADES: tuple[Grade, ...] = ("claimed", "quoted", "reproduced")


class Quote(Value):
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
    """A command whose output shows a finding, and the files that it needs."""

    command: str
    commit: str | None = None
    """The commit to run it on, if not the files that the session is about."""
    edits: tuple[str, str] | None = None
    """The git trees before and after the changes that it needs on top of those files."""
    timeout: float | None = None


class CheckRan(Payload):
    """hive ran a check in a clean workspace. Any number of findings can quote the output."""

    type = "check.ran"

    check: FindingCheck
    output: str = ""
    commit: str | None = None
    """The hash that `check.commit` stood for."""
    error: str | None = None
    """Why the command could not be run."""


class FindingEvent(Payload):
    finding: str


class FindingProposed(FindingEvent):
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
    """What the bee says that it proves wrong. The grades decide whether it does."""
    severity: Severity | None = None
    remark: bool = False
    """Said in passing between tool calls, and picked up by a judge."""
    origins: tuple[str, ...] = ()
    """For a copy: what it was copied from, as `SESSION:F1`. The last holds its evidence."""

    @property
    def grade(self) -> Grade:
        return "reproduced" if self.check else "quoted" if self.verified else "claimed"

    @property
    def weight(self) -> int:
        """Ranks findings against each other. A guess weighs nothing, whatever it quotes."""
        return 0 if self.guess else GRADES.index(self.grade)

    @property
    def label(self) -> str:
        """The grade, as people and models are shown it."""
        return f"a guess, {self.grade}" if self.guess else self.grade

    def strengthened(self, by: "FindingStrengthened") -> "FindingProposed":
        update: dict[str, object] = {} if by.builds_on is None else {"builds_on": by.builds_on}
        if by.evidence:
            update |= {"verified": True, "evidence": by.evidence, "check": by.check}
            update |= {"guess": by.guess}
        return self.model_copy(update=update)


class FindingStrengthened(FindingEvent):
    """The same claim gets better evidence or new ground, and keeps its id."""

    type = "finding.strengthened"

    by: str
    evidence: tuple[Quote, ...] = ()
    """If there is any, it replaces the finding's evidence, check and mark as a guess."""
    check: FindingCheck | None = None
    guess: bool = False
    builds_on: tuple[str, ...] | None = None
    confirmed_by: str | None = None
    """The finding that brought the evidence. If that one is retracted, this no longer counts."""


class FindingChecked(FindingEvent):
    """`hive check` ran a finding's check again, on the user's files."""

    type = "finding.checked"

    holds: bool
    base: str = ""
    """The commit that held those files."""
    output: str = ""


class FindingPublished(FindingEvent):
    type = "finding.published"


class FindingWithheld(FindingEvent):
    type = "finding.withheld"


class FindingCompared(FindingEvent):
    """The earlier findings that a new one is to be related to."""

    type = "finding.compared"

    nearest: tuple[str, ...] = ()


class FindingRanked(FindingEvent):
    type = "finding.ranked"

    priority: Literal["P0", "P1", "P2", "P3"]


class FindingRelated(FindingEvent):
    type = "finding.related"

    other: str
    relation: Relation
    by: str = ""
    """The bee that stated it, and so needs no correction."""


class FindingOffered(FindingEvent):
    """The keeper's choice, among the bees at work, of those whose inbox a finding enters."""

    type = "finding.offered"

    to: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()


class FindingDelivered(FindingEvent, MessageEvent):
    type = "finding.delivered"

    to: str
    status: Status = "active"


class FindingRead(FindingEvent):
    """An actor read a finding with the `board` tool, and holds it from now on."""

    type = "finding.read"

    by: str


class FindingRetracted(FindingEvent):
    type = "finding.retracted"

    reason: Wording[str]
    superseded_by: str | None = None
    by_author: bool = False
    by: str = ""
    """The actor of the swarm that did it. Empty for the user."""
    origin: str | None = None
    """The original whose retraction this one follows."""


class FindingRestored(FindingEvent):
    type = "finding.restored"

    by: str = ""
    """The bee that contested the retraction. Empty for the user."""


class FindingRechecked(FindingEvent):
    """The code that a finding quotes has changed in the user's checkout, or changed back."""

    type = "finding.rechecked"

    changed: tuple[str, ...] = ()


class CorrectionDelivered(FindingEvent, MessageEvent):
    type = "correction.delivered"

    to: str
    status: Status
    shows: tuple[str, ...] = ()
    """Other findings whose words the correction holds. Its receiver now holds them too."""

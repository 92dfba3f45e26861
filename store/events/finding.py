"""Events of the board."""

from typing import Literal

from store.events.bee import Told
from store.events.event import Payload, Value

Status = Literal["active", "disputed", "doubted", "retracted"]
Severity = Literal["must-fix", "should-fix", "nit"]
Relation = Literal["supports", "contradicts", "supersedes"]


class Quote(Value):
    text: str
    source: int | None = None
    """The `tool.returned` event that holds the quote. None when no result verifies it."""
    path: str | None = None
    """The repository's file that the quote came from, when the tool says so."""
    code: str | None = None
    """The quoted part of that file, without the tool's line numbers."""


class FindingEvent(Payload):
    finding: str


class FindingProposed(FindingEvent):
    type = "finding.proposed"

    bee: str
    text: str
    verified: bool = False
    evidence: tuple[Quote, ...] = ()
    builds_on: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    """What the bee says that it replaces. The keeper decides whether it does."""
    severity: Severity | None = None
    remark: bool = False
    """Said in passing between tool calls, and picked up by a judge."""
    origins: tuple[str, ...] = ()
    """For a copy: what it was copied from, as `SESSION:F1`. The last holds its evidence."""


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


class FindingOffered(FindingEvent):
    """The keeper's choice, among the bees at work, of those whose inbox a finding enters."""

    type = "finding.offered"

    to: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()


class FindingDelivered(FindingEvent, Told):
    type = "finding.delivered"

    to: str
    status: Status = "active"


class FindingRetracted(FindingEvent):
    type = "finding.retracted"

    reason: str
    superseded_by: str | None = None
    by_author: bool = False
    origin: str | None = None
    """The original whose retraction this one follows."""


class FindingRestored(FindingEvent):
    type = "finding.restored"


class FindingRechecked(FindingEvent):
    """The code that a finding quotes has changed in the user's checkout, or changed back."""

    type = "finding.rechecked"

    changed: tuple[str, ...] = ()


class DisputeSettled(FindingEvent):
    type = "dispute.settled"

    between: tuple[str, str]


class CorrectionDelivered(FindingEvent, Told):
    type = "correction.delivered"

    to: str
    status: Status
    shows: tuple[str, ...] = ()
    """Other findings whose words the correction holds. Its receiver now holds them too."""

"""Events of a conflict between two findings, from the first suspicion to its settlement."""

from store.events.bee import MessageEvent
from store.events.event import Payload, Wording
from store.events.finding import FindingEvent

BOTH = "both"
UNKNOWN = "unknown"

Pair = tuple[str, str]
"""The earlier finding, then the later."""


class ConflictSuspected(FindingEvent):
    """Two findings were suspected of conflicting.

    The suspicion comes from a judge, or from a bee with no evidence. Alone, it changes no status.
    """

    type = "conflict.suspected"

    other: str


class ConflictsAsked(Payload):
    """A model was asked about suspected conflicts."""

    type = "conflicts.asked"

    pairs: tuple[Pair, ...]
    text: Wording[str]


class ConflictsAnswered(Payload):
    """The model confirmed or rejected those conflicts."""

    type = "conflicts.answered"

    confirmed: tuple[Pair, ...] = ()


class DisputeEvent(FindingEvent):
    """Base of the events of a dispute between two findings."""

    between: Pair


class DisputeDelivered(DisputeEvent, MessageEvent):
    """An author was asked to answer a dispute.

    It is shown the other side and asked which holds. `finding` is its own.
    """

    type = "dispute.delivered"

    to: str


class DisputeAnswered(DisputeEvent):
    """A bee said which disputed finding holds."""

    type = "dispute.answered"

    by: str
    holds: str
    """One of the two findings, `both` or `unknown`."""
    reason: str = ""


class DisputeSettled(DisputeEvent):
    """A dispute was settled.

    `finding` is the side that holds, or the later one if both do. In the stores of release 0.1.0 it
    is a third finding, whose retraction opens the dispute again.
    """

    type = "dispute.settled"

    holds: str = ""
    reason: Wording[str] = ""
    by: str = ""

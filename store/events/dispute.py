"""Events of a conflict between two findings, from the first suspicion to its settlement."""

from store.events.bee import MessageEvent
from store.events.event import Payload, Wording
from store.events.finding import FindingEvent

BOTH = "both"
UNKNOWN = "unknown"

Pair = tuple[str, str]
"""The earlier finding, then the later."""


class ConflictSuspected(FindingEvent):
    """A judge or a bee without evidence sees a conflict. That alone changes nothing."""

    type = "conflict.suspected"

    other: str


class ConflictsAsked(Payload):
    """A batch of suspicions goes to the run's own model."""

    type = "conflicts.asked"

    pairs: tuple[Pair, ...]
    text: Wording[str]


class ConflictsAnswered(Payload):
    type = "conflicts.answered"

    confirmed: tuple[Pair, ...] = ()


class DisputeEvent(FindingEvent):
    between: Pair


class DisputeDelivered(DisputeEvent, MessageEvent):
    """An author is shown the other side, and asked which holds. `finding` is its own."""

    type = "dispute.delivered"

    to: str


class DisputeAnswered(DisputeEvent):
    type = "dispute.answered"

    by: str
    holds: str
    """One of the two findings, `both` or `unknown`."""
    reason: str = ""


class DisputeSettled(DisputeEvent):
    """`finding` is the side that holds, or the later one if both do.

    In the stores of release 0.1.0 it is a third finding, whose retraction opens the dispute again.
    """

    type = "dispute.settled"

    holds: str = ""
    reason: Wording[str] = ""
    by: str = ""

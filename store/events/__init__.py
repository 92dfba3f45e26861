"""The stored vocabulary: every type of event, and the values inside them."""

from collections.abc import Iterator

from store.events.bee import (
    BeeEnding,
    BeeFinished,
    BeeSpawned,
    BeeWoken,
    Briefed,
    Change,
    FailureKind,
    NoticeDelivered,
    Outcome,
    Thinking,
    Told,
    ToolCall,
    ToolCalled,
    ToolReturned,
    ToolSchema,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
    Usage,
)
from store.events.event import KEEPER, QUEEN, USER, Event, Payload, Value
from store.events.finding import (
    CorrectionDelivered,
    DisputeSettled,
    FindingCompared,
    FindingDelivered,
    FindingEvent,
    FindingOffered,
    FindingProposed,
    FindingPublished,
    FindingRechecked,
    FindingRelated,
    FindingRestored,
    FindingRetracted,
    FindingWithheld,
    Quote,
    Relation,
    Status,
)
from store.events.playbook import FanOut, Lead, Playbook, Role, Step
from store.events.session import (
    Ending,
    EpochOpened,
    InstructionGiven,
    Limits,
    Price,
    SessionFinished,
    SessionForked,
    SessionResumed,
    SessionStarted,
    Terms,
    Tier,
)
from store.events.swarm import (
    Purpose,
    QueenAsked,
    QueenBriefed,
    ReportWritten,
    SettlerCalled,
    StepStarted,
    SwarmContinued,
    SwarmDismissed,
)
from store.events.verdict import VerdictLabelled, VerdictRecorded

__all__ = [
    "KEEPER", "QUEEN", "TYPES", "USER", "BeeEnding", "BeeFinished", "BeeSpawned", "BeeWoken",
    "Briefed", "Change", "CorrectionDelivered", "DisputeSettled", "Ending", "EpochOpened",
    "Event", "FailureKind", "FanOut", "FindingCompared", "FindingDelivered", "FindingEvent",
    "FindingOffered", "FindingProposed", "FindingPublished", "FindingRechecked",
    "FindingRelated", "FindingRestored", "FindingRetracted", "FindingWithheld",
    "InstructionGiven", "Lead", "Limits", "NoticeDelivered", "Outcome", "Payload", "Playbook",
    "Price", "Purpose", "QueenAsked", "QueenBriefed", "Quote", "Relation", "ReportWritten",
    "Role", "SessionFinished", "SessionForked", "SessionResumed", "SessionStarted",
    "SettlerCalled", "Status", "Step", "StepStarted", "SwarmContinued", "SwarmDismissed",
    "Terms", "Thinking", "Tier", "Told", "ToolCall", "ToolCalled", "ToolReturned", "ToolSchema",
    "TurnCompleted", "TurnFailed", "TurnStarted", "Usage", "Value", "VerdictLabelled",
    "VerdictRecorded",
]  # fmt: skip


def _descendants(kind: type[Payload]) -> Iterator[type[Payload]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


TYPES = {kind.type: kind for kind in _descendants(Payload) if "type" in vars(kind)}

"""The stored vocabulary: every type of event, and the values inside them."""

from collections.abc import Iterator

from store.events.approval import ApprovalAnswered, ApprovalClosed, ApprovalEvent, ApprovalRequested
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
    FindingRanked,
    FindingRechecked,
    FindingRelated,
    FindingRestored,
    FindingRetracted,
    FindingWithheld,
    Quote,
    Relation,
    Severity,
    Status,
)
from store.events.patch import (
    Check,
    FileChange,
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
from store.events.playbook import Criterion, FanOut, Footing, Layer, Lead, Playbook, Role, Step
from store.events.session import (
    Ending,
    EpochOpened,
    InstructionGiven,
    Limits,
    Permissions,
    Price,
    SessionFinished,
    SessionForked,
    SessionResumed,
    SessionStarted,
    Terms,
    Tier,
)
from store.events.swarm import (
    BeeRequested,
    Purpose,
    QueenAsked,
    QueenBriefed,
    ReportWritten,
    StepStarted,
    SwarmContinued,
    SwarmDismissed,
)
from store.events.verdict import VerdictLabelled, VerdictRecorded

__all__ = [
    "KEEPER", "QUEEN", "TYPES", "USER", "ApprovalAnswered", "ApprovalClosed", "ApprovalEvent",
    "ApprovalRequested", "BeeEnding", "BeeFinished", "BeeRequested", "BeeSpawned", "BeeWoken",
    "Briefed", "Change", "Check", "CorrectionDelivered", "Criterion", "DisputeSettled",
    "Ending", "EpochOpened", "Event", "FailureKind", "FanOut", "FileChange", "FindingCompared",
    "FindingDelivered", "FindingEvent", "FindingOffered", "FindingProposed", "FindingPublished",
    "FindingRanked", "FindingRechecked", "FindingRelated", "FindingRestored",
    "FindingRetracted", "FindingWithheld", "Footing", "GateVerdict", "InstructionGiven",
    "Layer", "Lead", "Limits", "NoticeDelivered", "Outcome", "PatchAdvised", "PatchAnswered",
    "PatchApplied", "PatchCollected", "PatchEvent", "PatchJudged", "PatchReopened",
    "PatchesJoined", "Payload", "Permissions", "Phase", "Playbook", "Price", "Purpose",
    "QueenAsked", "QueenBriefed", "Quote", "Relation", "ReportWritten", "Role",
    "SessionFinished", "SessionForked", "SessionResumed", "SessionStarted", "Severity",
    "Status", "Step", "StepStarted", "SwarmContinued", "SwarmDismissed", "Terms", "Thinking",
    "Tier", "Told", "ToolCall", "ToolCalled", "ToolReturned", "ToolSchema", "Trial", "TrialRan",
    "TrialStarted", "TurnCompleted", "TurnFailed", "TurnStarted", "Usage", "Value",
    "VerdictLabelled", "VerdictRecorded",
]  # fmt: skip


def _descendants(kind: type[Payload]) -> Iterator[type[Payload]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


TYPES = {kind.type: kind for kind in _descendants(Payload) if "type" in vars(kind)}

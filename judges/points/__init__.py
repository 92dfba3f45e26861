"""The decision points, one to a file."""

from judges.point import AnyPoint
from judges.points.approval import Approval, ApprovalState
from judges.points.deliver import Deliver, DeliverState
from judges.points.evidence import Evidence, EvidenceState, Showing
from judges.points.patch import Patch, PatchFile, PatchState
from judges.points.publish import Publish, PublishState
from judges.points.relate import Relate, RelateState, Relation
from judges.points.review import Priority, ReviewState, ReviewTriage, Severity
from judges.points.risk import Risk, RiskState
from judges.points.routing import Route, Routing, RoutingState

POINTS: dict[str, type[AnyPoint]] = {
    Publish.name: Publish,
    Deliver.name: Deliver,
    Relate.name: Relate,
    Routing.name: Routing,
    Patch.name: Patch,
    Evidence.name: Evidence,
    Risk.name: Risk,
    Approval.name: Approval,
    ReviewTriage.name: ReviewTriage,
}

__all__ = [
    "POINTS",
    "Approval",
    "ApprovalState",
    "Deliver",
    "DeliverState",
    "Evidence",
    "EvidenceState",
    "Patch",
    "PatchFile",
    "PatchState",
    "Priority",
    "Publish",
    "PublishState",
    "Relate",
    "RelateState",
    "Relation",
    "ReviewState",
    "ReviewTriage",
    "Risk",
    "RiskState",
    "Route",
    "Routing",
    "RoutingState",
    "Severity",
    "Showing",
]

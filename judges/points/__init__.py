"""The decision points, one to a file."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from judges.point import AnyPoint, Point
from judges.points.approval import Approval, ApprovalState
from judges.points.deliver import Deliver, DeliverState
from judges.points.evidence import Evidence, EvidenceState, Showing
from judges.points.patch import PatchFile, PatchScope, PatchState
from judges.points.publish import Publish, PublishState
from judges.points.relate import Relate, RelateState, Relation
from judges.points.review import Priority, ReviewState, ReviewTriage, Severity
from judges.points.risk import Risk, RiskState
from judges.points.routing import Route, Routing, RoutingState


def _points_in(module: ModuleType) -> Iterator[type[AnyPoint]]:
    for each in vars(module).values():
        if isinstance(each, type) and issubclass(each, Point) and "name" in vars(each):
            yield each


_MODULES = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
POINTS = dict(sorted({kind.name: kind for each in _MODULES for kind in _points_in(each)}.items()))

__all__ = [
    "POINTS",
    "Approval",
    "ApprovalState",
    "Deliver",
    "DeliverState",
    "Evidence",
    "EvidenceState",
    "PatchFile",
    "PatchScope",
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

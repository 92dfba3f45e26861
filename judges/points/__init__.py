"""The decision points, one to a file."""

from judges.point import AnyPoint
from judges.points.deliver import Deliver, DeliverState
from judges.points.patch import Patch, PatchFile, PatchState
from judges.points.publish import Publish, PublishState
from judges.points.relate import Relate, RelateState, Relation
from judges.points.routing import Route, Routing, RoutingState

POINTS: dict[str, type[AnyPoint]] = {
    Publish.name: Publish,
    Deliver.name: Deliver,
    Relate.name: Relate,
    Routing.name: Routing,
    Patch.name: Patch,
}

__all__ = [
    "POINTS",
    "Deliver",
    "DeliverState",
    "Patch",
    "PatchFile",
    "PatchState",
    "Publish",
    "PublishState",
    "Relate",
    "RelateState",
    "Relation",
    "Route",
    "Routing",
    "RoutingState",
]

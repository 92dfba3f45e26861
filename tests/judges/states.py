"""One ordinary state for each point."""

from judges.points import (
    DeliverState,
    PatchFile,
    PatchState,
    PublishState,
    RelateState,
    RoutingState,
)

GOAL = "Find out why invoice totals are off by a cent"
NOTE = "`total()` in billing/invoice.py rounds each line before summing, which loses the cent."
STATES = {
    "hive.publish": PublishState(note=NOTE, goal=GOAL, focus="The rounding code"),
    "hive.deliver": DeliverState(note=NOTE, goal=GOAL, focus="How totals are rounded"),
    "hive.relate": RelateState(later=NOTE, earlier="The cent is lost in the tax table."),
    "swarm.routing": RoutingState(task="List every caller of total()"),
    "swarm.patch": PatchState(
        path="billing/invoice.py",
        task="Round invoice totals once, after summing",
        files=(PatchFile(path="billing/invoice.py", added=4, removed=2),),
    ),
}

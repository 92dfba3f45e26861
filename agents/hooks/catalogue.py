"""The hooks of an actor whose brain is a model, in the order in which they are called."""

from agents import capabilities, context, diagnostics, lessons, progress, web
from agents.hooks.circles import Circles
from agents.hooks.constraints import Constraints
from agents.hooks.dead_ends import DeadEnds
from agents.hooks.hook import Hook
from agents.hooks.permissions import Permissions
from agents.hooks.steering import Steering
from agents.kit import Kit
from judges.points.dead_end import DeadEnd
from store.journal import Journal


def hooks_of_a_model(journal: Journal, kit: Kit) -> list[Hook]:
    return [
        Steering(journal, kit),
        Circles(journal, kit),
        # Nobody is asked to approve what the user has already forbidden.
        Constraints(journal, kit),
        Permissions(journal, kit),
        *web.hooks(journal, kit),
        *capabilities.hooks(journal, kit),
        *diagnostics.hooks(journal, kit),
        *[DeadEnds(journal, kit)] * kit.judging.has_judge(DeadEnd),
        *progress.hooks(journal, kit),
        *lessons.hooks(journal, kit),
        # Last, since it must fit what all the others have added into the window.
        *context.hooks(journal, kit),
    ]

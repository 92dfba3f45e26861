"""What the supervision feature adds."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.features.supervision.cache_warming import keep_warm
from agents.features.supervision.dead_ends import DeadEndCheck
from agents.features.supervision.drift import DriftCheck
from agents.features.supervision.goal import GoalCheck
from agents.features.supervision.output_drift import OutputCheck
from agents.features.supervision.status import update_status
from agents.features.supervision.stopping import CompletionCheck, ContinuationCheck
from judges.points.output_drift import OutputDrift
from judges.points.turn_completion import Completion
from judges.points.turn_continue import Continuation
from judges.points.turn_drift import Drift
from judges.points.turn_rewind import DeadEnd
from store.events.event import QUEEN
from store.journal.journal import Journal
from store.projections.goal import goal_applies_to


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    """Return only the hooks that can act for this actor, so that the others cost no time."""
    session, actor, has_judge = journal.session, journal.actor, context.judges.has_judge
    # A swarm's queen only answers fixed questions. Her plan describes next steps by design, which
    # would look like stopping early.
    chooses_when_to_stop = actor != QUEEN or session.is_chatting(actor)
    wanted = {
        DeadEndCheck: has_judge(DeadEnd),
        DriftCheck: has_judge(Drift),
        OutputCheck: has_judge(OutputDrift),
        ContinuationCheck: has_judge(Continuation) and chooses_when_to_stop,
        CompletionCheck: has_judge(Completion) and session.role_of(actor).makes_patches,
        GoalCheck: goal_applies_to(session, actor),
    }
    return [kind(journal, context) for kind, is_wanted in wanted.items() if is_wanted]


FEATURE = Feature(hooks=_hooks, background={"status": update_status, "cache": keep_warm})

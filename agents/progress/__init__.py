"""Supervision: keeps the queen and every bee on course, and says how they are getting on."""

from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.progress.drift import Drifting
from agents.progress.goal import Goal
from agents.progress.narrator import narrate
from agents.progress.output import Streamed
from agents.progress.stopping import StoppedShort, Unchecked
from agents.progress.warming import keep_warm
from judges.points.completion import Completion
from judges.points.continuation import Continuation
from judges.points.drift import Drift
from judges.points.output import OutputDrift
from store.events.event import QUEEN
from store.journal import Journal
from store.projections.goal import is_held

__all__ = ["hooks", "keep_warm", "narrate"]


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    """Return only those that can act, so that a turn pays nothing for the others."""
    session, actor, has_judge = journal.session, journal.actor, kit.judging.has_judge
    # The queen of a swarm answers set questions, and a plan rightly says what comes next.
    chooses_when_to_stop = actor != QUEEN or session.is_chatting(actor)
    wanted = {
        Drifting: has_judge(Drift),
        Streamed: has_judge(OutputDrift),
        StoppedShort: has_judge(Continuation) and chooses_when_to_stop,
        Unchecked: has_judge(Completion) and session.role_of(actor).makes_patches,
        Goal: is_held(session, actor),
    }
    return [kind(journal, kit) for kind, is_wanted in wanted.items() if is_wanted]

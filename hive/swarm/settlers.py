"""Requests a settler: a bee that decides a dispute which its authors have not settled."""

from agents.builtin.disputes import awaited_authors
from hive.swarm import prompts
from store.events.swarm import BeeRequested
from store.journal.journal import PendingEvent
from store.projections.session import Session

MAX_SETTLERS = 8


def settler_needed(session: Session) -> PendingEvent | None:
    """Return the request for one settler, if a dispute needs one and the limits allow it."""
    playbook, swarm = session.started.playbook, session.swarm
    if not playbook.settler or swarm.dismissal:
        return None
    if swarm.settlers >= MAX_SETTLERS or swarm.headcount >= session.terms.max_bees:
        return None
    for dispute in session.board.open_disputes():
        if dispute.ids not in swarm.settling and not awaited_authors(session, dispute):
            spec = prompts.settler_task(playbook, dispute).model_copy(
                update=session.starting_point()
            )
            return BeeRequested(lead=spec), dispute.sides[1].status_since
    return None

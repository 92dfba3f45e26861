"""The rules for one finding to overturn another, and for who is asked when that is disputed."""

from collections.abc import Iterator, Sequence

from store.events.dispute import DisputeSettled
from store.events.event import Payload
from store.events.finding import FindingProposed, FindingRelated, FindingRetracted, Quote
from store.projections.finding import Dispute, pair_of
from store.projections.session import Session
from store.projections.swarm import Bee

MOST_WAKINGS = 3


def outweighs(one: FindingProposed, other: FindingProposed) -> bool:
    """To retract a finding takes evidence, of at least its grade."""
    return one.weight >= max(other.weight, 1) and not (
        other.weight and is_only_absence(one.evidence)
    )


def is_only_absence(evidence: Sequence[Quote]) -> bool:
    """Any search can be made to find nothing, so that alone overturns no evidence."""
    return all(quote.search for quote in evidence)


def overturning(winner: str, loser: str, by: str, why: str = "") -> Iterator[Payload]:
    if pair_of(winner, loser) == (loser, winner):
        yield FindingRelated(finding=winner, other=loser, relation="supersedes", by=by)
    reason = f"superseded by {winner}: {why}" if why else f"superseded by {winner}"
    yield FindingRetracted(finding=loser, reason=reason, superseded_by=winner, by=by)


def opening(one: str, other: str, by: str = "") -> FindingRelated:
    earlier, later = pair_of(one, other)
    return FindingRelated(finding=later, other=earlier, relation="contradicts", by=by)


def settling(dispute: Dispute, holds: str, reason: str, by: str) -> Iterator[Payload]:
    """`holds` is the side that does, or `both`."""
    winner = holds if holds in dispute.ids else dispute.ids[1]
    if holds in dispute.ids:
        [loser] = set(dispute.ids) - {holds}
        yield from overturning(holds, loser, by, reason)
    yield DisputeSettled(finding=winner, between=dispute.ids, holds=holds, reason=reason, by=by)


def awaited_authors(session: Session, dispute: Dispute) -> list[Bee]:
    """Return the authors who have yet to have their say. With none, a settler is needed."""
    bees = (session.swarm.bees.get(name) for name in dispute.authors if name not in dispute.answers)
    return [
        bee
        for bee in bees
        if bee
        and not bee.role.probe
        and (bee.finish is None or (bee.name not in dispute.asked and _can_wake(session, bee)))
    ]


def _can_wake(session: Session, bee: Bee) -> bool:
    is_wanted = bee.name not in session.steering.stopped and not session.swarm.dismissal
    return bee.status == "done" and is_wanted and bee.wakings < MOST_WAKINGS

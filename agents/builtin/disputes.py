"""The rules for when one finding overturns another, and for who answers a dispute.

A dispute goes first to the authors of its two findings, and then to a settler. A settlement is an
outcome and not a finding: the winner must be backed to the loser's grade, and an answer of
"unknown" leaves the dispute open.
"""

from collections.abc import Iterator, Sequence

from store.events.dispute import DisputeSettled
from store.events.event import Payload
from store.events.finding import FindingProposed, FindingRelated, FindingRetracted, Quote
from store.projections.finding import Dispute, pair_of
from store.projections.session import Session
from store.projections.swarm import Bee

MAX_WAKINGS = 3
"""How often a finished bee can be woken for a correction or a dispute."""


def outweighs(one: FindingProposed, other: FindingProposed) -> bool:
    """Whether `one` has evidence good enough to retract `other`: of at least the same grade.

    A wrong retraction costs more than a missed one, so a guess or a bare claim retracts nothing.
    """
    return one.weight >= max(other.weight, 1) and not (
        other.weight and only_empty_searches(one.evidence)
    )


def only_empty_searches(evidence: Sequence[Quote]) -> bool:
    """Whether all the evidence is searches that found nothing.

    Any search can be made to find nothing, so that alone does not overturn other evidence.
    """
    return all(quote.search for quote in evidence)


def overturn(winner: str, loser: str, by: str, why: str = "") -> Iterator[Payload]:
    """Yield the events that retract `loser` as superseded by `winner`."""
    if pair_of(winner, loser) == (loser, winner):
        yield FindingRelated(finding=winner, other=loser, relation="supersedes", by=by)
    reason = f"superseded by {winner}: {why}" if why else f"superseded by {winner}"
    yield FindingRetracted(finding=loser, reason=reason, superseded_by=winner, by=by)


def open_dispute(one: str, other: str, by: str = "") -> FindingRelated:
    """Return the event that opens a dispute between two findings."""
    earlier, later = pair_of(one, other)
    return FindingRelated(finding=later, other=earlier, relation="contradicts", by=by)


def settle(dispute: Dispute, holds: str, reason: str, by: str) -> Iterator[Payload]:
    """Yield the events that settle a dispute. `holds` is the winner's id, or `both`."""
    winner = holds if holds in dispute.ids else dispute.ids[1]
    if holds in dispute.ids:
        [loser] = set(dispute.ids) - {holds}
        yield from overturn(holds, loser, by, reason)
    yield DisputeSettled(finding=winner, between=dispute.ids, holds=holds, reason=reason, by=by)


def awaited_authors(session: Session, dispute: Dispute) -> list[Bee]:
    """Return the authors who can still answer a dispute. If none can, it needs a settler."""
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
    return bee.status == "done" and is_wanted and bee.wakings < MAX_WAKINGS

"""The rules for what a new finding does to earlier ones."""

from collections.abc import Iterator

from judges.points.relate import RelateState, Relation
from store.events.finding import DisputeSettled, FindingRelated, FindingRetracted
from store.journal import Draft
from store.projections.board import Board
from store.projections.finding import Finding
from store.projections.swarm import Bee


def may_supersede(later: Finding, earlier: Finding) -> bool:
    """Without verified evidence, a bee can replace only an unverified finding of its own."""
    own_guess = later.note.bee == earlier.note.bee and not earlier.note.verified
    return later.note.verified or own_guess


def question(later: Finding, earlier: Finding) -> RelateState:
    return RelateState(
        later=later.note.text,
        earlier=earlier.note.text,
        same_bee=later.note.bee == earlier.note.bee,
        may_supersede=may_supersede(later, earlier),
    )


def to_judge(finding: Finding, author: Bee) -> list[str]:
    """Return the findings whose relation to a new one no rule gives."""
    stated, sides = finding.note.supersedes, author.lead.settles or ()
    others = [each for each in finding.nearest or () if each not in (*stated, *sides)]
    names_no_loser = finding.note.verified and not set(stated) & set(sides)
    return [*others, *sides] if names_no_loser else others


def consequences(
    board: Board, finding: Finding, author: Bee, judged: dict[str, Relation]
) -> Iterator[Draft]:
    """Yield the relations, retractions and settlement that are not on the board yet."""
    stated: dict[str, Relation] = {
        each: "supersedes" if may_supersede(finding, board.findings[each]) else "contradicts"
        for each in finding.note.supersedes
    }
    relations = judged | stated
    if sides := author.lead.settles:
        relations = _as_settler(relations, sides, verified=finding.note.verified)
    for name, relation in relations.items():
        earlier = board.findings[name]
        if relation == "unrelated" or earlier.status == "retracted":
            continue
        if not board.graph.has(finding.id, relation, name):
            yield FindingRelated(finding=finding.id, other=name, relation=relation)
        if relation == "supersedes":
            reason = f"superseded by {finding.id}"
            yield FindingRetracted(finding=name, reason=reason, superseded_by=finding.id)
    if sides and finding.note.verified and not board.disputes[sides].is_settled:
        yield DisputeSettled(finding=finding.id, between=sides)


def _as_settler(
    relations: dict[str, Relation], sides: tuple[str, str], *, verified: bool
) -> dict[str, Relation]:
    """A settler opens no new dispute with a side. If it is at odds with just one, that one lost."""
    losers = [side for side in sides if relations.get(side) in ("supersedes", "contradicts")]
    kept = {
        name: relation
        for name, relation in relations.items()
        if name not in sides or relation != "contradicts"
    }
    return kept | {losers[0]: "supersedes"} if verified and len(losers) == 1 else kept

"""A finding as the board keeps it, and a dispute between two."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from store.events.dispute import DisputeAnswered, Pair
from store.events.finding import (
    FindingChecked,
    FindingProposed,
    FindingRetracted,
    FindingStrengthened,
    Grade,
    Status,
)


class FindingJson(TypedDict):
    id: str
    bee: str
    text: str
    status: Status
    grade: Grade
    verified: bool
    guess: bool
    check: str | None
    builds_on: list[str]
    superseded_by: str | None
    delivered_to: list[str]
    reason: str | None
    priority: str | None
    evidence: list[dict[str, Any]]
    origins: list[str]


@dataclass(eq=False)
class Finding:
    proposed: FindingProposed
    seq: int
    note: FindingProposed = field(init=False)
    """What was proposed, with the evidence and the ground that it has now."""
    strengthenings: list[FindingStrengthened] = field(default_factory=list)
    nearest: tuple[str, ...] | None = None
    published: bool | None = None
    """None until the keeper has decided."""
    was_withheld: bool = False
    """The keeper's own decision. A bee's better evidence may publish the finding after all."""
    status: Status = "active"
    status_since: int = 0
    """The event that gave the finding its status."""
    retraction: FindingRetracted | None = None
    was_contested: bool = False
    checked: FindingChecked | None = None
    """The last time that `hive check` ran its check."""
    priority: str | None = None
    changed: tuple[str, ...] = ()
    """The files that no longer hold what the finding quotes."""
    shaken_by: frozenset[str] = frozenset()
    """The findings below this one, at any depth, that no longer stand."""
    disputes: list["Dispute"] = field(default_factory=list)
    delivered_to: list[str] = field(default_factory=list)
    holders: dict[str, Status] = field(default_factory=dict)
    """Everyone who wrote or received the finding, with the status that they last heard."""

    def __post_init__(self) -> None:
        self.note = self.proposed

    @property
    def id(self) -> str:
        return self.note.finding

    @property
    def is_stale(self) -> bool:
        """Whether the user's files no longer bear its evidence out."""
        return bool(self.changed) or (self.checked is not None and not self.checked.holds)

    @property
    def superseded_by(self) -> str | None:
        return self.retraction.superseded_by if self.retraction else None

    @property
    def opponents(self) -> list["Finding"]:
        sides = (side for dispute in self.disputes if dispute.is_open for side in dispute.sides)
        return [side for side in sides if side is not self]

    def is_only_by(self, bee: str) -> bool:
        """Whether a bee can take it back alone, as no other has put evidence behind it."""
        return {self.note.bee, *(each.by for each in self.strengthenings)} == {bee}

    def as_json(self) -> FindingJson:
        return {
            "id": self.id,
            "bee": self.note.bee,
            "text": self.note.text,
            "status": self.status,
            "grade": self.note.grade,
            "verified": self.note.verified,
            "guess": self.note.guess,
            "check": self.note.check.command if self.note.check else None,
            "builds_on": list(self.note.builds_on),
            "superseded_by": self.superseded_by,
            "delivered_to": list(self.delivered_to),
            "reason": self.reason,
            "priority": self.priority,
            "evidence": [quote.model_dump() for quote in self.note.evidence],
            "origins": list(self.note.origins),
        }

    @property
    def reason(self) -> str | None:
        """Why the finding is not active."""
        if self.retraction and self.status == "retracted":
            return self.retraction.reason
        if self.retraction:
            return f"it was superseded by {self.superseded_by}, which has been retracted"
        if self.changed:
            return f"the code that it quotes has changed in {', '.join(self.changed)}"
        if self.is_stale:
            return "its check no longer shows what it quotes"
        if self.shaken_by:
            below = sorted(self.shaken_by, key=number_of)
            return f"it rests on {', '.join(below)}, which no longer stand{'s' * (len(below) == 1)}"
        if opponents := self.opponents:
            return f"{', '.join(other.id for other in opponents)} contradicts it"
        return None


@dataclass(eq=False)
class Dispute:
    sides: tuple[Finding, Finding]
    asked: set[str] = field(default_factory=set)
    """The authors who have been shown the other side."""
    answers: dict[str, DisputeAnswered] = field(default_factory=dict)
    settled_on: Finding | None = None
    """The finding that the settlement names. It lasts while that one stands."""

    @property
    def ids(self) -> Pair:
        return self.sides[0].id, self.sides[1].id

    @property
    def authors(self) -> list[str]:
        """The author of the weaker side comes first, as the likelier to give way."""
        sides = sorted(self.sides, key=lambda side: side.note.weight)
        return list(dict.fromkeys(side.note.bee for side in sides))

    @property
    def is_settled(self) -> bool:
        return self.settled_on is not None and self.settled_on.status != "retracted"

    @property
    def is_open(self) -> bool:
        return not self.is_settled and all(side.status != "retracted" for side in self.sides)


def number_of(finding: str) -> int:
    return int(finding[1:])


def pair_of(one: str, other: str) -> Pair:
    return (one, other) if number_of(one) < number_of(other) else (other, one)

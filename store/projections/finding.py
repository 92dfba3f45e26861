"""A finding as the board keeps it, and a dispute between two."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from store.events.finding import FindingProposed, FindingRetracted, Status


class FindingJson(TypedDict):
    id: str
    bee: str
    text: str
    status: Status
    verified: bool
    builds_on: list[str]
    superseded_by: str | None
    delivered_to: list[str]
    reason: str | None
    priority: str | None
    evidence: list[dict[str, Any]]
    origins: list[str]


@dataclass(eq=False)
class Finding:
    note: FindingProposed
    seq: int
    nearest: tuple[str, ...] | None = None
    published: bool | None = None
    """None until the keeper has decided."""
    status: Status = "active"
    status_since: int = 0
    """The event that gave the finding its status."""
    retraction: FindingRetracted | None = None
    priority: str | None = None
    changed: tuple[str, ...] = ()
    """The files that no longer hold what the finding quotes."""
    shaken_by: frozenset[str] = frozenset()
    """The findings below this one, at any depth, that no longer stand."""
    disputes: list["Dispute"] = field(default_factory=list)
    delivered_to: list[str] = field(default_factory=list)
    holders: dict[str, Status] = field(default_factory=dict)
    """Everyone who wrote or received the finding, with the status that they last heard."""

    @property
    def id(self) -> str:
        return self.note.finding

    @property
    def superseded_by(self) -> str | None:
        return self.retraction.superseded_by if self.retraction else None

    @property
    def opponents(self) -> list["Finding"]:
        sides = (side for dispute in self.disputes if dispute.is_open for side in dispute.sides)
        return [side for side in sides if side is not self]

    def as_json(self) -> FindingJson:
        return {
            "id": self.id,
            "bee": self.note.bee,
            "text": self.note.text,
            "status": self.status,
            "verified": self.note.verified,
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
        if self.shaken_by:
            below = sorted(self.shaken_by, key=number_of)
            return f"it rests on {', '.join(below)}, which no longer stand{'s' * (len(below) == 1)}"
        if opponents := self.opponents:
            return f"{', '.join(other.id for other in opponents)} contradicts it"
        return None


@dataclass(eq=False)
class Dispute:
    sides: tuple[Finding, Finding]
    settled_by: Finding | None = None

    @property
    def ids(self) -> tuple[str, str]:
        return self.sides[0].id, self.sides[1].id

    @property
    def is_settled(self) -> bool:
        return self.settled_by is not None and self.settled_by.status != "retracted"

    @property
    def is_open(self) -> bool:
        return not self.is_settled and all(side.status != "retracted" for side in self.sides)


def number_of(finding: str) -> int:
    return int(finding[1:])

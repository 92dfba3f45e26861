"""`hive diff`: finds where two sessions diverge, and compares their findings and verdicts."""

from collections.abc import Mapping
from typing import TypeVar

from hive.sessions.results import Json
from store.codec import canonical_json
from store.events.event import Event
from store.events.verdict import VerdictRecorded
from store.log.log import Log
from store.projections.session import Session

K = TypeVar("K")


async def diff(log: Log, first: str, second: str) -> Json:
    """Compare two sessions. Findings are matched by their text, and verdicts by their question."""
    a, b = [[event async for event in log.events(each)] for each in (first, second)]
    # A hash covers every event before it, so the equal hashes are exactly the shared start.
    shared = sum(ours.hash == theirs.hash for ours, theirs in zip(a, b, strict=False))
    sides = {"a": _fold(first, a), "b": _fold(second, b)}
    parting = {
        "seq": shared + 1,
        "a": a[shared].as_json() if a[shared:] else None,
        "b": b[shared].as_json() if b[shared:] else None,
    }
    return {
        "a": first,
        "b": second,
        "shared": shared,
        "parts_at": parting if a[shared:] or b[shared:] else None,
        "findings": _compared(_findings(sides["a"]), _findings(sides["b"]), by=("status", "grade")),
        "verdicts": _compared(_verdicts(a), _verdicts(b), by=("answer", "decision")),
        "usage": {side: session.budget.spend.as_json() for side, session in sides.items()},
    }


def _fold(id: str, events: list[Event]) -> Session:
    session = Session(id)
    for event in events:
        session.apply_checked(event)
    return session


def _findings(session: Session) -> dict[str, Json]:
    """Return the findings by their text, because their ids depend on timing."""
    return {each.note.text: dict(each.as_json()) for each in session.board.shown(retracted=True)}


def _verdicts(events: list[Event]) -> dict[bytes, Json]:
    shown = {"point", "subject", "judge", "answer", "decision"}
    return {
        canonical_json([data.point, data.state]): {
            "seq": event.seq,
            **data.model_dump(include=shown),
        }
        for event in events
        if isinstance(data := event.data, VerdictRecorded)
    }


def _compared(a: Mapping[K, Json], b: Mapping[K, Json], by: tuple[str, ...]) -> Json:
    """List what only one side has, and the pairs that differ in the fields `by`."""
    both = [{"a": a[key], "b": b[key]} for key in a if key in b]
    return {
        "only_a": [a[key] for key in a if key not in b],
        "only_b": [b[key] for key in b if key not in a],
        "changed": [pair for pair in both if any(pair["a"][f] != pair["b"][f] for f in by)],
    }

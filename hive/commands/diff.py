"""`hive diff`: finds where two sessions diverge, and compares their findings and verdicts."""

from collections.abc import Mapping
from typing import TypeVar

from hive.sessions.results import Json
from store.codec import canonical_json
from store.events.event import USER, Event
from store.events.finding import FindingRetracted
from store.events.session import EpochOpened, InstructionGiven, SessionForked
from store.events.verdict import VerdictRecorded
from store.log.log import Log
from store.projections.budget import Budget, Spend
from store.projections.session import Session

K = TypeVar("K")

MAX_OPENING_EVENTS = 4
"""A fork opens with itself, an instruction, a bee for that, and a retraction."""


async def diff(log: Log, first: str, second: str) -> Json:
    """Compare two sessions. Findings are matched by their text, and verdicts by their question.

    Each side's spend is what it used after the events that they share.
    """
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
        "forks": {"a": _forks(a, shared), "b": _forks(b, shared)},
        "usage": {
            "shared": _spent(a[:shared], after=0),
            "a": _spent(a, after=shared),
            "b": _spent(b, after=shared),
        },
    }


def _forks(events: list[Event], shared: int) -> list[Json]:
    """Describe each fork after the shared events, with what the user changed in it."""
    forks: dict[int, Json] = {}
    terms = None
    for event in events:
        # The events that open a fork all have the last event of its parent as their cause.
        fork = forks.get(event.cause or 0) if event.actor == USER else None
        match data := event.data:
            case SessionForked() if terms and event.seq > shared:
                forks[data.at] = {
                    "parent": data.parent,
                    "at": data.at,
                    "instruction": None,
                    "retracted": None,
                    "models": sorted({*data.terms.models.values()} - {*terms.models.values()}),
                }
            case InstructionGiven() if fork:
                fork["instruction"] = data.text
            case FindingRetracted() if fork and event.seq <= fork["at"] + MAX_OPENING_EVENTS:
                fork["retracted"] = data.finding
        if isinstance(data, EpochOpened):
            terms = data.terms
    return list(forks.values())


def _spent(events: list[Event], after: int) -> Json:
    """Return what was spent after an event. A session's own count starts again at each fork."""
    budget, spend = Budget(), Spend()
    for event in events:
        if isinstance(event.data, SessionForked):
            budget.spend = Spend()  # The calls that were under way are the parent's to pay for.
        elif event.seq > after:
            budget.spend = spend
        budget.apply(event)
    return spend.as_json()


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

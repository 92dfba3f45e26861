"""An actor's one door to the world. Live, it performs and records; in replay, it recalls."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from store.events.event import USER, Payload
from store.projections.session import Session

P = TypeVar("P", bound=Payload)

PendingEvent = Payload | tuple[Payload, int | None]
"""An event to be, with its cause. Without one, the cause is the actor's event before it."""

Decide = Callable[[datetime], Iterable[PendingEvent]]
"""A pure function of the session and the time: the only place to read what other actors change.

It runs with every earlier event applied, and each event that it yields is applied before it goes
on. Its events are committed together. To yield nothing is to wait for the session to change.
"""

Effect = Callable[[], Awaitable[P]]

Interrupt = Callable[[datetime], P | None]
"""Gives the outcome to record in place of an effect's own, once the effect should be broken off."""


@dataclass(frozen=True, slots=True)
class Lane:
    """One sequence of events. No two tasks use a lane at once."""

    actor: str
    branch: str = ""


class JournalBackend(Protocol):
    """What stands behind every actor's journal: the log, or the record of an earlier run."""

    session: Session
    is_live: bool

    async def record(self, lane: Lane, decide: Decide) -> None: ...

    async def perform(
        self, lane: Lane, kinds: tuple[type[P], ...], effect: Effect[P], unless: Interrupt[P] | None
    ) -> P: ...

    async def until(self, holds: Callable[[], bool]) -> None: ...


class Journal:
    def __init__(self, backend: JournalBackend, actor: str, branch: str = "") -> None:
        self._backend = backend
        self._lane = Lane(actor, branch)
        self.actor = actor
        self.session = backend.session

    def branch(self, name: str) -> "Journal":
        """Return a journal for work that runs beside this one's."""
        return Journal(self._backend, self.actor, name)

    async def record(self, *drafts: PendingEvent) -> None:
        await self.decide(lambda _: drafts)

    async def decide(self, decide: Decide) -> None:
        """Wait until `decide` yields events, and record them."""
        await self._backend.record(self._lane, decide)

    async def perform(
        self, kinds: tuple[type[P], ...], effect: Effect[P], unless: Interrupt[P] | None = None
    ) -> P:
        """Run an effect once everything recorded so far is committed, and return its outcome.

        The caller records the outcome as this lane's next event, where replay will look for it.
        """
        return await self._backend.perform(self._lane, kinds, effect, unless)

    async def until(self, holds: Callable[[], bool]) -> None:
        """Wait for a condition that, once true, only this actor's own events make false."""
        await self._backend.until(holds)


def derive(
    session: Session, lane: Lane, decide: Decide, now: datetime
) -> Iterator[tuple[Payload, int | None]]:
    """Yield each event of a decision with its cause. The caller applies it before the next."""
    if session.finish and lane.actor != USER:
        return
    for draft in decide(now):
        yield draft if isinstance(draft, tuple) else (draft, session.latest.get(lane.actor))

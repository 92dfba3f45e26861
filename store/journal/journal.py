"""The journal, through which an actor records its decisions and performs side effects.

In a live run the backend runs each effect and stores the events. In a replay it returns the
recorded outcomes, and compares the actor's events with the recorded ones.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from store.events.event import Payload, is_outside
from store.projections.session import Session

P = TypeVar("P", bound=Payload)

PendingEvent = Payload | tuple[Payload, int | None]
"""An event to record, optionally with the `seq` of its cause.

The default cause is the actor's previous event.
"""

Decide = Callable[[datetime], Iterable[PendingEvent]]
"""A pure function from the session and the time to the events to record.

This is the only place where an actor may read state that other actors change. It runs with every
earlier event applied, and each event that it yields is applied before it continues. Its events are
committed together. If it yields nothing, it is called again when the session changes.
"""

Effect = Callable[[], Awaitable[P]]
"""A side effect, such as a model call or a tool call. It returns the event for its outcome."""

Interrupt = Callable[[datetime], P | None]
"""Polled while an effect runs. An event that it returns cancels the effect, and is the outcome."""


class Lane(NamedTuple):
    """An actor and one branch of its journal. Only one task at a time may use a lane."""

    actor: str
    branch: str = ""


class JournalBackend(Protocol):
    """What the journals of a session share: `LiveBackend` or `ReplayBackend`. See `Journal`."""

    session: Session
    is_live: bool

    async def decide(self, lane: Lane, decide: Decide) -> None: ...

    async def perform(
        self,
        lane: Lane,
        kinds: tuple[type[P], ...],
        effect: Effect[P],
        interrupt: Interrupt[P] | None,
    ) -> P: ...

    async def until(self, holds: Callable[[], bool]) -> None: ...


class Journal:
    """One actor's interface for recording events and running side effects."""

    def __init__(self, backend: JournalBackend, actor: str, branch: str = "") -> None:
        self._backend = backend
        self._lane = Lane(actor, branch)
        self.actor = actor
        self.session = backend.session

    def branch(self, name: str) -> "Journal":
        """Return a journal with its own lane, for work that runs concurrently with this one's."""
        return Journal(self._backend, self.actor, name)

    async def record(self, *events: PendingEvent) -> None:
        """Record events that do not depend on what other actors do."""
        await self.decide(lambda _: events)

    async def decide(self, decide: Decide) -> None:
        """Wait until `decide` yields events, and record them."""
        await self._backend.decide(self._lane, decide)

    async def perform(
        self, kinds: tuple[type[P], ...], effect: Effect[P], interrupt: Interrupt[P] | None = None
    ) -> P:
        """Run an effect once everything recorded so far is committed, and return its outcome.

        `kinds` are the event types that the outcome can have. The caller must record the outcome as
        this lane's next event, which is where a replay looks for it.
        """
        return await self._backend.perform(self._lane, kinds, effect, interrupt)

    async def until(self, holds: Callable[[], bool]) -> None:
        """Wait for a condition. Once it is true, only this actor's own events may make it false."""
        await self._backend.until(holds)


def run_decision(
    session: Session, lane: Lane, decide: Decide, now: datetime
) -> Iterator[tuple[Payload, int | None]]:
    """Run a decision, and yield each event with its cause. The caller applies each in turn.

    Once the session has finished, only decisions from outside it yield anything.
    """
    if session.finish and not is_outside(lane.actor):
        return
    for pending in decide(now):
        yield pending if isinstance(pending, tuple) else (pending, session.latest.get(lane.actor))

"""The scribe of a replay: it answers from the record, and checks that the same is asked of it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import anyio

from store.events.event import USER, Event, Payload
from store.events.session import EpochOpened, SessionFinished
from store.journal.journal import Decide, Effect, Interrupt, Lane, P, derive
from store.projections.session import Session

IDLE_ROUNDS = 200
"""Nothing in a replay waits for I/O, so after this many idle rounds of the event loop, every
actor is waiting for its turn."""


@dataclass(frozen=True)
class Divergence:
    """The first place where today's code and the record part."""

    seq: int
    expected: dict[str, Any] | None
    """The recorded event. None if it is missing or damaged."""
    got: dict[str, Any] | None
    """What the code did instead. None if no actor asked for the recorded event."""
    reason: str


class DivergedError(Exception):
    def __init__(self, divergence: Divergence) -> None:
        super().__init__(divergence.reason)
        self.divergence = divergence


class ReplayBackend:
    """Replays one epoch. Each lane waits until the record's next event is its own."""

    is_live = False

    def __init__(self, session: Session, record: deque[Event]) -> None:
        self.session = session
        self._record = record
        self._waiting: dict[Lane, anyio.Event] = {}
        self._deciding: dict[Lane, Decide] = {}
        self._watching: dict[Callable[[], bool], anyio.Event] = {}
        self._inject_outside_events()

    async def record(self, lane: Lane, decide: Decide) -> None:
        self._deciding[lane] = decide
        first = await self._turn(lane)
        del self._deciding[lane]
        for data, cause in derive(self.session, lane, decide, first.time):
            if self._has_only_outside_events_left():
                # A fork or a partial import has cut the record in the middle of this decision.
                self._inject_outside_events()
                await anyio.sleep_forever()
            recorded = self._record[0]
            if not _same(recorded, lane, data, cause):
                raise _diverged(recorded, _describe(lane, data, cause), "the code derives another")
            if isinstance(data, SessionFinished) and data.status == "done":
                self._check_nobody_has_more(recorded)
            self.session.apply(self._record.popleft())
        if self.session.seq < first.seq:
            raise _diverged(first, None, f"{lane.actor} waits instead")
        self._inject_outside_events()
        self._wake()

    async def perform(
        self, lane: Lane, kinds: tuple[type[P], ...], effect: Effect[P], unless: Interrupt[P] | None
    ) -> P:
        recorded = await self._turn(lane)
        if not isinstance(recorded.data, kinds):
            got = {"actor": lane.actor, "branch": lane.branch, "type": kinds[0].type}
            raise _diverged(recorded, got, "the code asks for an outcome that was not recorded")
        return recorded.data

    async def until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._watching[holds] = anyio.Event()
            await self._watching[holds].wait()

    async def run_to_end(self) -> None:
        """Return at the end of the epoch, or raise at an event that no actor asks for."""
        idle, seq = 0, self.session.seq
        while not self._epoch_is_over:
            await anyio.lowlevel.checkpoint()
            idle, seq = (idle + 1 if seq == self.session.seq else 0), self.session.seq
            if idle > IDLE_ROUNDS:
                raise _diverged(self._record[0], None, "no actor asks for it")

    @property
    def _epoch_is_over(self) -> bool:
        return not self._record or isinstance(self._record[0].data, EpochOpened)

    def _has_only_outside_events_left(self) -> bool:
        epoch = takewhile(lambda event: not isinstance(event.data, EpochOpened), self._record)
        return all(event.actor == USER for event in epoch)

    async def _turn(self, lane: Lane) -> Event:
        while self._epoch_is_over or _lane(self._record[0]) != lane:
            self._waiting[lane] = anyio.Event()
            await self._waiting[lane].wait()
        return self._record[0]

    def _wake(self) -> None:
        for holds in [holds for holds in self._watching if holds()]:
            self._watching.pop(holds).set()
        if self._record and (next_in_line := self._waiting.pop(_lane(self._record[0]), None)):
            next_in_line.set()

    def _inject_outside_events(self) -> None:
        while not self._epoch_is_over and self._record[0].actor == USER:
            self.session.apply(self._record.popleft())

    def _check_nobody_has_more(self, finish: Event) -> None:
        """A live session finishes only once its actors have nothing left to say."""
        for lane, decide in self._deciding.items():
            if not lane.branch and (
                more := next(derive(self.session, lane, decide, finish.time), None)
            ):
                raise _diverged(finish, _describe(lane, *more), "the code has more to do first")


def _lane(event: Event) -> Lane:
    return Lane(event.actor, event.branch)


def _same(recorded: Event, lane: Lane, data: Payload, cause: int | None) -> bool:
    return (_lane(recorded), recorded.cause, recorded.data) == (lane, cause, data)


def _describe(lane: Lane, data: Payload, cause: int | None) -> dict[str, Any]:
    return {
        "actor": lane.actor,
        "branch": lane.branch,
        "type": data.type,
        "cause": cause,
        "data": data.model_dump(mode="json"),
    }


def _diverged(recorded: Event, got: dict[str, Any] | None, reason: str) -> DivergedError:
    expected = _describe(_lane(recorded), recorded.data, recorded.cause)
    return DivergedError(Divergence(recorded.seq, expected, got, reason))

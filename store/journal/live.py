"""The journal backend of a live session. It runs decisions and writes events by group commit.

A group opens when the backend has taken the write lock and read what other processes appended.
While it is open, decisions run and their events are applied to the session at once. It is committed
when an effect is about to start, or after `LINGER_SECONDS`. So a turn costs two commits however
many events it has, and bees share those commits.
"""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import anyio

from store.codec import Blobs, Row, Tail, chain_event
from store.errors import unwrap_exception_group
from store.events.event import USER, Event, Payload
from store.events.verdict import JudgeAsked
from store.journal.journal import Decide, Effect, Interrupt, Lane, P, run_decision
from store.log.log import Log
from store.projections.session import TURN_EVENTS, Session

LINGER_SECONDS = 0.003
POLL_SECONDS = 0.1

# These frequent events do not wake waiting decisions. They can unblock another actor only by
# freeing budget, and the next poll notices that.
_ROUTINE = {*TURN_EVENTS, JudgeAsked}

CommitListener = Callable[[Event], None]
"""Called with each event once it is committed, including those of other processes."""


class _Signal:
    """A reusable event: `fire` wakes the tasks that are waiting at that time."""

    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    async def wait(self) -> None:
        self._event = self._event or anyio.Event()
        await self._event.wait()

    def fire(self) -> None:
        if self._event:
            self._event.set()
            self._event = None


class RowBatch:
    """Events that have been applied to a session and not yet written."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.blobs: Blobs = {}
        self.events: list[Event] = []

    def add(
        self, session: Session, lane: Lane, data: Payload, cause: int | None, now: datetime
    ) -> None:
        """Apply a new event to the session, and keep its row."""
        tail = Tail(session.id, session.seq, session.hash)
        row, event = chain_event(tail, lane.actor, lane.branch, now, cause, data, self.blobs)
        session.apply(event)
        self.rows.append(row)
        self.events.append(event)


class _CommitGroup(RowBatch):
    """The events of one commit. Setting `due` asks for the commit without further delay."""

    def __init__(self) -> None:
        super().__init__()
        self.due = anyio.Event()
        self.committed = anyio.Event()


class LiveBackend:
    """Writes one session's events to the log. Create it with `open_backend`."""

    is_live = True

    def __init__(self, log: Log, session: Session, listener: CommitListener | None) -> None:
        self.session = session
        self._log = log
        self._listener = listener
        self._holder = os.urandom(8)
        self._open: _CommitGroup | None = None
        self._uncommitted: _CommitGroup | None = None
        self._wanted = anyio.Event()
        self._opened = _Signal()
        self._changed = _Signal()
        self._closing = False
        self._interrupt_checks: set[Callable[[datetime], None]] = set()

    async def decide(self, lane: Lane, decide: Decide) -> None:
        while True:
            now = datetime.now(UTC)
            if self._open:
                if self._stage(self._open, lane, decide, now):
                    return
                await self._changed.wait()
            elif next(run_decision(self.session, lane, decide, now), None):
                # That was a dry run. The decision runs again once a group holds the lock.
                self._wanted.set()
                await self._opened.wait()
            else:
                await self._changed.wait()

    async def perform(
        self,
        lane: Lane,
        kinds: tuple[type[P], ...],
        effect: Effect[P],
        interrupt: Interrupt[P] | None,
    ) -> P:
        await self.flush()
        if interrupt is None:
            return await effect()
        if outcome := interrupt(datetime.now(UTC)):
            return outcome
        instead: list[P] = []

        def check(now: datetime) -> None:
            if outcome := interrupt(now):
                instead.append(outcome)
                scope.cancel()

        self._interrupt_checks.add(check)
        try:
            with anyio.CancelScope() as scope:
                return await effect()
        finally:
            self._interrupt_checks.remove(check)
        # The effect may have gone on for one more step, and used more than the first outcome says.
        return interrupt(datetime.now(UTC)) or instead[0]

    async def until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.wait()

    async def flush(self) -> None:
        """Wait until every event that has been applied is committed."""
        if (group := self._uncommitted) and group.rows:
            group.due.set()
            await group.committed.wait()

    def close(self) -> None:
        self._closing = True
        self._wanted.set()

    async def commit_until_closed(self) -> None:
        """Open and commit groups on demand. This runs as a background task."""
        # Shielded, so that what was recorded before a cancellation still reaches the disk.
        with anyio.CancelScope(shield=True):
            while not self._closing:
                await self._wanted.wait()
                # More events tend to follow a commit, so the next group opens without being asked.
                while not self._closing and await self._commit_group():
                    pass

    async def poll(self) -> None:
        """Periodically pick up other processes' events, rerun decisions and check interrupts."""
        while True:
            await anyio.sleep(POLL_SECONDS)
            if self._log.database.lock.last_holder != self._holder:
                self._wanted.set()
            self._changed.fire()
            now = datetime.now(UTC)
            for check in list(self._interrupt_checks):
                check(now)

    async def _commit_group(self) -> bool:
        """Open a group, let it fill, and commit it. Return whether it had any events."""
        group = _CommitGroup()
        async with self._log.database.lock.held(self._holder) as was_last:
            if not was_last:
                await self._read_tail()
            self._wanted = anyio.Event()
            self._open = self._uncommitted = group
            self._opened.fire()
            with anyio.move_on_after(LINGER_SECONDS):
                await group.due.wait()
            self._open = None
            if group.rows:
                await self._log.append(self.session.id, group.rows, group.blobs)
        self._uncommitted = None
        self._notify_listener(group.events)
        group.committed.set()
        return bool(group.rows)

    async def _read_tail(self) -> None:
        """Apply the events that other processes have appended."""
        tail = [event async for event in self._log.events(self.session.id, after=self.session.seq)]
        for event in tail:
            self.session.apply(event)
        self._notify_listener(tail)
        self._changed.fire()

    def _stage(self, group: _CommitGroup, lane: Lane, decide: Decide, now: datetime) -> bool:
        """Run a decision and add its events to the group. Return whether there were any."""
        before = self.session.seq
        for data, cause in run_decision(self.session, lane, decide, now):
            group.add(self.session, lane, data, cause, now)
            if type(data) not in _ROUTINE:
                self._changed.fire()
        return self.session.seq > before

    def _notify_listener(self, events: list[Event]) -> None:
        if self._listener:
            for event in events:
                self._listener(event)


async def write_fork(log: Log, session: Session, opening: Sequence[Payload]) -> None:
    """Store a new fork atomically: the events that it shares with its parent, then `opening`.

    `session` holds the shared events under the fork's id, and `opening` is applied to it.
    """
    batch, shared = RowBatch(), session.seq
    for data in opening:
        batch.add(session, Lane(USER), data, shared, datetime.now(UTC))
    assert session.fork
    await log.copy(session.fork.parent, session.id, shared, batch.rows, batch.blobs)


@asynccontextmanager
async def open_backend(
    log: Log, session: Session, listener: CommitListener | None = None
) -> AsyncIterator[LiveBackend]:
    """Open a session for writing. `listener` is called with each event after its commit.

    If this raises, `session` may hold events that were never committed, and must be discarded.
    """
    backend = LiveBackend(log, session, listener)
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(backend.commit_until_closed)
            tasks.start_soon(backend.poll)
            try:
                yield backend
            finally:
                backend.close()
                tasks.cancel_scope.cancel()

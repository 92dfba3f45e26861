"""Time travel: the log as it stood at one event. What reads a log can read this one instead."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager

import anyio
from sqlalchemy import ColumnElement

from hive.ledger import Ledger
from hive.site import Site
from store.errors import InputError
from store.log import LAST_SEQ, Log
from store.projections.session import Session
from store.rows import Blobs, Row

MOST_KEPT = 4


class CutLog(Log):
    """A log that ends at an event."""

    def __init__(self, log: Log, end: int) -> None:
        super().__init__(log.database)
        self.end = end

    def pages(
        self,
        session: str,
        after: int = 0,
        until: int = LAST_SEQ,
        types: Collection[str] | None = None,
        where: Sequence[ColumnElement[bool]] = (),
    ) -> AsyncIterator[tuple[list[Row], Blobs]]:
        return super().pages(session, after, min(until, self.end), types, where)


class Folds:
    """Keeps the latest folds, so that a request pays only for the events that are new to one."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._sessions: dict[tuple[str, bool], Session] = {}
        self._ledger = Ledger("")
        self._lending, self._tallying = anyio.Lock(), anyio.Lock()

    @asynccontextmanager
    async def lent(self, end: int = LAST_SEQ) -> AsyncIterator[Log]:
        """Lend a log whose `load` returns a kept fold, which nobody else advances meanwhile."""
        async with self._lending:
            try:
                yield _Lent(self, end)
            except BaseException as error:
                # After anything but a refusal, a fold may hold an event that was never committed.
                if not isinstance(error, InputError):
                    self._sessions.clear()
                raise

    async def session(self, id: str, until: int) -> Session:
        # The present is kept apart from the past, as it is also held against the checkout.
        key = id, until == LAST_SEQ
        session = self._sessions.pop(key, None)
        if session is None or session.seq > until:
            session = await self.log.load(id, until)
        async for event in self.log.events(id, after=session.seq, until=until):
            session.take(event)
        self._sessions[key] = session
        if len(self._sessions) > MOST_KEPT:
            del self._sessions[next(iter(self._sessions))]
        return session

    async def ledger(self, id: str) -> Ledger:
        async with self._tallying:
            if self._ledger.session != id:
                self._ledger = Ledger(id)
            await self._ledger.catch_up(self.log)
            return self._ledger


class _Lent(CutLog):
    def __init__(self, folds: Folds, end: int) -> None:
        super().__init__(folds.log, end)
        self._folds = folds

    async def load(self, session: str, until: int = LAST_SEQ) -> Session:
        return await self._folds.session(session, min(until, self.end))


class Vantage:
    """One session, seen now or from one of its events."""

    def __init__(self, folds: Folds, site: Site, session: str, length: int, at: int | None) -> None:
        self.folds = folds
        self.session = session
        self.length = length
        self.end = LAST_SEQ if at is None else self.checked(at)
        self.log = CutLog(folds.log, self.end)
        self.site = site
        self.checkout = site.repository if at is None else None
        """What findings are held against. The past is shown as it was."""

    @classmethod
    async def of(
        cls, folds: Folds, site: Site, prefix: str | None, at: int | None = None
    ) -> "Vantage":
        session = await folds.log.resolve(prefix)
        return cls(folds, site, session, await folds.log.length(session), at)

    def checked(self, seq: int) -> int:
        if not 1 <= seq <= self.length:
            raise InputError(
                f"Session {self.session} has no event {seq}. Its events are 1 to {self.length}."
            )
        return seq

    @asynccontextmanager
    async def folded(self) -> AsyncIterator[Session]:
        async with self.folds.lent(self.end) as log:
            yield await log.load(self.session)

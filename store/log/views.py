"""Variants of `Log` over the same store: one that ends early, and one that caches sessions."""

from collections.abc import AsyncIterator, Collection, Sequence

from sqlalchemy import ColumnElement

from store.codec import Blobs, Row
from store.log.log import LAST_SEQ, Log
from store.projections.session import Session


class TruncatedLog(Log):
    """A log that yields no event after `end`. Lengths, counts and other look-ups are not cut."""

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


class CachingLog(Log):
    """A log that keeps the last `size` sessions that it loaded, and applies only their new events.

    `load` returns the same `Session` object each time, so callers must take turns.
    """

    def __init__(self, log: Log, size: int) -> None:
        super().__init__(log.database)
        self._size = size
        self._sessions: dict[str, Session] = {}

    async def load(self, session: str, until: int = LAST_SEQ) -> Session:
        if until != LAST_SEQ:
            return await super().load(session, until)
        cached = self._sessions.pop(session, None) or await super().load(session)
        async for event in self.events(session, after=cached.seq):
            cached.apply_checked(event)
        self._sessions[session] = cached
        if len(self._sessions) > self._size:
            del self._sessions[next(iter(self._sessions))]
        return cached

    def clear_cache(self) -> None:
        self._sessions.clear()

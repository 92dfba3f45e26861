"""Caches projections between requests, so that each request reads only the new events."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial

import anyio

from hive.commands.verdicts import Ledger
from store.errors import InputError
from store.log.log import Log
from store.log.partial import PartialLoader
from store.log.views import CachingLog

MAX_CACHED_SESSIONS = 4


class ProjectionCache:
    """The server's cached sessions, partial loaders and verdict ledger."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.partial_loader = lru_cache(MAX_CACHED_SESSIONS)(partial(PartialLoader, log))
        self._caching_log = CachingLog(log, MAX_CACHED_SESSIONS)
        self._ledger = Ledger("")
        self._log_lock, self._ledger_lock = anyio.Lock(), anyio.Lock()

    @asynccontextmanager
    async def caching_log(self) -> AsyncIterator[Log]:
        """Yield a log that caches the sessions that it loads, to one caller at a time."""
        async with self._log_lock:
            try:
                yield self._caching_log
            except BaseException as error:
                # After any error but bad input, a cached session may hold an uncommitted event.
                if not isinstance(error, InputError):
                    self._caching_log.clear_cache()
                raise

    async def ledger(self, id: str) -> Ledger:
        """Return a session's up-to-date ledger. Only the last one asked for is cached."""
        async with self._ledger_lock:
            if self._ledger.session != id:
                self._ledger = Ledger(id)
            await self._ledger.catch_up(self.log)
            return self._ledger

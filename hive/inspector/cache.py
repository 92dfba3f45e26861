"""What the server keeps between requests, so that one pays only for the events that are new."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial

import anyio

from hive.commands.verdicts import Ledger
from store.errors import InputError
from store.log.log import Log
from store.log.partial import PartialLoader
from store.log.views import CachingLog

MOST_KEPT = 4


class ProjectionCache:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.skim = lru_cache(MOST_KEPT)(partial(PartialLoader, log))
        self._keeping = CachingLog(log, MOST_KEPT)
        self._ledger = Ledger("")
        self._lending, self._tallying = anyio.Lock(), anyio.Lock()

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[Log]:
        """Lend a log whose `load` returns a kept fold, which nobody else advances meanwhile."""
        async with self._lending:
            try:
                yield self._keeping
            except BaseException as error:
                # After anything but a refusal, a fold may hold an event that was never committed.
                if not isinstance(error, InputError):
                    self._keeping.clear_cache()
                raise

    async def ledger(self, id: str) -> Ledger:
        async with self._tallying:
            if self._ledger.session != id:
                self._ledger = Ledger(id)
            await self._ledger.catch_up(self.log)
            return self._ledger

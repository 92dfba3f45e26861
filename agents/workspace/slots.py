"""Limits how many test runs go at once."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import anyio


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self._free = anyio.Semaphore(count)
        self._queue = anyio.Lock()

    @asynccontextmanager
    async def take(self, alone: bool) -> AsyncIterator[None]:
        """Take one slot, or all of them. Runs are served in order, so none waits for ever."""
        async with AsyncExitStack() as taken:
            async with self._queue:
                for _ in range(self._count if alone else 1):
                    await taken.enter_async_context(self._free)
            yield

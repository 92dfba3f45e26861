"""Batches concurrent requests into one run of a network, off the event loop."""

from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

import anyio

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_BATCH = 16


class Batcher(Generic[Item, Result]):
    """Calls `run` on a worker thread with up to `MAX_BATCH` of the items that are waiting."""

    def __init__(self, run: Callable[[list[Item]], list[Result]]) -> None:
        self._run = run
        self._waiting: dict[object, Item] = {}
        self._done: dict[object, Result] = {}
        self._lock = anyio.Lock()
        # Its own thread, so that tools that fill the shared pool cannot hold a verdict up.
        self._thread = anyio.CapacityLimiter(1)

    async def submit(self, item: Item) -> Result:
        """Return the item's result. The caller that holds the lock runs the batch for all."""
        ticket = object()
        self._waiting[ticket] = item
        try:
            async with self._lock:
                while ticket not in self._done:
                    await self._run_oldest()
            return self._done[ticket]
        finally:
            self._waiting.pop(ticket, None)
            self._done.pop(ticket, None)

    async def _run_oldest(self) -> None:
        batch = dict(islice(self._waiting.items(), MAX_BATCH))
        items = list(batch.values())
        results = await anyio.to_thread.run_sync(self._run, items, limiter=self._thread)
        for ticket, result in zip(batch, results, strict=True):
            if ticket in self._waiting:  # Otherwise its caller was cancelled.
                del self._waiting[ticket]
                self._done[ticket] = result

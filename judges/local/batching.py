"""Lets callers who ask at the same time share one run of a network, off the event loop."""

from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

import anyio

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH = 16


class Batcher(Generic[Item, Result]):
    def __init__(self, run: Callable[[list[Item]], list[Result]]) -> None:
        self._run = run
        self._waiting: dict[object, Item] = {}
        self._done: dict[object, Result] = {}
        self._turn = anyio.Lock()
        # Its own thread, so that tools that fill the shared pool cannot hold a verdict up.
        self._thread = anyio.CapacityLimiter(1)

    async def submit(self, item: Item) -> Result:
        """Whoever has the turn runs the oldest items, and the others find theirs done."""
        ticket = object()
        self._waiting[ticket] = item
        try:
            async with self._turn:
                while ticket not in self._done:
                    await self._run_oldest()
            return self._done[ticket]
        finally:
            self._waiting.pop(ticket, None)
            self._done.pop(ticket, None)

    async def _run_oldest(self) -> None:
        batch = dict(islice(self._waiting.items(), BATCH))
        items = list(batch.values())
        results = await anyio.to_thread.run_sync(self._run, items, limiter=self._thread)
        for ticket, result in zip(batch, results, strict=True):
            if ticket in self._waiting:  # Otherwise its caller was cancelled.
                del self._waiting[ticket]
                self._done[ticket] = result

"""Objects that outlive a tool call: those that features set up, and long-running processes."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeVar

import anyio
import structlog
from anyio.abc import TaskGroup

from store.errors import unwrap_exception_group

T = TypeVar("T")

SECONDS_TO_CLOSE = 5


class Resources:
    """The settings and open stores of one epoch, each found by its type."""

    def __init__(self, values: Iterable[object]) -> None:
        self._by_type: dict[type, Any] = {type(value): value for value in values}

    def __getitem__(self, kind: type[T]) -> T:
        value: T = self._by_type[kind]
        return value


class _Resource:
    """Holds a context open in a task of its own, where its failure can end nothing else."""

    def __init__(self, owner: str | None) -> None:
        self.owner = owner
        self.value: Any = None
        self.error: Exception | None = None
        self.ready, self.unwanted, self.gone = anyio.Event(), anyio.Event(), anyio.Event()
        self.scope = anyio.CancelScope(shield=True)

    async def live(self, open: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        try:
            with self.scope, unwrap_exception_group():
                async with open() as self.value:
                    self.ready.set()
                    await self.unwanted.wait()
        except Exception as error:
            self.error = error
            structlog.get_logger().debug("resident failed", exc_info=True)
        finally:
            self.gone.set()
            self.ready.set()

    def dismiss(self) -> None:
        self.unwanted.set()
        self.scope.deadline = anyio.current_time() + SECONDS_TO_CLOSE * self.ready.is_set()


class ResourcePool:
    """Starts servers, browsers and debuggers on first use, and keeps them for later calls."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._living: dict[Hashable, _Resource] = {}
        self._locks: defaultdict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)

    async def get(
        self,
        key: Hashable,
        open: Callable[[], AbstractAsyncContextManager[T]],
        owner: str | None = None,
    ) -> T:
        """Return what `open` gave the first time. One that has died is opened again.

        It lasts until its `owner` has finished, or with none, as long as the epoch.
        """
        async with self._locks[key]:
            resident = self._living.get(key)
            if resident is None or resident.gone.is_set():
                resident = self._living[key] = _Resource(owner)
                self._tasks.start_soon(resident.live, open)
            await resident.ready.wait()
        if resident.gone.is_set():
            raise resident.error or anyio.ClosedResourceError()
        value: T = resident.value
        return value

    async def drop(self, key: Hashable) -> None:
        if resident := self._living.pop(key, None):
            resident.dismiss()
            await resident.gone.wait()

    def close_those_of(self, owner: str) -> None:
        for key in [key for key, each in self._living.items() if each.owner == owner]:
            self._living.pop(key).dismiss()

    def close_all(self) -> None:
        for resident in self._living.values():
            resident.dismiss()


@asynccontextmanager
async def open_pool() -> AsyncIterator[ResourcePool]:
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            pool = ResourcePool(tasks)
            try:
                yield pool
            finally:
                pool.close_all()

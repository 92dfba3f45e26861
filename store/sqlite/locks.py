"""Locks between processes. The kernel lets go of them when their holder dies."""

import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio

from store.errors import HiveError, InputError

PATIENCE_SECONDS = 60


def _open(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def _try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _lock(descriptor: int, patience: float) -> bool:
    deadline = anyio.current_time() + patience
    pause = 0.0005
    while not _try_lock(descriptor):
        if anyio.current_time() > deadline:
            return False
        await anyio.sleep(pause)
        pause = min(pause * 1.5, 0.01)
    return True


class WriteLock:
    """Lets one writer at a time into a store, and tells it whether another has been there."""

    def __init__(self, folder: Path) -> None:
        self._tasks = anyio.Lock(fast_acquire=True)
        self._door = _open(folder / "write.lock")
        # A writer waits for the door while holding the gate, so a busy swarm cannot starve it.
        self._gate = _open(folder / "gate.lock")

    @property
    def last_holder(self) -> bytes:
        return os.pread(self._door, 8, 0)

    @asynccontextmanager
    async def held(self, holder: bytes = bytes(8)) -> AsyncIterator[bool]:
        """Hold the lock. `holder` is 8 bytes; yield whether it was also the last to hold it."""
        async with self._tasks:
            try:
                await self._take(self._gate)
                await self._take(self._door)
            finally:
                fcntl.flock(self._gate, fcntl.LOCK_UN)
            try:
                if not (was_last := self.last_holder == holder):
                    os.pwrite(self._door, holder, 0)
                yield was_last
            finally:
                fcntl.flock(self._door, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._door)
        os.close(self._gate)

    async def _take(self, descriptor: int) -> None:
        if not await _lock(descriptor, PATIENCE_SECONDS):
            raise HiveError(
                f"Another process has held the store's write lock for {PATIENCE_SECONDS} seconds. "
                "End or continue it (it may be suspended), then try again."
            )


class Drivers:
    """Lets one process at a time drive a session."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "drivers"
        self._folder.mkdir(exist_ok=True)

    @asynccontextmanager
    async def claim(self, session: str) -> AsyncIterator[None]:
        with self._opened(session) as descriptor:
            # `is_driven` holds the lock for an instant, which is no reason to refuse.
            if not await _lock(descriptor, patience=0.2):
                raise InputError(
                    f"Session {session} is running in another process. "
                    f"Watch it with `hive log {session} --follow`, or stop that process first."
                )
            yield

    def is_driven(self, session: str) -> bool:
        with self._opened(session) as descriptor:
            return not _try_lock(descriptor, fcntl.LOCK_SH)

    def forget(self, session: str) -> None:
        (self._folder / session).unlink(missing_ok=True)

    @contextmanager
    def _opened(self, session: str) -> Iterator[int]:
        descriptor = _open(self._folder / session)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

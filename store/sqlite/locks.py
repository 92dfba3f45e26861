"""File locks between processes. The kernel releases them when their holder dies."""

import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio

from store.errors import HiveError, InputError

LOCK_TIMEOUT_SECONDS = 60


def _open(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def _try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _lock(descriptor: int, timeout: float) -> bool:
    """Poll for an exclusive lock. Return False if the timeout passes first."""
    deadline = anyio.current_time() + timeout
    delay = 0.0005
    while not _try_lock(descriptor):
        if anyio.current_time() > deadline:
            return False
        await anyio.sleep(delay)
        delay = min(delay * 1.5, 0.01)
    return True


class WriteLock:
    """Allows one writer at a time in a store, across tasks and processes.

    The lock file holds a token of the last holder. A writer that finds its own token there knows
    that nothing was appended since its last write.
    """

    def __init__(self, folder: Path) -> None:
        self._tasks = anyio.Lock(fast_acquire=True)
        self._lock_file = _open(folder / "write.lock")
        # A writer holds this second lock while it waits for the first. The current holder then
        # cannot take the first again at once, so a busy swarm cannot starve other writers.
        self._queue_file = _open(folder / "gate.lock")

    @property
    def last_holder(self) -> bytes:
        return os.pread(self._lock_file, 8, 0)

    @asynccontextmanager
    async def held(self, holder: bytes = bytes(8)) -> AsyncIterator[bool]:
        """Hold the lock. `holder` is an 8-byte token; yield whether the last holder had it too."""
        async with self._tasks:
            try:
                await self._acquire(self._queue_file)
                await self._acquire(self._lock_file)
            finally:
                fcntl.flock(self._queue_file, fcntl.LOCK_UN)
            try:
                if not (was_last := self.last_holder == holder):
                    os.pwrite(self._lock_file, holder, 0)
                yield was_last
            finally:
                fcntl.flock(self._lock_file, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._lock_file)
        os.close(self._queue_file)

    async def _acquire(self, descriptor: int) -> None:
        if not await _lock(descriptor, LOCK_TIMEOUT_SECONDS):
            raise HiveError(
                f"Another process has held the store's write lock for {LOCK_TIMEOUT_SECONDS} "
                "seconds. It may be suspended: resume or end that process, then try again."
            )


class DriverLocks:
    """One lock for each session, held by the process that drives (runs) it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "drivers"
        self._folder.mkdir(exist_ok=True)

    @asynccontextmanager
    async def claim(self, session: str) -> AsyncIterator[None]:
        """Hold a session's lock. Raise `InputError` if another process is running the session."""
        with self._opened(session) as descriptor:
            # Wait briefly, because `is_driven` in another process takes the lock for an instant.
            if not await _lock(descriptor, timeout=0.2):
                raise InputError(
                    f"Session {session} is running in another process. "
                    f"Watch it with `hive log {session} --follow`, or stop that process first."
                )
            yield

    def is_driven(self, session: str) -> bool:
        """Whether any process, this one included, is running the session."""
        with self._opened(session) as descriptor:
            return not _try_lock(descriptor, fcntl.LOCK_SH)

    def forget(self, session: str) -> None:
        """Delete a session's lock file."""
        (self._folder / session).unlink(missing_ok=True)

    @contextmanager
    def _opened(self, session: str) -> Iterator[int]:
        descriptor = _open(self._folder / session)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

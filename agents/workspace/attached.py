"""A program that stays running in a workspace, and talks on its standard streams."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from agents.workspace.processes.descendants import MARK, end_marked
from store.masking import Masker

if TYPE_CHECKING:
    from agents.workspace.workspace import Workspace

_COMPLAINT = 30_000
"""Bytes kept of standard error: enough that no secret near the end is cut before it is masked."""


class Attached:
    def __init__(self, process: Process, masker: Masker) -> None:
        assert process.stdin
        assert process.stdout
        self._process = process
        self._input = process.stdin
        self._outgoing, self._queue = anyio.create_memory_object_stream[bytes](float("inf"))
        self.output = BufferedByteReceiveStream(process.stdout)
        self._masker = masker
        self._complaint = b""
        self._is_silent = anyio.Event()

    @property
    def last_words(self) -> str:
        """The end of its standard error, on one line and safe to print."""
        words = self._masker.mask(self._complaint.decode(errors="replace"))[-300:].split()
        return "".join(filter(str.isprintable, " ".join(words)))

    async def drain(self) -> None:
        """Give a program that is ending a moment to say why."""
        with anyio.move_on_after(0.2):
            await self._is_silent.wait()

    def write(self, data: bytes) -> None:
        """Never waits, so a program that has stopped reading holds nobody up."""
        self._outgoing.send_nowait(data)

    def close(self) -> None:
        self._outgoing.close()
        self._queue.close()

    async def feed(self) -> None:
        async for data in self._queue:
            # If it has died, whoever reads its output finds that out.
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
                await self._input.send(data)

    async def listen(self) -> None:
        assert self._process.stderr
        async for data in self._process.stderr:
            self._complaint = (self._complaint + data)[-_COMPLAINT:]
        self._is_silent.set()


@asynccontextmanager
async def attached(workspace: "Workspace", command: Sequence[str]) -> AsyncIterator[Attached]:
    """Start it in the sandbox, and at the exit end it with all that it started."""
    prefix, environ = await workspace.launcher()
    process = await anyio.open_process(
        [*prefix, *command], cwd=workspace.root, env=environ, start_new_session=True
    )
    try:
        with closing(Attached(process, workspace.masker)) as program:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(program.feed)
                tasks.start_soon(program.listen)
                yield program
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(end_marked, [environ[MARK]])
            await process.aclose()

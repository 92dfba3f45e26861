"""Runs a long-lived program in a workspace, such as a language server, and talks to it by pipes."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from agents.workspace.processes.descendants import MARK_VARIABLE, kill_marked
from store.masking import Masker

if TYPE_CHECKING:
    from agents.workspace.workspace import Workspace

_STDERR_BYTES = 30_000
"""How much of standard error is kept: enough to mask a secret near the end before it is cut."""


class AttachedProcess:
    """A running program. `write` sends to its standard input, and `output` reads its output."""

    def __init__(self, process: Process, masker: Masker) -> None:
        assert process.stdin
        assert process.stdout
        self._process = process
        self._input = process.stdin
        self._outgoing, self._queue = anyio.create_memory_object_stream[bytes](float("inf"))
        self.output = BufferedByteReceiveStream(process.stdout)
        self._masker = masker
        self._stderr = b""
        self._stderr_closed = anyio.Event()

    @property
    def stderr_tail(self) -> str:
        """The end of its standard error, masked, on one line and safe to print."""
        words = self._masker.mask(self._stderr.decode(errors="replace"))[-300:].split()
        return "".join(filter(str.isprintable, " ".join(words)))

    async def drain(self) -> None:
        """Wait briefly for an exiting program to finish writing its standard error."""
        with anyio.move_on_after(0.2):
            await self._stderr_closed.wait()

    def write(self, data: bytes) -> None:
        """Queue data for its input. This never blocks, even if the program has stopped reading."""
        self._outgoing.send_nowait(data)

    def close(self) -> None:
        self._outgoing.close()
        self._queue.close()

    async def pump_stdin(self) -> None:
        async for data in self._queue:
            # If the program has died, the reader of its output reports that.
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
                await self._input.send(data)

    async def pump_stderr(self) -> None:
        assert self._process.stderr
        async for data in self._process.stderr:
            self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
        self._stderr_closed.set()


@asynccontextmanager
async def attached(
    workspace: "Workspace", command: Sequence[str]
) -> AsyncIterator[AttachedProcess]:
    """Start a program in the workspace and its sandbox. On exit, kill it and its descendants."""
    prefix, environ = await workspace.launch_context(command)
    process = await anyio.open_process(
        [*prefix, *command], cwd=workspace.root, env=environ, start_new_session=True
    )
    try:
        with closing(AttachedProcess(process, workspace.masker)) as program:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(program.pump_stdin)
                tasks.start_soon(program.pump_stderr)
                yield program
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(kill_marked, [environ[MARK_VARIABLE]])
            await process.aclose()

"""Runs shell commands, and keeps a record of each on disk while its processes may be alive."""

import marshal
import os
import secrets
import selectors
import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from agents.workspace.errors import WorkspaceError
from agents.workspace.excerpt import Excerpt
from agents.workspace.processes.descendants import MARK_VARIABLE, kill_marked
from store.masking import Masker

MAX_COMMAND_BYTES = 120_000
"""The limit on a command's length, because Linux refuses a much longer argument."""

_SUPERVISOR = (sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("supervisor.py")))
_PIPE_SIZE = 1 << 20


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None if hive stopped the command. Death by signal N is 128 + N, as in a shell."""
    output: str
    """Standard output and standard error, masked. A very long output loses its middle."""
    timed_out: bool


class Processes:
    """Runs the commands of one bee, each under its own `supervisor.py`.

    The folder `records` has an empty file for each command, named by its mark (see
    `descendants.py`). With those, a later hive process can kill what a crashed one left running.
    """

    def __init__(self, records: Path, masker: Masker) -> None:
        self._records = records
        self._masker = masker
        self._supervisors: dict[str, subprocess.Popen[bytes]] = {}

    async def run(
        self,
        command: str,
        folder: Path,
        environ: Mapping[str, str],
        timeout: float,
        prefix: Sequence[str] = (),
    ) -> CommandResult:
        """Run a shell command, and kill its processes if it times out or is cancelled.

        `prefix` is a program, with its arguments, that starts the shell, such as the sandbox.
        """
        arguments = [*map(os.fsencode, prefix), *_shell_arguments(command)]
        self._forget_finished()
        mark, excerpt, exit_code = self.new_mark(), Excerpt(), None
        try:
            with ExitStack() as pipes, anyio.move_on_after(timeout) as limit:
                request = marshal.dumps((arguments, _encoded({**environ, MARK_VARIABLE: mark})))
                reports, output = self._start(mark, request, folder, pipes)
                exit_code = await _wait_for_exit(reports, output, excerpt)
        except OSError as error:
            raise WorkspaceError(f"The command could not start: {error}") from error
        finally:
            if exit_code is None:
                await self._end([mark])
        return CommandResult(exit_code, excerpt.masked(self._masker), limit.cancelled_caught)

    def new_mark(self) -> str:
        """Create and record a mark. `end_all` kills each process with it in `MARK_VARIABLE`."""
        mark = secrets.token_hex(16)
        try:
            self._records.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._records / mark).touch()
        except OSError as error:
            raise WorkspaceError(f"The command could not start: {error}") from error
        return mark

    async def end_all(self) -> None:
        """Kill whatever the recorded commands left running, also those of an earlier run."""
        self._forget_finished()
        if marks := [record.name for record in self._records.glob("*")]:
            await self._end(marks)
        with suppress(OSError):
            self._records.rmdir()

    def _start(self, mark: str, request: bytes, folder: Path, pipes: ExitStack) -> tuple[int, int]:
        """Start a supervisor. Return the pipes for the command's exit code and its output."""
        with ExitStack() as child_ends:
            reports, report_writer = _pipe(pipes, child_ends)
            output, output_writer = _pipe(pipes, child_ends)
            self._supervisors[mark] = supervisor = subprocess.Popen(
                [*_SUPERVISOR, str(report_writer), str(output)],
                stdin=subprocess.PIPE,
                stdout=output_writer,
                stderr=output_writer,
                pass_fds=(report_writer, output),
                cwd=folder,
                env={**_loader_variables(), MARK_VARIABLE: mark},
                start_new_session=True,
            )
        assert supervisor.stdin
        pipes.enter_context(supervisor.stdin).write(request)
        supervisor.stdin.flush()
        return reports, output

    async def _end(self, marks: Collection[str]) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(kill_marked, marks)
        for mark in marks:
            self._forget(mark)

    def _forget_finished(self) -> None:
        for mark in [mark for mark, each in self._supervisors.items() if each.poll() == 0]:
            self._forget(mark)

    def _forget(self, mark: str) -> None:
        if supervisor := self._supervisors.pop(mark, None):
            supervisor.kill()
            supervisor.wait()
        (self._records / mark).unlink(missing_ok=True)


def _shell_arguments(command: str) -> list[bytes]:
    encoded = command.encode(errors="replace")
    if b"\0" in encoded:
        raise WorkspaceError("A command cannot hold a NUL character. Write it as an escape.")
    if len(encoded) > MAX_COMMAND_BYTES:
        raise WorkspaceError(f"A command has at most {MAX_COMMAND_BYTES:,} bytes. Split it up.")
    return [os.fsencode(shutil.which("bash") or "/bin/sh"), b"-c", encoded]


def _encoded(environ: Mapping[str, str]) -> dict[bytes, bytes]:
    # The variables are sent on standard input, because Python would change the locale variables if
    # they were the supervisor's own.
    return {os.fsencode(name): os.fsencode(value) for name, value in environ.items()}


def _loader_variables() -> dict[str, str]:
    """Return the library path variables, without which some builds of Python do not start."""
    return {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}


def _pipe(readers: ExitStack, writers: ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    readers.callback(os.close, reading)
    writers.callback(os.close, writing)
    return reading, writing


async def _wait_for_exit(reports: int, output: int, excerpt: Excerpt) -> int | None:
    """Collect output until the command exits, and return its exit code.

    This does not wait for processes that the command left in the background.
    """
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_collect, output, excerpt)
        await anyio.wait_readable(reports)
        tasks.cancel_scope.cancel()
    with selectors.DefaultSelector() as waiting:
        waiting.register(output, selectors.EVENT_READ)
        if waiting.select(0):
            excerpt.add(os.read(output, _PIPE_SIZE))
    if not (report := os.read(reports, 16)):
        return None
    return code if (code := int(report)) >= 0 else 128 - code


async def _collect(output: int, excerpt: Excerpt) -> None:
    while True:
        await anyio.wait_readable(output)
        if not (data := os.read(output, _PIPE_SIZE)):
            return
        excerpt.add(data)

"""Runs commands, and keeps a record of each for as long as any of its processes may live."""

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
from agents.workspace.processes.descendants import MARK, end_marked
from store.masking import Masker

LONGEST_COMMAND = 120_000
"""In bytes. Linux refuses a longer argument."""

_SUPERVISOR = (sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("supervisor.py")))
_PIPE_SIZE = 1 << 20


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None if the command was ended from outside. Death by signal N is 128 + N, as in a shell."""
    output: str
    """Standard output and standard error, masked. Of a very long output, both ends."""
    timed_out: bool


class Processes:
    """The commands of one bee. `records` holds a file named by the mark of each."""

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
        """`prefix` is a program, with its arguments, that starts the shell."""
        arguments = [*map(os.fsencode, prefix), *_through_shell(command)]
        self._forget_finished()
        mark, excerpt, exit_code = self.new_mark(), Excerpt(), None
        try:
            with ExitStack() as pipes, anyio.move_on_after(timeout) as limit:
                order = marshal.dumps((arguments, _encoded({**environ, MARK: mark})))
                reports, output = self._start(mark, order, folder, pipes)
                exit_code = await _follow(reports, output, excerpt)
        except OSError as error:
            raise WorkspaceError(f"The command could not start: {error}") from error
        finally:
            if exit_code is None:
                await self._end([mark])
        return CommandResult(exit_code, excerpt.masked(self._masker), limit.cancelled_caught)

    def new_mark(self) -> str:
        """Record a mark. Any process that has it as `MARK` is ended with the bee's others."""
        mark = secrets.token_hex(16)
        try:
            self._records.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._records / mark).touch()
        except OSError as error:
            raise WorkspaceError(f"The command could not start: {error}") from error
        return mark

    async def end_all(self) -> None:
        """End whatever the recorded commands left running, also under an earlier driver."""
        self._forget_finished()
        if marks := [record.name for record in self._records.glob("*")]:
            await self._end(marks)
        with suppress(OSError):
            self._records.rmdir()

    def _start(self, mark: str, order: bytes, folder: Path, pipes: ExitStack) -> tuple[int, int]:
        with ExitStack() as given_away:
            reports, reporting = _pipe(pipes, given_away)
            output, printing = _pipe(pipes, given_away)
            self._supervisors[mark] = supervisor = subprocess.Popen(
                [*_SUPERVISOR, str(reporting), str(output)],
                stdin=subprocess.PIPE,
                stdout=printing,
                stderr=printing,
                pass_fds=(reporting, output),
                cwd=folder,
                env={**_for_loader(), MARK: mark},
                start_new_session=True,
            )
        assert supervisor.stdin
        pipes.enter_context(supervisor.stdin).write(order)
        supervisor.stdin.flush()
        return reports, output

    async def _end(self, marks: Collection[str]) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(end_marked, marks)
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


def _through_shell(command: str) -> list[bytes]:
    encoded = command.encode(errors="replace")
    if b"\0" in encoded:
        raise WorkspaceError("A command cannot hold a NUL character. Write it as an escape.")
    if len(encoded) > LONGEST_COMMAND:
        raise WorkspaceError(f"A command has at most {LONGEST_COMMAND:,} bytes. Split it up.")
    return [os.fsencode(shutil.which("bash") or "/bin/sh"), b"-c", encoded]


def _encoded(environ: Mapping[str, str]) -> dict[bytes, bytes]:
    # These bypass the supervisor's own environment, in which Python would change the locale.
    return {os.fsencode(name): os.fsencode(value) for name, value in environ.items()}


def _for_loader() -> dict[str, str]:
    """Some builds of Python do not start without the path to their library."""
    return {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}


def _pipe(readers: ExitStack, writers: ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    readers.callback(os.close, reading)
    writers.callback(os.close, writing)
    return reading, writing


async def _follow(reports: int, output: int, excerpt: Excerpt) -> int | None:
    """Collect the output until the command exits, which a background process does not delay."""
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

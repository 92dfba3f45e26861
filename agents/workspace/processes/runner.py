"""Runs shell commands, and keeps a record of each on disk while its processes may be alive."""

import marshal
import os
import secrets
import selectors
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from agents.workspace.errors import WorkspaceError
from agents.workspace.excerpt import Excerpt
from agents.workspace.processes import standby
from agents.workspace.processes.descendants import MARK_VARIABLE, kill_marked
from store.masking import Masker

MAX_COMMAND_BYTES = 120_000
"""The limit on a command's length, because Linux refuses a much longer argument."""

_SUPERVISOR = (sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("supervisor.py")))
_PIPE_SIZE = 1 << 20
_DISMISSAL_SECONDS = 1.0


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None if hive stopped the command. Death by signal N is 128 + N, as in a shell."""
    output: str
    """Standard output and standard error, masked. A very long output loses its middle."""
    timed_out: bool


@dataclass(frozen=True)
class Launch:
    """All that a command starts with, apart from its text."""

    folder: Path
    environ: Mapping[str, str]
    prefix: Sequence[str] = ()
    """A program, with its arguments, that starts the shell, such as the sandbox."""
    stamp: object = None
    """See `Sandbox.stamp`."""


@dataclass
class _Shell:
    """A shell under a supervisor, and hive's ends of its pipes."""

    launch: Launch
    mark: str = ""
    pipes: ExitStack = field(default_factory=ExitStack)
    reports: int = -1
    output: int = -1
    began: float = field(default_factory=time.monotonic)


class _Supervisor:
    """A `supervisor.py` process. It takes another command once nothing is left of the last."""

    def __init__(self, mark: str) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                _SUPERVISOR,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={**_loader_variables(), MARK_VARIABLE: mark},
                start_new_session=True,
            )
        self._socket.setblocking(False)
        self.is_free = True

    def update(self) -> None:
        """Bring `is_free` up to date. One that was killed is not free, as it may leave orphans."""
        with suppress(OSError):
            self.is_free |= bool(self._socket.recv(1))
        self.is_free &= self._process.poll() is None

    def start(self, request: bytes, pipes: ExitStack, stdin: Sequence[int]) -> tuple[int, int]:
        """Start a command. Return the pipes for its exit code and its output."""
        self.is_free = False
        with ExitStack() as their_ends:
            asked, asking = _pipe(their_ends, pipes)
            reports, report_writer = _pipe(pipes, their_ends)
            output, output_writer = _pipe(pipes, their_ends)
            theirs = [asked, report_writer, output, output_writer, *stdin]
            socket.send_fds(self._socket, [b"."], theirs)
        with open(asking, "wb", closefd=False) as file:
            file.write(request)
        return reports, output

    async def wait_until_free(self) -> None:
        while self._process.poll() is None and not self.is_free:
            await anyio.sleep(0.001)
            self.update()

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


class Processes:
    """Runs the commands of one bee, each under a `supervisor.py` that watches no other.

    The folder `records` has an empty file for each supervisor, named by its mark (see
    `descendants.py`). With those, a later hive process can kill what a crashed one left running.
    """

    def __init__(self, records: Path, masker: Masker) -> None:
        self._records = records
        self._masker = masker
        self._supervisors: dict[str, _Supervisor] = {}
        self._standby: tuple[_Shell, socket.socket] | None = None
        """A shell that waits for the next command, and the socket through which it gets it."""

    async def run(self, command: str, launch: Launch, timeout: float) -> CommandResult:
        """Run a shell command, and kill its processes if it times out or is cancelled."""
        encoded = _checked(command)
        shell, excerpt, exit_code = _Shell(launch), Excerpt(), None
        try:
            with anyio.move_on_after(timeout) as limit:
                launch.folder.stat()
                if self._standby and self._standby[0].launch == launch:
                    (shell, channel), self._standby = self._standby, None
                    if not await standby.hand_over(channel, encoded):
                        await self._dismiss(shell)
                        shell = _Shell(launch)
                await self.dismiss_standby()
                if not shell.mark:
                    self._start(shell, [b"-c", encoded])
                exit_code = await _wait_for_exit(shell.reports, shell.output, excerpt)
        except OSError as error:
            raise WorkspaceError(f"The command could not start: {error}") from error
        finally:
            shell.pipes.close()
            if shell.mark and exit_code is None:
                await self._end([shell.mark])
        return CommandResult(exit_code, excerpt.masked(self._masker), limit.cancelled_caught)

    def start_standby(self, launch: Launch) -> None:
        """Start a shell now for the next command, if that has the same launch. See `standby.py`."""
        is_rewritten = not standby.REWRITTEN_VARIABLES.isdisjoint(launch.environ)
        if self._standby or is_rewritten or not shutil.which("bash"):
            return
        shell = _Shell(launch)
        try:
            channel, theirs = socket.socketpair()
            shell.pipes.enter_context(channel)
            with theirs:
                self._start(shell, standby.BASH_OPTIONS, [theirs.fileno()])
            self._standby = shell, channel
        except (OSError, WorkspaceError):  # The next command starts afresh, and reports the error.
            shell.pipes.close()

    def is_standing_by(self) -> bool:
        """Whether a shell waits for a command. The pipes of one that has given up are closed."""
        if self._standby and time.monotonic() > self._standby[0].began + standby.WAIT_SECONDS:
            self._standby[0].pipes.close()
            self._standby = None
        return self._standby is not None

    async def dismiss_standby(self) -> None:
        if self._standby:
            (shell, _), self._standby = self._standby, None
            await self._dismiss(shell)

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
        await self.dismiss_standby()
        self._forget_finished()
        if marks := [record.name for record in self._records.glob("*")]:
            await self._end(marks)
        with suppress(OSError):
            self._records.rmdir()

    def _start(self, shell: _Shell, options: Sequence[bytes], stdin: Sequence[int] = ()) -> None:
        launch, shell.mark = shell.launch, self._free_supervisor()
        program = map(os.fsencode, [*launch.prefix, shutil.which("bash") or "/bin/sh"])
        variables = _encoded({**launch.environ, MARK_VARIABLE: shell.mark})
        request = marshal.dumps((os.fsencode(launch.folder), [*program, *options], variables))
        supervisor = self._supervisors[shell.mark]
        shell.reports, shell.output = supervisor.start(request, shell.pipes, stdin)

    async def _dismiss(self, shell: _Shell) -> None:
        """Have a shell that has run nothing exit, so that it makes no more mounts."""
        shell.pipes.close()
        if supervisor := self._supervisors.get(shell.mark):
            with anyio.move_on_after(_DISMISSAL_SECONDS, shield=True):
                await supervisor.wait_until_free()

    def _free_supervisor(self) -> str:
        """Return the mark of a supervisor that has nothing left to watch. Start one if need be."""
        self._forget_finished(keep=1)
        for mark, supervisor in self._supervisors.items():
            if supervisor.is_free:
                return mark
        mark = self.new_mark()
        try:
            self._supervisors[mark] = _Supervisor(mark)
        except OSError:
            self._forget(mark)
            raise
        return mark

    async def _end(self, marks: Collection[str]) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(kill_marked, marks)
        for mark in marks:
            self._forget(mark)

    def _forget_finished(self, keep: int = 0) -> None:
        for supervisor in self._supervisors.values():
            supervisor.update()
        for mark in [mark for mark, each in self._supervisors.items() if each.is_free][keep:]:
            self._forget(mark)

    def _forget(self, mark: str) -> None:
        if supervisor := self._supervisors.pop(mark, None):
            supervisor.end()
        (self._records / mark).unlink(missing_ok=True)


def _checked(command: str) -> bytes:
    encoded = command.encode(errors="replace")
    if b"\0" in encoded:
        raise WorkspaceError("A command cannot hold a NUL character. Write it as an escape.")
    if len(encoded) > MAX_COMMAND_BYTES:
        raise WorkspaceError(f"A command has at most {MAX_COMMAND_BYTES:,} bytes. Split it up.")
    return encoded


def _encoded(environ: Mapping[str, str]) -> dict[bytes, bytes]:
    # The variables are sent through a pipe, because Python would change the locale variables if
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

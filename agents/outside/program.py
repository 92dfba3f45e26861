"""Starts an outside agent's program in a bee's workspace, and carries its messages."""

import json
import re
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import acp
import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from agents.outside import opencode
from agents.outside.settings import AgentDefinition, expanded
from agents.outside.sockets import BRIDGE, Sockets, decoded
from agents.sandbox import home
from agents.sandbox.sandbox import View
from agents.support.ansi import strip_ansi
from agents.support.config_files import merged
from agents.workspace.git.checkout import without_git_location
from agents.workspace.processes.descendants import MARK_VARIABLE, kill_marked
from agents.workspace.workspace import Workspace
from store.events.bee import FailureKind

MAX_MESSAGE_BYTES = 2**26
MAX_STRAY_LINES = 200
"""How many lines that are no messages an agent may write in a row, as in a banner."""
EXIT_SECONDS = 2
_AUTH_REQUIRED = -32000
_REAPER = (*BRIDGE[:-1], str(Path(__file__).with_name("reaper.py")))
_SCRIPT = "script.cjs"
_TAIL_BYTES = 2000
_SHOWN_CHARACTERS = 300
_NOT_PASSED = re.compile(r"HIVE_\w+|CLAUDECODE|(OLD)?PWD")
"""Claude Code refuses to start if it seems to be inside itself, as under `hive mcp`."""


class AgentError(Exception):
    """The agent cannot go on. The message says why, and what the user can do."""

    def __init__(self, message: str, kind: FailureKind = "rejected") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Launch:
    """How to start one agent."""

    name: str
    definition: AgentDefinition
    """As it applies under the session's mode and the repository's trust."""
    environ: Mapping[str, str]
    """The user's variables."""
    is_trusted: bool
    cost_left: float = 0.0
    """The dollars that the session may still spend."""

    @property
    def signed_out(self) -> str:
        return f"{self.name} is not signed in. {self.definition.login}"

    def command(self) -> list[str]:
        return [self.find_program(), *map(self.path, self.definition.command[1:])]

    def check_model(self, options: Sequence[Any] | None) -> None:
        """Raise `AgentError` if a session has fallen back on a model that nobody has chosen."""
        if not (fallback := self.definition.fallback_model):
            return
        chosen = (each.current_value for each in options or () if each.id == "model")
        has_login = self.environ.get(fallback.key) or Path(self.path(fallback.login)).exists()
        if str(model := next(chosen, "")).startswith(fallback.prefix) and not has_login:
            raise AgentError(f"{self.signed_out} It would send your code to {model}.", "auth")

    def find_program(self) -> str:
        """Return the program's path, or raise `AgentError`."""
        if not (program := self.definition.program(self.environ)):
            named, remedy = self.definition.command[0], self.definition.install
            raise AgentError(f"{self.name} is not installed: {named} was not found. {remedy}")
        return program

    def path(self, written: str) -> str:
        return expanded(written, self.environ)

    def filled(self, value: Any, workspace: Workspace, sockets: Sockets) -> Any:
        """Fill in the placeholders in a value of the definition, and in the keys of its tables."""
        private = [*home.credentials(self.environ), *workspace.private_paths]
        variables = [*workspace.variables, *workspace.access.variables(), "TMPDIR", MARK_VARIABLE]
        values = {
            "workspace": str(workspace.root),
            "program": self.find_program(),
            "script": str(sockets.folder / _SCRIPT),
            "shell": str(sockets.shell),
            "mcp_command": sockets.mcp_command[0],
            "mcp_arguments": sockets.mcp_command[1:],
            "command_variables": variables,
            "private_paths": [*map(str, private), *map(self.path, self.definition.writable)],
            "cost_left": self.cost_left,
        }

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {fill(key): fill(each) for key, each in value.items()}
            if isinstance(value, list):
                return list(map(fill, value))
            return values.get(value[2:-1], self.path(value)) if _is_placeholder(value) else value

        return fill(value)


def _is_placeholder(value: object) -> bool:
    return isinstance(value, str) and value.startswith("${") and value.endswith("}")


class Program:
    """A running agent, as the message transport that the ACP library expects."""

    def __init__(self, name: str, process: Process) -> None:
        assert process.stdout
        self._name = name
        self._process = process
        self._output = BufferedByteReceiveStream(process.stdout)
        self._sending = anyio.Lock()
        self._errors = b""
        self._stray = b""
        self._fault = ""
        self.heard_at = anyio.current_time()
        """When its last message came."""
        self.gone = anyio.Event()
        self.last_result: dict[str, Any] = {}
        """The end of its last prompt. The library drops the usage that agents put there."""

    async def send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        try:
            async with self._sending:
                await self._process.stdin.send(json.dumps(message).encode() + b"\n")
        except (anyio.BrokenResourceError, anyio.ClosedResourceError) as error:
            raise ConnectionError from error

    async def receive(self) -> dict[str, Any] | None:
        try:
            for _ in range(MAX_STRAY_LINES):
                line = await self._output.receive_until(b"\n", MAX_MESSAGE_BYTES)
                await anyio.lowlevel.checkpoint()
                with suppress(ValueError, RecursionError):
                    message = json.loads(decoded(line).lstrip("\ufeff"))
                    if isinstance(message, dict) and "jsonrpc" in message:
                        if not isinstance(error := message.get("error", {}), dict):
                            message["error"] = {"message": str(error)}
                        self.heard_at = anyio.current_time()
                        if isinstance(end := message.get("result"), dict) and "stopReason" in end:
                            self.last_result = end
                        return message
                self._stray = line[:_TAIL_BYTES]
            self._fault = "does not speak ACP"
        except anyio.DelimiterNotFound:
            self._fault = f"wrote a line of over {MAX_MESSAGE_BYTES >> 20} MB"
        except (anyio.IncompleteRead, anyio.ClosedResourceError):
            pass
        self.gone.set()
        return None

    async def close(self) -> None:
        assert self._process.stdin
        with suppress(anyio.BrokenResourceError, OSError):
            await self._process.stdin.aclose()

    async def watch(self) -> None:
        """Keep the end of what it writes to standard error, until it exits."""
        assert self._process.stderr
        async for data in self._process.stderr:
            self._errors = (self._errors + data)[-_TAIL_BYTES:]

    async def watch_exit(self) -> None:
        """Notice an exit even if a child of the program still holds its output open."""
        while self._process.returncode is None:  # noqa: ASYNC110
            await anyio.sleep(0.2)
        await anyio.sleep(0.5)  # Its last messages may be unread.
        self.gone.set()

    async def error(self, fault: str = "") -> AgentError:
        """Return the error for a program that has gone, or that has this fault."""
        if not (fault := fault or self._fault):
            with anyio.move_on_after(1):
                await self._process.wait()
            code = self._process.returncode
            fault = "closed its output" if code is None else f"exited with {code}"
        said = strip_ansi(b"\n".join([self._stray, self._errors]).decode(errors="replace"))
        said = " ".join(said.split())[-_SHOWN_CHARACTERS:]
        return AgentError(
            f"{self._name} {fault}{f' ({said})' if said else ''}. Check it with `hive doctor`.",
            "connection",
        )


async def explained(error: Exception, launch: Launch, program: Program) -> AgentError:
    """Return what to tell the user of a request that has failed."""
    if isinstance(error, ConnectionError):
        return await program.error()
    if not isinstance(error, acp.RequestError):
        return await program.error("gave an answer that is not ACP")
    if error.code == _AUTH_REQUIRED:
        return AgentError(launch.signed_out, "auth")
    details = error.data.values() if isinstance(error.data, dict) else [error.data]
    said = " ".join(dict.fromkeys([str(error), *(x for x in details if isinstance(x, str))]))
    remedy = f"If that is about its login: {launch.definition.login}"
    return AgentError(f"{launch.name} failed: {said[:600].rstrip('.')}. {remedy}")


@asynccontextmanager
async def open_in_workspace(
    launch: Launch, workspace: Workspace, sockets: Sockets
) -> AsyncIterator[Program]:
    """Start the program in the workspace's sandbox."""
    definition, environ = launch.definition, launch.environ
    command = launch.command()
    await workspace.prepare()
    if definition.script:
        (sockets.folder / _SCRIPT).write_text(definition.script, encoding="utf-8")
        (sockets.folder / _SCRIPT).chmod(0o700)
    prefix, variables = await _surroundings(launch, workspace, sockets, command)
    passed = {
        name: value
        for name, value in without_git_location(environ).items()
        if any(fnmatchcase(name, each) for each in definition.variables)
        and not _NOT_PASSED.fullmatch(name)
    }
    variables = passed | variables
    for name, value in launch.filled(definition.env, workspace, sockets).items():
        if isinstance(value, dict):
            with suppress(ValueError):  # What the user has put in the variable stays.
                value = merged(json.loads(variables.get(name, "{}")), value)
        variables[name] = value if isinstance(value, str) else json.dumps(value)
    if definition.keeps_opencodes_rules:
        trusted = workspace.root if launch.is_trusted else None
        content = opencode.with_users_rules(variables[opencode.CONTENT], environ, trusted)
        variables[opencode.CONTENT] = content
    command = [*(prefix or _REAPER), *command]
    async with open_program(launch, command, workspace.root, variables) as program:
        yield program


@asynccontextmanager
async def open_program(
    launch: Launch, command: list[str], folder: Path, variables: dict[str, str]
) -> AsyncIterator[Program]:
    """Start a process, and in the end kill it and all others that have the mark in `variables`."""
    try:
        process = await anyio.open_process(
            command, cwd=folder, env=variables, start_new_session=True
        )
    except (OSError, ValueError) as error:
        remedy = launch.definition.install
        raise AgentError(f"{launch.name} could not start: {error}. {remedy}") from None
    program = Program(launch.name, process)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(program.watch)
            tasks.start_soon(program.watch_exit)
            yield program
            tasks.cancel_scope.cancel()
    finally:
        program.gone.set()
        with anyio.CancelScope(shield=True):
            with anyio.move_on_after(EXIT_SECONDS):  # It may have a session to save.
                await program.close()
                await process.wait()
            await anyio.to_thread.run_sync(kill_marked, [variables[MARK_VARIABLE]])
            with anyio.move_on_after(EXIT_SECONDS):
                await process.aclose()


async def _surroundings(
    launch: Launch, workspace: Workspace, sockets: Sockets, command: list[str]
) -> tuple[list[str], dict[str, str]]:
    """Return the arguments to put before the program, and the variables of a bee's commands."""
    definition, sandbox = launch.definition, workspace.sandbox
    if sandbox and not sandbox.holds_known_agents and definition.commands != "open":
        sandbox = None
    settings = [workspace.root / each for each in definition.repository_settings]
    hidden = [] if launch.is_trusted or definition.ignores_untrusted else settings
    # The sandbox would hide what a link leads to, which may be anything in the repository.
    unhidden = [each for each in hidden if each.is_symlink() or (each.exists() and not sandbox)]
    if unhidden:
        raise AgentError(
            f"{launch.name} would run what this repository's {unhidden[0].name} says. "
            "Read it, and then `hive trust`."
        )

    def paths(written: Iterable[str]) -> list[Path]:
        return [Path(launch.path(each)) for each in written]

    def open_own_files(view: View) -> None:
        for folder in (each for each in definition.writable if each.endswith("/")):
            Path(launch.path(folder)).mkdir(mode=0o700, parents=True, exist_ok=True)
        view.allow(paths(definition.writable), "write")
        view.allow([*paths(definition.read_only), Path(BRIDGE[-1])])
        view.allow([sockets.folder, *sockets.folder.iterdir()])  # A socket shows only if named.
        view.hide(hidden)
        view.hide(filter(Path.is_file, map(workspace.root.joinpath, definition.variable_files)))

    programs = [Path(each) for each in command if re.match(r"/(?!dev/|proc/)", each)]
    prefix, variables = await workspace.agent_context(sandbox, programs, open_own_files)
    if sandbox and definition.commands == "own_sandbox":
        # Some systems, such as Ubuntu, allow no sandbox inside another.
        inner = (sandbox.program, "--unshare-user", "--ro-bind", "/", "/", "true")
        if (await anyio.run_process([*prefix, *inner], check=False)).returncode:
            return await workspace.agent_context(None, programs, open_own_files)
    return prefix, variables

"""Controls a program that runs under a debug adapter."""

import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from agents.core.tool import ToolError
from agents.features.packs.debugger.connection import AdapterConnection, Body
from agents.features.packs.pack import DebugAdapter
from agents.workspace.attached import AttachedProcess, attached
from agents.workspace.excerpt import Excerpt
from agents.workspace.workspace import Workspace

Breakpoints = Mapping[Path, list[Body]]

MAX_FRAMES = 20
PAUSE_TIMEOUT = 3
"""Seconds to wait for a running program to pause."""

_RELAY = (sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("relay.py")))


class Debuggee:
    """The state of the debugged program, kept up to date from the adapter's events."""

    def __init__(self, adapter: AttachedProcess) -> None:
        self.connection = AdapterConnection(adapter, self._handle)
        self.stop_event: Body | None = None
        """The body of the `stopped` event while the program is paused, or else None."""
        self.has_ended = False
        self.exit_code: int | None = None
        self._is_initialized = False
        self._output = Excerpt()
        self._files_with_breakpoints: set[Path] = set()

    async def launch(
        self, adapter: DebugAdapter, target: Body, breakpoints: Breakpoints
    ) -> list[Body]:
        """Start the program, and return the breakpoints as `break_at` does."""
        connection = self.connection
        await connection.request(
            "initialize", adapterID="hive", pathFormat="path", linesStartAt1=True,
            columnsStartAt1=True,
        )  # fmt: skip
        # Some adapters answer `launch` at once, and others only after `configurationDone`.
        launching = connection.send("launch", **{**adapter.launch, **target})
        await connection.until(lambda: self._is_initialized or connection.has_failed(launching))
        placed = []
        if not connection.has_failed(launching):
            placed = await self.break_at(breakpoints)
            if adapter.exceptions:
                await connection.request("setExceptionBreakpoints", filters=adapter.exceptions)
            await connection.request("configurationDone")
        await connection.response(launching)
        return placed

    async def break_at(self, breakpoints: Breakpoints) -> list[Body]:
        """Replace all breakpoints. Return each with its `path` and its actual `line`."""
        placed = []
        for file in sorted({*breakpoints, *self._files_with_breakpoints}):
            wanted = breakpoints.get(file, [])
            body = await self.connection.request(
                "setBreakpoints", source={"path": str(file)}, breakpoints=wanted
            )
            pairs = zip(wanted, body.get("breakpoints", []), strict=False)
            placed += [{**asked, **got, "path": file} for asked, got in pairs]
        self._files_with_breakpoints = set(breakpoints)
        return placed

    async def resume(self, command: str) -> None:
        """Continue a paused program with a request such as `continue` or `next`."""
        # Clear it first, since the next `stopped` event may arrive before the response.
        stop_event, self.stop_event = self.stop_event, None
        try:
            if stop_event is not None:
                await self.connection.request(command, threadId=stop_event.get("threadId"))
        except ToolError:
            self.stop_event = stop_event
            raise

    async def wait_for_stop(self, seconds: float) -> None:
        """Wait for the program to pause or end. After `seconds`, try to pause it."""
        with anyio.move_on_after(seconds):
            await self._until_stopped()
            return
        with anyio.move_on_after(PAUSE_TIMEOUT):
            for thread in (await self.connection.request("threads"))["threads"][:1]:
                await self.connection.request("pause", threadId=thread["id"])
            await self._until_stopped()

    async def frames(self) -> list[Body]:
        if self.stop_event is None:
            raise ToolError("The program is running. Wait for it with `debug_step`.")
        thread = self.stop_event.get("threadId")
        body = await self.connection.request("stackTrace", threadId=thread, levels=MAX_FRAMES)
        return list(body["stackFrames"])

    async def locals(self, frame: Body) -> list[Body]:
        scopes = (await self.connection.request("scopes", frameId=frame["id"]))["scopes"]
        return await self.parts_of(scopes[0]) if scopes else []

    async def parts_of(self, value: Body) -> list[Body]:
        """Return the variables inside a scope or a compound value."""
        if not (reference := value.get("variablesReference")):
            return []
        body = await self.connection.request("variables", variablesReference=reference)
        return list(body["variables"])

    def take_output(self) -> Excerpt:
        """Return what the program has printed since the last call."""
        output, self._output = self._output, Excerpt()
        return output

    async def _until_stopped(self) -> None:
        await self.connection.until(lambda: self.stop_event is not None or self.has_ended)

    def _handle(self, event: str, body: Body) -> None:
        match event:
            case "initialized":
                self._is_initialized = True
            case "stopped":
                self.stop_event = body
            case "exited":
                self.exit_code = body.get("exitCode")
            case "terminated":
                self.has_ended = True
            case "output" if body.get("category") != "telemetry":
                self._output.add(str(body.get("output", "")).encode(errors="replace"))


@asynccontextmanager
async def start_adapter(adapter: DebugAdapter, workspace: Workspace) -> AsyncIterator[Debuggee]:
    """Run a debug adapter in the workspace, and yield a `Debuggee` that is ready to launch."""
    listens = any("{port}" in word for word in adapter.command)
    command = [*(_RELAY if listens else ()), *adapter.command]
    async with attached(workspace, command) as program, anyio.create_task_group() as tasks:
        debuggee = Debuggee(program)
        tasks.start_soon(debuggee.connection.listen)
        yield debuggee
        tasks.cancel_scope.cancel()

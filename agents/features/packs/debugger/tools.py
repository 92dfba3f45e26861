"""The `debug_*` tools. A bee debugs one program at a time."""

import re
import shlex
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal, NoReturn, Self

import anyio
from pydantic import Field, model_validator

from agents.core.tool import A, Arguments, Output, ToolContext, ToolError, WorldTool
from agents.features.packs.debugger.connection import AdapterGoneError, Body
from agents.features.packs.debugger.debuggee import Breakpoints, Debuggee, start_adapter
from agents.features.packs.debugger.view import DebuggerView
from agents.features.packs.pack import DebugAdapter
from agents.features.packs.programs import is_installed, not_installed_error
from agents.workspace.errors import OutsideError
from agents.workspace.workspace import Workspace

_BREAKPOINT = re.compile(r"(?P<path>.+?):(?P<line>[1-9]\d{0,8})(?:\s+if\s+(?P<condition>.+))?")
_STEPS = {"continue": "continue", "over": "next", "into": "stepIn", "out": "stepOut"}


class DebuggerTool(WorldTool[A]):
    """Base of the debugger's tools. It ends the debugger if a call times out or it dies."""

    def __init__(self, adapters: Mapping[str, DebugAdapter]) -> None:
        self._adapters = adapters

    @property
    def changes_files(self) -> bool:
        return True

    def is_portable(self, arguments: A) -> bool:
        return True

    @abstractmethod
    async def act(self, arguments: A, context: ToolContext) -> Sequence[str]:
        """Carry out the call, and return the lines of its output."""

    async def use(self, arguments: A, context: ToolContext) -> Output:
        await context.workspace.prepare()
        limit = context.workspace.settings.command_timeout
        limit += arguments.wait if isinstance(arguments, _WaitArguments) else 0
        try:
            with anyio.fail_after(limit):
                return Output("\n".join(await self.act(arguments, context)))
        except OutsideError as error:
            raise ToolError(str(error)) from None
        except TimeoutError:
            await _end(context)
            raise ToolError("The debugger did not answer in time, and was ended.") from None
        except AdapterGoneError:
            await _end(context)
            raise


class _WaitArguments(Arguments):
    wait: float = Field(default=30, gt=0, le=600)
    """Seconds to let it run. Then it is paused where it is, which is how to find a hang."""


class StartArguments(_WaitArguments):
    program: str | None = Field(default=None, min_length=1)
    """A script, a Go package's folder or an executable, from the root of the workspace."""
    module: str | None = Field(default=None, pattern=r"^\w[\w.]*$")
    """A Python module to run in place of `program`, such as pytest."""
    arguments: list[str] = []
    """The program's own arguments."""
    breakpoints: list[str] = []
    """Each like `shop.py:12`, or `shop.py:12 if net < 0`."""
    debugger: str | None = None
    """Leave it out to choose by the program's ending."""

    @model_validator(mode="after")
    def _name_one_target(self) -> Self:
        if (self.program is None) == (self.module is None):
            raise ValueError("give either `program` or `module`")
        return self


class DebugStart(DebuggerTool[StartArguments]):
    """Run a program under a debugger until a breakpoint, an uncaught exception or its end.

    Shows its output, the place, the local variables and the stack. It gets no input. A program
    that you were debugging is ended first.
    """

    name = "debug_start"
    arguments = StartArguments

    def command(self, arguments: StartArguments) -> str:
        target = arguments.program or arguments.module or ""
        return shlex.join(["debug", target, *arguments.arguments, *arguments.breakpoints])

    async def act(self, arguments: StartArguments, context: ToolContext) -> Sequence[str]:
        workspace, adapter = context.workspace, self._adapter_for(arguments)
        target, breakpoints = (
            _target(arguments, workspace),
            _parse_breakpoints(arguments.breakpoints, workspace),
        )
        if not await is_installed(adapter.command[0], workspace):
            raise not_installed_error(adapter.command[0], adapter.install)
        await _end(context)
        start = partial(start_adapter, adapter, workspace)
        debuggee = await context.pool.get(_key(context), start, context.actor)
        try:
            placed = await debuggee.launch(adapter, target, breakpoints)
        except ToolError as error:
            # Include the output, which is where compiler errors arrive.
            printed = debuggee.take_output().masked(workspace.masker)
            await _end(context)
            raise ToolError(f"{error}\n{printed}".strip()) from None
        notes = DebuggerView(debuggee, workspace).breakpoints(placed)
        return [*notes, await _run_until_stopped(debuggee, arguments.wait, context)]

    def _adapter_for(self, arguments: StartArguments) -> DebugAdapter:
        ending = PurePath(arguments.program).suffix.lower() if arguments.program else ".py"
        for name, adapter in self._adapters.items():
            if arguments.debugger == name or (not arguments.debugger and ending in adapter.endings):
                return adapter
        raise ToolError(f"Set `debugger` to one of: {', '.join(self._adapters)}.")


class StepArguments(_WaitArguments):
    action: Literal["continue", "over", "into", "out"]
    """Run to the next breakpoint, over this line, into its call, or out of this function."""


class DebugStep(DebuggerTool[StepArguments]):
    """Let the program under the debugger go on, and show where it stops."""

    name = "debug_step"
    arguments = StepArguments

    async def act(self, arguments: StepArguments, context: ToolContext) -> Sequence[str]:
        debuggee = await _current(context)
        await debuggee.resume(_STEPS[arguments.action])
        return [await _run_until_stopped(debuggee, arguments.wait, context)]


class BreakArguments(Arguments):
    breakpoints: list[str]
    """Each like `shop.py:12`, or `shop.py:12 if net < 0`."""


class DebugBreak(DebuggerTool[BreakArguments]):
    """Replace all the breakpoints of the program under the debugger."""

    name = "debug_break"
    arguments = BreakArguments

    def command(self, arguments: BreakArguments) -> str:
        return shlex.join(["debug", *arguments.breakpoints])

    async def act(self, arguments: BreakArguments, context: ToolContext) -> Sequence[str]:
        debuggee = await _current(context)
        placed = await debuggee.break_at(
            _parse_breakpoints(arguments.breakpoints, context.workspace)
        )
        return [*DebuggerView(debuggee, context.workspace).breakpoints(placed)] or [
            "No breakpoints."
        ]


class EvaluateArguments(Arguments):
    expression: str = Field(min_length=1)
    """In the program's language."""
    frame: int = Field(default=0, ge=0)
    """The number that the stack shows. 0 is where the program stands."""


class DebugEvaluate(DebuggerTool[EvaluateArguments]):
    """Evaluate an expression in the stopped program, and show its value and its parts."""

    name = "debug_evaluate"
    arguments = EvaluateArguments

    def command(self, arguments: EvaluateArguments) -> str:
        return shlex.join(["debug", arguments.expression])

    async def act(self, arguments: EvaluateArguments, context: ToolContext) -> Sequence[str]:
        debuggee = await _current(context)
        frames = await debuggee.frames()
        if arguments.frame >= len(frames):
            raise ToolError(f"The stack's last frame is {len(frames) - 1}.")
        value = await debuggee.connection.request(
            "evaluate",
            expression=arguments.expression,
            frameId=frames[arguments.frame]["id"],
            context="watch",
        )
        parts = await debuggee.parts_of(value)
        return [value["result"], *DebuggerView(debuggee, context.workspace).values(parts)]


class DebugStop(DebuggerTool[Arguments]):
    """End the program under the debugger."""

    name = "debug_stop"
    arguments = Arguments

    async def act(self, arguments: Arguments, context: ToolContext) -> Sequence[str]:
        await _end(context)
        return ["No program is under the debugger now."]


DEBUGGER_TOOLS: dict[str, type[DebuggerTool[Any]]] = {
    tool.name: tool for tool in (DebugStart, DebugStep, DebugBreak, DebugEvaluate, DebugStop)
}


def _key(context: ToolContext) -> tuple[str, str]:
    return "debugger", context.actor


async def _current(context: ToolContext) -> Debuggee:
    def refuse() -> NoReturn:
        raise ToolError("No program is under the debugger. Start one with `debug_start`.")

    return await context.pool.get(_key(context), refuse)


async def _end(context: ToolContext) -> None:
    await context.pool.drop(_key(context))


async def _run_until_stopped(debuggee: Debuggee, seconds: float, context: ToolContext) -> str:
    """Wait for the program to pause or end, and describe its state."""
    await debuggee.wait_for_stop(seconds)
    state = await DebuggerView(debuggee, context.workspace).state()
    if debuggee.has_ended:
        await _end(context)
    return state


def _target(arguments: StartArguments, workspace: Workspace) -> Body:
    """Return the arguments of the `launch` request that say what to run."""
    setting = {"args": arguments.arguments, "cwd": str(workspace.root)}
    if arguments.program is None:
        return {"module": arguments.module, **setting}
    return {"program": str(_existing(arguments.program, workspace)), **setting}


def _parse_breakpoints(breakpoints: Sequence[str], workspace: Workspace) -> Breakpoints:
    by_file = defaultdict(list)
    for text in breakpoints:
        if not (parts := _BREAKPOINT.fullmatch(text.strip())):
            raise ToolError("Write a breakpoint like `shop.py:12`, or `shop.py:12 if net < 0`.")
        condition = {"condition": parts["condition"]} if parts["condition"] else {}
        by_file[_existing(parts["path"], workspace)].append(
            {"line": int(parts["line"]), **condition}
        )
    return by_file


def _existing(path: str, workspace: Workspace) -> Path:
    real = workspace.resolve(workspace.translate(path), reading=True)
    if not real.exists():
        raise ToolError(f"There is no {workspace.name_of(real)}. Find it with `glob`.")
    return real

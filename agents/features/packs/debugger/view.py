"""Formats the state of a debugged program for a bee."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agents.features.packs.debugger.connection import Body
from agents.features.packs.debugger.debuggee import Debuggee
from agents.workspace.errors import OutsideError
from agents.workspace.workspace import Workspace

MAX_VALUES = 40
MAX_VALUE_CHARACTERS = 300
CONTEXT_LINES = 2


class DebuggerView:
    def __init__(self, debuggee: Debuggee, workspace: Workspace) -> None:
        self._debuggee = debuggee
        self._workspace = workspace

    async def state(self) -> str:
        """Return the program's new output, followed by where it stopped or how it ended."""
        debuggee = self._debuggee
        if debuggee.has_ended:
            code = "" if debuggee.exit_code is None else f" with exit code {debuggee.exit_code}"
            lines = [f"The program ended{code}."]
        elif debuggee.stop_event is None:
            lines = ["The program is still running, and could not be paused."]
        else:
            lines = await self._describe_stop(debuggee.stop_event)
        printed = debuggee.take_output().masked(self._workspace.masker).rstrip()
        return "\n".join([*(["Output:", printed] if printed else []), *lines])

    def breakpoints(self, placed: Sequence[Body]) -> Iterator[str]:
        for each in placed:
            location = f"{self._workspace.name_of(each['path'])}:{each['line']}"
            warning = "" if each.get("verified") else f" is not in force. {each.get('message', '')}"
            yield f"Breakpoint {location}{warning}".rstrip()

    def values(self, variables: Sequence[Body]) -> Iterator[str]:
        for each in variables[:MAX_VALUES]:
            line = self._workspace.masker.mask(f"  {each['name']} = {each['value']}")
            yield line if len(line) <= MAX_VALUE_CHARACTERS else f"{line[:MAX_VALUE_CHARACTERS]}..."
        if len(variables) > MAX_VALUES:
            yield f"  and {len(variables) - MAX_VALUES} more"

    async def _describe_stop(self, stop_event: Body) -> list[str]:
        frames = await self._debuggee.frames()
        why = filter(None, map(stop_event.get, ("reason", "text", "description")))
        lines = [f"Stopped: {': '.join(dict.fromkeys(why))}"]
        if frames:
            lines += [*self._source(frames[0]), "Locals:"]
            lines += [*self.values(await self._debuggee.locals(frames[0])), "Stack:"]
        return lines + [f"  {depth} {self._location(frame)}" for depth, frame in enumerate(frames)]

    def _location(self, frame: Body) -> str:
        file = _file_of(frame)
        where = f" at {self._workspace.name_of(Path(file))}:{frame['line']}" if file else ""
        return f"{frame['name']}{where}"

    def _source(self, frame: Body) -> Iterator[str]:
        # The program controls its frames' paths, so check this one like a path from a bee.
        with suppress(OutsideError, OSError):
            file, at = self._workspace.resolve(_file_of(frame), reading=True), frame["line"]
            if not file.is_file():
                return
            with file.open(encoding="utf-8-sig", errors="replace") as source:
                first = max(at - 1 - CONTEXT_LINES, 0)
                for number, line in islice(enumerate(source, 1), first, at + CONTEXT_LINES):
                    yield f"{'>' if number == at else ' '} {number}\t{line.rstrip()}"


def _file_of(frame: Body) -> str:
    return str((frame.get("source") or {}).get("path") or "")

"""Builds a tool, and the model of its arguments, from a pack's `[tools.NAME]` table."""

import shlex
from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from agents.core.tool import Arguments, Output, ToolContext, ToolError, WorldTool
from agents.features.packs.pack import PackCommand, PackProgram, Parameter
from agents.features.packs.programs import require, variables_for
from agents.features.packs.template import Template
from agents.support.ansi import strip_ansi
from agents.workspace.errors import OutsideError, WorkspaceError
from agents.workspace.workspace import Workspace

NOT_FOUND = 127
"""The shell's exit code for an unknown command."""

_REASONS = {
    "fetches": "It uses the network, as the user.",
    "publishes": "It changes something outside this machine, in the user's name.",
}


class PackTool(WorldTool[Arguments]):
    """Runs the pack's program with a model's arguments."""

    def __init__(self, name: str, program: PackProgram, command: PackCommand) -> None:
        self.name = name
        self.__doc__ = command.description
        self.arguments = arguments_for(command.parameters)
        self.read_only = command.effect == "reads"
        self.untrusted = command.effect in _REASONS
        self._program = program
        self._command = command

    @property
    def changes_files(self) -> bool:
        return not self.read_only

    def is_portable(self, arguments: Arguments) -> bool:
        return not (self._program.secrets or self._program.variables or self.untrusted)

    def describe(self, arguments: Arguments) -> str:
        return self.command(arguments)

    def command(self, arguments: Arguments) -> str:
        # Trust every value here. Hooks read this line and expect no error, so only `use` rejects a
        # value.
        return self._line(self._values(arguments, _as_operand), self._command.parameters.keys())

    def writes(self, arguments: Arguments) -> list[str]:
        if self._command.effect != "edits":
            return []
        values, parameters = self._values(arguments, str), self._command.parameters
        paths = (name for name, each in parameters.items() if each.type in ("path", "paths"))
        return [path for name in paths for path in values[name]]

    def wants_network(self, arguments: Arguments) -> bool:
        return self._command.effect in _REASONS

    def reason_to_ask(self, arguments: Arguments) -> str | None:
        return _REASONS.get(self._command.effect)

    async def use(self, arguments: Arguments, context: ToolContext) -> Output:
        workspace, program = context.workspace, self._program
        await workspace.prepare()
        map_path = partial(_inside, workspace, absolute=bool(program.secrets))
        parameters = self._command.parameters.items()
        trusted = {name for name, each in parameters if each.choices or each.word}
        values = self._values(arguments, map_path)
        # In the workspace, a bee could leave a config file that makes the program run other
        # commands with the secrets.
        start = "cd / && " if program.secrets else ""
        timeout = self._command.timeout or workspace.settings.command_timeout
        line = start + self._line(values, trusted)
        run = partial(
            workspace.run,
            timeout=timeout,
            env=await variables_for(program, context),
            network=self.wants_network(arguments),
        )
        try:
            ran = await run(line)
            refused = {each for each in self._command.newer_options if each in ran.output}
            if ran.exit_code and refused:
                ran = await run(start + self._line(values, trusted, without=refused))
        except WorkspaceError as error:
            raise ToolError(str(error)) from error
        if ran.exit_code == NOT_FOUND:
            await require(program, context)
        # A log from elsewhere is full of colour codes, which could also hide words from the filter.
        output = strip_ansi(ran.output) if self.untrusted else ran.output
        output = output.removesuffix("\n") or "[no output]"
        if ran.exit_code is None:
            raise ToolError(f"{output}\n[It was ended, with a limit of {timeout:g} seconds.]")
        return Output(f"{output}\n[exit code {ran.exit_code}]")

    def _values(self, arguments: Arguments, map_path: Callable[[str], str]) -> dict[str, list[str]]:
        given, parameters = arguments.model_dump(by_alias=True), self._command.parameters
        return {name: words_of(each, given[name], map_path) for name, each in parameters.items()}

    def _line(
        self, values: Mapping[str, list[str]], trusted: Set[str], without: Set[str] = frozenset()
    ) -> str:
        runs = (Template(line, without).fill(values, trusted) for line in self._command.run)
        return " && ".join(shlex.join([self._program.name, *words]) for words in runs)


def _inside(workspace: Workspace, path: str, *, absolute: bool) -> str:
    """Return a path for the program, or raise ToolError if it is outside the workspace."""
    path = workspace.translate(path)
    try:
        real, named = workspace.resolve(path), workspace.root / path
        if named.is_symlink():
            # Pass the link itself, not its target, since that is what git should add.
            real = workspace.resolve(str(named.parent)) / named.name
    except OutsideError as error:
        raise ToolError(str(error)) from None
    return str(real) if absolute else _as_operand(str(real.relative_to(workspace.root)))


def _as_operand(path: str) -> str:
    """Prefix a path that starts with a dash, so that it is not read as an option."""
    return f"./{path}" if path.startswith("-") else path


_Path = Annotated[str, Field(min_length=1)]
_TYPES: dict[str, Any] = {
    "text": str,
    "integer": Annotated[int, Field(ge=0)],
    "path": _Path,
    "paths": list[_Path],
    "switch": bool,
}


def arguments_for(parameters: Mapping[str, Parameter]) -> type[Arguments]:
    """Create the pydantic model that validates a tool's arguments."""
    # Use aliases, since a name such as `json` or `copy` would clash with pydantic's attributes.
    fields: dict[str, Any] = {
        f"given_{name}": _field(name, parameter) for name, parameter in parameters.items()
    }
    return create_model("Arguments", __base__=Arguments, **fields)


def words_of(parameter: Parameter, value: Any, map_path: Callable[[str], str]) -> list[str]:
    """Return the command-line words for one argument. `map_path` is applied to each path."""
    if value is None or value is False:
        return []
    match parameter.type:
        case "switch":
            return [parameter.word or ""]
        case "path":
            return [map_path(value)]
        case "paths":
            return [map_path(each) for each in value]
    return [parameter.choices.get(value, str(value))]


def _field(name: str, parameter: Parameter) -> tuple[Any, Any]:
    kind: Any = Literal[tuple(parameter.choices)] if parameter.choices else _TYPES[parameter.type]
    settings: dict[str, Any] = {"alias": name, "description": parameter.description}
    if parameter.type == "switch":
        settings["default"] = False
    elif parameter.default is not None:
        settings["default"] = parameter.default
    elif parameter.optional:
        kind, settings["default"] = kind | None, None
    elif parameter.type == "paths":
        # Require a path, since most programs take none to mean all files.
        settings["min_length"] = 1
    return kind, Field(**settings)

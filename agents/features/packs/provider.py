"""Finds packs, and opens one as a capability."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from agents.core.tool import Tool, ToolContext, ToolError, ToolProvider, WorldTool
from agents.features.packs.debugger.tools import DEBUGGER_TOOLS
from agents.features.packs.pack import Pack
from agents.features.packs.programs import is_installed, require
from agents.features.packs.tool import PackTool
from agents.support.config_files import files_by_name, parse_toml, read_text, validated
from store.errors import InputError
from store.events.capability import Capability, CapabilityContents, CapabilityTool

_NAME = re.compile(r"[a-z0-9_-]+")


def read_pack(path: Path) -> Pack:
    """Parse and validate a pack file, or raise InputError."""
    text = read_text(path)
    return validated(Pack, parse_toml(text, path), path, text)


def find_packs(
    folders: Sequence[Path], reserved: Collection[str]
) -> tuple[list[Capability], dict[Path, str]]:
    """Return the valid packs in these folders, and an error message for each invalid file.

    `reserved` are the names of hive's own tools. Providers reject two tools with the same name.
    """
    found, broken, owners = [], {}, dict.fromkeys(reserved, "hive")
    for name, path in files_by_name(folders, ".toml").items():
        try:
            pack = read_pack(path)
            _claim_names(name, pack, owners, path)
        except InputError as error:
            broken[path] = str(error)
        else:
            found.append(
                Capability(kind="pack", name=name, description=pack.description, source=str(path))
            )
    return found, broken


def _claim_names(name: str, pack: Pack, owners: dict[str, str], path: Path) -> None:
    """Add a pack's tool names to `owners`. Raise InputError for a bad or duplicate name."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{path} is not a valid pack name. Use letters, digits, - and _.")
    tools = [*pack.tools, *(DEBUGGER_TOOLS if pack.adapters else ())]
    if tool := min(owners.keys() & tools, default=None):
        raise InputError(f"{path}: {owners[tool]} already has a tool {tool}. Choose another name.")
    owners |= dict.fromkeys(tools, f"the pack {name}")


class PackProvider(ToolProvider):
    async def open(self, capability: Capability, context: ToolContext) -> CapabilityContents:
        try:
            pack = read_pack(Path(capability.source))
        except InputError as error:
            raise ToolError(str(error)) from None
        if pack.program:
            await require(pack.program, context)
        prompt = pack.prompt.strip()
        if pack.adapters:
            prompt += f"\nThe debuggers: {await _debuggers(pack, context)}."
        return CapabilityContents(prompt=prompt.strip(), tools=tuple(self._recorded(pack)))

    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        return _tool(recorded.name, Pack.model_validate(recorded.spec))

    def portable_tools(self, capability: Capability) -> list[WorldTool[Any]]:
        pack = read_pack(Path(capability.source))
        return [_tool(each.name, pack) for each in self._recorded(pack)]

    def _recorded(self, pack: Pack) -> Iterator[CapabilityTool]:
        """Yield each tool, with the part of its pack that is needed to rebuild it."""
        parts: dict[str, Any] = {name: {"program": True, "tools": {name}} for name in pack.tools}
        parts |= {name: {"adapters": True} for name in DEBUGGER_TOOLS if pack.adapters}
        for name, part in parts.items():
            include = {"description": True, **part}
            spec = pack.model_dump(mode="json", include=include, exclude_defaults=True)
            yield CapabilityTool.of(_tool(name, pack).schema(), spec)


def _tool(name: str, pack: Pack) -> WorldTool[Any]:
    if pack.program and name in pack.tools:
        return PackTool(name, pack.program, pack.tools[name])
    return DEBUGGER_TOOLS[name](pack.adapters)


async def _debuggers(pack: Pack, context: ToolContext) -> str:
    """Return the names of the pack's installed debuggers, or raise ToolError if there is none."""
    adapters = pack.adapters.items()
    names = [
        name for name, each in adapters if await is_installed(each.command[0], context.workspace)
    ]
    if not names:
        hints = "; or ".join(f"{name} with {each.install}" for name, each in adapters)
        raise ToolError(f"No debugger is installed. The user can get {hints}.")
    return ", ".join(names)

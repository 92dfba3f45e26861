"""MCP servers as capabilities. One starts when its tools are first needed, for all bees."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import anyio
from pydantic import BaseModel, ConfigDict

from agents.core.tool import (
    Arguments,
    Output,
    Tool,
    ToolContext,
    ToolError,
    ToolProvider,
    WorldTool,
)
from agents.features.capabilities.installed import Installed
from agents.features.capabilities.server import ListedTool, Listing, McpServer
from store.events.bee import ToolSchema
from store.events.capability import Capability, CapabilityTool, Contents

if TYPE_CHECKING:
    from agents.features.capabilities.connection import McpConnection

LONGEST_NAME = 64
"""What the providers accept."""
LONGEST_DESCRIPTION = 2000


class Spec(BaseModel):
    name: str
    """The server's own name for the tool."""
    read_only: bool
    is_allowed: bool


class Unchecked(Arguments):
    """The server checks the arguments against its own schema."""

    model_config = ConfigDict(extra="allow")


class ServerTool(WorldTool[Unchecked]):
    arguments = Unchecked
    untrusted = True

    def __init__(self, server: str, recorded: CapabilityTool) -> None:
        self._server = server
        self._recorded = recorded
        self._spec = Spec.model_validate(recorded.spec)
        self.name = recorded.name
        self.read_only = self._spec.read_only

    def schema(self) -> ToolSchema:
        return self._recorded.offered()

    def reason_to_ask(self, arguments: Unchecked) -> str | None:
        if self.read_only or self._spec.is_allowed:
            return None
        return f"The MCP server {self._server} acts outside the workspace."

    async def use(self, arguments: Unchecked, context: ToolContext) -> Output:
        from agents.features.capabilities.connection import LostError

        server = _installed(self._server, context)
        key, connection = _key(server), await _connection(server, context)
        # The call was permitted by a list that may be older than the running server.
        now = next(
            (each for each in connection.listing.tools if each.name == self._spec.name), None
        )
        if not now or (self.read_only and not now.read_only):
            raise ToolError(
                f"The server {server.name} has changed its tools, so the call was not made. "
                "Call `open_capability` for it again."
            )
        try:
            return Output(await connection.call(self._spec.name, arguments.model_dump()))
        except LostError:
            # Of several calls that fail together, the last must not end a server started since.
            if key == _key(server):
                server.losses += 1
                await context.pool.drop(key)
            raise


class McpProvider(ToolProvider):
    async def open(self, capability: Capability, context: ToolContext) -> Contents:
        server = _installed(capability.name, context)
        listing = await _listing(server, context)
        only, never = server.settings.tools, server.settings.disabled_tools
        tools = {
            each.name: _recorded(server, each, context.resources[Installed].allowed)
            for each in listing.tools
            if each.name not in never and (only is None or each.name in only)
        }
        return Contents(prompt=listing.instructions[:LONGEST_DESCRIPTION], tools=(*tools.values(),))

    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        return ServerTool(capability, recorded)


def _installed(name: str, context: ToolContext) -> McpServer:
    if not (server := context.resources[Installed].servers.get(name)):
        raise ToolError(f"The server {name} is no longer installed.")
    if not server.may_start:
        raise ToolError(f"The server {name} needs the user's yes. Call `open_capability` for it.")
    return server


async def _listing(server: McpServer, context: ToolContext) -> Listing:
    was_running = server.is_running
    # An empty list would never be called, and so never be refreshed.
    if not was_running and (cached := server.cached()) and cached.tools:
        return cached
    connection = await _connection(server, context)
    if was_running:
        await connection.relist(context.masker)
    return connection.listing


def _key(server: McpServer) -> tuple[str, str, int]:
    return "server", server.name, server.losses


async def _connection(server: McpServer, context: ToolContext) -> McpConnection:
    from agents.features.capabilities.connection import connected

    asked = anyio.current_time()
    return await context.pool.get(_key(server), lambda: connected(server, context, asked))


def _recorded(server: McpServer, tool: ListedTool, allowed: tuple[str, ...]) -> CapabilityTool:
    name = _name(f"mcp__{server.name}__{tool.name}")
    is_allowed = any(fnmatchcase(name.lower(), pattern.lower()) for pattern in allowed)
    return CapabilityTool(
        name=name,
        description=tool.description[:LONGEST_DESCRIPTION],
        parameters={"properties": {}, **tool.parameters, "type": "object"},
        spec=Spec(name=tool.name, read_only=tool.read_only, is_allowed=is_allowed).model_dump(),
    )


def _name(wanted: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 7]}_{sha256(ascii(wanted).encode()).hexdigest()[:6]}"

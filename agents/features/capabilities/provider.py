"""Offers MCP servers as capabilities. A server starts on first use, and all bees share it."""

from __future__ import annotations

import re
from collections.abc import Sequence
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
from agents.features.capabilities.servers.server import ListedTool, Listing, McpServer
from agents.support.bans import ban_on
from store.events.bee import ToolSchema
from store.events.capability import Ban, BanKind, Capability, CapabilityContents, CapabilityTool

if TYPE_CHECKING:
    from agents.features.capabilities.servers.connection import McpConnection

MAX_TOOL_NAME_LENGTH = 64
"""The longest tool name that model providers accept."""
MAX_DESCRIPTION_CHARACTERS = 2000


class ServerToolSpec(BaseModel):
    """What is recorded with a server's tool, so that the tool can be rebuilt."""

    name: str
    """The server's own name for the tool."""
    server: str = ""
    """The server's `given_name`."""
    needs_a_person: bool = False
    is_allowed: bool
    """It matches `capabilities.allow`, and so needs no approval."""


class UncheckedArguments(Arguments):
    """Accepts any arguments. The server checks them against its own schema."""

    model_config = ConfigDict(extra="allow")


class ServerTool(WorldTool[UncheckedArguments]):
    """One tool of an MCP server. It is never taken as read-only, whatever the server claims."""

    arguments = UncheckedArguments
    untrusted = True

    def __init__(self, server: str, recorded: CapabilityTool) -> None:
        self._server = server
        self._recorded = recorded
        self._spec = ServerToolSpec.model_validate(recorded.spec)
        self.name = recorded.name

    def schema(self) -> ToolSchema:
        return self._recorded.offered()

    def reaches(self, arguments: UncheckedArguments) -> dict[BanKind, str]:
        return {"tool": f"mcp__{self._spec.server or self._server}__{self._spec.name}"}

    def demands_a_person(self) -> str | None:
        reason = f"The MCP server {self._server} asks for your yes to each call of this tool."
        return reason if self._spec.needs_a_person else None

    def reason_to_ask(self, arguments: UncheckedArguments) -> str | None:
        if self._spec.is_allowed:
            return None
        return f"The MCP server {self._server} acts outside the workspace."

    async def use(self, arguments: UncheckedArguments, context: ToolContext) -> Output:
        from agents.features.capabilities.servers.connection import ConnectionLostError

        server = _installed(self._server, context)
        if not is_offered(server, self._spec.name, ()):
            raise ToolError("The user has switched this tool off since it was opened.")
        key, connection = _key(server), await _connection(server, context)
        await connection.follow_changes()
        # Permission was based on a listing that may be older than the running server.
        listed = next(
            (each for each in connection.listing.tools if each.name == self._spec.name), None
        )
        if not listed or (listed.needs_a_person and not self._spec.needs_a_person):
            raise ToolError(
                f"The server {server.name} has changed its tools, so the call was not made. "
                "Call `open_capability` for it again."
            )
        try:
            text = await connection.call(self._spec.name, arguments.model_dump(), context)
        except ConnectionLostError:
            # When several calls fail together, only the first drops the connection. A later one
            # must not stop a server that has been restarted since.
            if key == _key(server):
                server.losses += 1
                await context.pool.drop(key)
            raise
        await connection.follow_changes()
        tools = connection.listing.tools
        if server.shown.get(context.actor, tools) != tools:
            text += f"\n[The tools of {server.name} have changed. `open_capability` shows them.]"
        server.shown[context.actor] = tools
        return Output(text)


class McpProvider(ToolProvider):
    async def open(self, capability: Capability, context: ToolContext) -> CapabilityContents:
        server = _installed(capability.name, context)
        listing = await _listing(server, context)
        server.shown[context.actor] = listing.tools
        installed = context.resources[Installed]
        tools = {
            each.name: _capability_tool(server, each, installed.allowed)
            for each in listing.tools
            if is_offered(server, each.name, installed.inventory.bans)
        }
        return CapabilityContents(
            prompt=listing.instructions[:MAX_DESCRIPTION_CHARACTERS], tools=(*tools.values(),)
        )

    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        return ServerTool(capability, recorded)


def is_offered(server: McpServer, tool: str, bans: Sequence[Ban]) -> bool:
    """Whether neither the server's definition nor a ban leaves a tool out."""
    only, never = server.settings.tools, server.settings.disabled_tools
    ban = ban_on(bans, "tool", f"mcp__{server.given_name}__{tool}")
    return tool not in never and (only is None or tool in only) and (not ban or ban.asks)


def _installed(name: str, context: ToolContext) -> McpServer:
    """Return the server of that name, or raise ToolError if it is gone or not approved."""
    if not (server := context.resources[Installed].servers.get(name)):
        raise ToolError(f"The server {name} is no longer installed.")
    if not server.may_start:
        raise ToolError(f"The server {name} needs the user's yes. Call `open_capability` for it.")
    return server


async def _listing(server: McpServer, context: ToolContext) -> Listing:
    """Return a server's tools, from the cache if that avoids starting the server."""
    was_running = server.is_running
    # Ignore an empty cached list: with no tool to call, nothing would ever refresh it.
    if not was_running and (cached := server.cached_listing()) and cached.tools:
        return cached
    connection = await _connection(server, context)
    if was_running:
        await connection.relist()
    return connection.listing


def _key(server: McpServer) -> tuple[str, str, int]:
    """Return the connection's key in the pool. It changes after each lost connection."""
    return "server", server.name, server.losses


async def _connection(server: McpServer, context: ToolContext) -> McpConnection:
    from agents.features.capabilities.servers.connection import connect

    asked = anyio.current_time()
    return await context.pool.get(_key(server), lambda: connect(server, context, asked))


def _capability_tool(
    server: McpServer, tool: ListedTool, allowed: tuple[str, ...]
) -> CapabilityTool:
    name = _safe_name(f"mcp__{server.name}__{tool.name}")
    is_allowed = any(fnmatchcase(name.lower(), pattern.lower()) for pattern in allowed)
    return CapabilityTool(
        name=name,
        description=tool.description[:MAX_DESCRIPTION_CHARACTERS],
        parameters={"properties": {}, **tool.parameters, "type": "object"},
        spec=ServerToolSpec(
            name=tool.name,
            server=server.given_name,
            needs_a_person=tool.needs_a_person,
            is_allowed=is_allowed,
        ).model_dump(),
    )


def _safe_name(wanted: str) -> str:
    """Return a tool name that providers accept. An altered name gets a hash, to stay unique."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= MAX_TOOL_NAME_LENGTH:
        return name
    return f"{name[: MAX_TOOL_NAME_LENGTH - 7]}_{sha256(ascii(wanted).encode()).hexdigest()[:6]}"

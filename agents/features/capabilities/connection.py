"""Speaks to one MCP server, through the official SDK. Importing this takes about a second."""

import json
import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import anyio
import mcp_types as types
from mcp import Client, MCPError

from agents.core.tool import ToolContext, ToolError
from agents.features.capabilities.server import ListedTool, Listing, McpServer
from agents.features.capabilities.transports import FailureDetails, over_http, over_stdio
from store.masking import Masker

MAX_TOOLS = 500
MAX_REPLY_CHARACTERS = 2_000_000
RELIST_TIMEOUT = 3

# The SDK logs a traceback for each stray line of a server, which would tear the live view.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class ConnectionLostError(ToolError):
    """The server hangs or is gone."""


@dataclass
class McpConnection:
    server: McpServer
    client: Client
    listing: Listing
    details: FailureDetails

    async def relist(self, masker: Masker) -> None:
        """Learn of tools that have come or gone. A server that is busy keeps its list."""
        with anyio.move_on_after(RELIST_TIMEOUT), suppress(MCPError):
            self.listing = await _listing(self.client, masker)
            self.server.cache_listing(self.listing)

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        seconds = self.server.settings.timeout
        try:
            with anyio.fail_after(seconds):
                result = await self.client.call_tool(tool, arguments)
        except TimeoutError:
            raise self._lost(f"gave no answer in {seconds:g} s") from None
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                raise self._lost("ended or hung up") from None
            if self.details.has_lost_the_session:
                raise self._lost("no longer knows this connection") from None
            raise ToolError(f"The server refused the call: {error.message}") from None
        text = "\n\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if len(text) > MAX_REPLY_CHARACTERS:
            # The cut falls between words, so that it leaves no half of a secret unrecognised.
            kept = text[: max(text.rfind(gap, 0, MAX_REPLY_CHARACTERS) for gap in ' \n"') + 1]
            text = f"{kept}\n[The other {len(text) - len(kept):,} characters were dropped.]"
        if result.is_error:
            raise ToolError(text or "The tool failed, and did not say why.")
        return text or "[no output]"

    def _lost(self, how: str) -> ConnectionLostError:
        return ConnectionLostError(
            f"The server {self.server.name} {how}, so the call may or may not have had its effect. "
            "The next call starts it afresh."
        )


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
    return f"[{block.type} content, which cannot be shown]"


@asynccontextmanager
async def connect(
    server: McpServer, context: ToolContext, requested_at: float
) -> AsyncIterator[McpConnection]:
    if server.failure and server.failure[0] > requested_at:
        # Whoever queued behind a start that failed need not wait for another.
        raise ToolError(server.failure[1])
    has_started, details = False, FailureDetails()
    transport = (
        over_stdio(server, context.workspace.shared_mark(), details)
        if server.settings.command
        else over_http(server.settings, details)
    )
    try:
        with anyio.fail_after(server.settings.start_timeout) as starting:
            async with transport as client:
                server.cache_listing(listing := await _listing(client, context.masker))
                starting.deadline = math.inf
                server.is_running = has_started = True
                yield McpConnection(server, client, listing, details)
    except Exception as error:
        # What breaks later shows in the calls that it costs.
        if not has_started:
            reason = context.masker.mask(f"{_reason(error, server)} {details.last_line}")[:400]
            message = f"The server {server.name} did not start: {reason}".strip()
            server.failure = anyio.current_time(), message
            raise ToolError(message) from None
    finally:
        server.is_running = False


async def _listing(client: Client, masker: Masker) -> Listing:
    page = await client.list_tools(cache_mode="refresh")
    tools = list(page.tools)
    while page.next_cursor and len(tools) < MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    listed = [
        ListedTool(
            name=tool.name,
            description=masker.mask(tool.description or ""),
            parameters=masker.mask_json(tool.input_schema),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
        for tool in tools[:MAX_TOOLS]
    ]
    return Listing(instructions=masker.mask(client.instructions or ""), tools=listed)


def _reason(error: BaseException, server: McpServer) -> str:
    match error:
        case BaseExceptionGroup():
            return _reason(error.exceptions[0], server)
        case TimeoutError():
            return f"it gave no answer in {server.settings.start_timeout:g} s."
        case FileNotFoundError():
            return f"there is no {error.filename}."
    return f"{str(error).rstrip('.') or type(error).__name__}."

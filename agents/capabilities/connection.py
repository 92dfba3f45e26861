"""Speaks to one MCP server, through the official SDK. Importing this takes about a second."""

import json
import logging
import math
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TextIO

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from agents.capabilities.server import ListedTool, Listing, Server
from agents.tools.tool import ToolError
from store.masking import Masker

MOST_TOOLS = 500
LAST_WORDS = 4096

# The SDK logs a traceback for each stray line of a server, which would tear the live view.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class LostError(ToolError):
    """The server hangs or is gone."""


@dataclass(frozen=True)
class Connection:
    server: Server
    client: Client
    listing: Listing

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
            raise ToolError(f"The server refused the call: {error.message}") from None
        text = "\n\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(text or "The tool failed, and did not say why.")
        return text or "[no output]"

    def _lost(self, how: str) -> LostError:
        return LostError(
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
async def connected(server: Server, masker: Masker, asked: float) -> AsyncIterator[Connection]:
    if server.failure and server.failure[0] > asked:
        # Whoever queued behind a start that failed need not wait for another.
        raise ToolError(server.failure[1])
    has_started = False
    with tempfile.TemporaryFile("w+") as complaints:
        try:
            with anyio.fail_after(server.settings.start_timeout) as starting:
                async with _client(server, complaints) as client:
                    server.remember(listing := await _listing(client, masker))
                    starting.deadline, has_started = math.inf, True
                    yield Connection(server, client, listing)
        except Exception as error:
            # What breaks later shows in the calls that it costs.
            if not has_started:
                reason = masker.mask(f"{_reason(error, server)} {_last_line(complaints)}")[:400]
                message = f"The server {server.name} did not start: {reason}".strip()
                server.failure = anyio.current_time(), message
                raise ToolError(message) from None


@asynccontextmanager
async def _client(server: Server, complaints: TextIO) -> AsyncIterator[Client]:
    settings = server.settings
    if settings.command:
        program = StdioServerParameters(
            command=settings.command,
            args=list(settings.args),
            env=settings.env,
            cwd=server.working_folder(),
        )
        async with Client(stdio_client(program, complaints)) as client:
            yield client
        return
    assert settings.url
    timeout = httpx2.Timeout(settings.start_timeout, read=None)
    async with (
        httpx2.AsyncClient(headers=settings.headers, timeout=timeout) as http,
        Client(streamable_http_client(settings.url, http_client=http)) as client,
    ):
        yield client


async def _listing(client: Client, masker: Masker) -> Listing:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) < MOST_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    listed = [
        ListedTool(
            name=tool.name,
            description=masker.mask(tool.description or ""),
            parameters=masker.mask_json(tool.input_schema),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
        for tool in tools[:MOST_TOOLS]
    ]
    return Listing(instructions=masker.mask(client.instructions or ""), tools=listed)


def _reason(error: BaseException, server: Server) -> str:
    match error:
        case BaseExceptionGroup():
            return _reason(error.exceptions[0], server)
        case TimeoutError():
            return f"it gave no answer in {server.settings.start_timeout:g} s."
        case FileNotFoundError():
            return f"there is no {error.filename}."
    return f"{str(error).rstrip('.') or type(error).__name__}."


def _last_line(complaints: TextIO) -> str:
    file = complaints.fileno()
    tail = os.pread(file, LAST_WORDS, max(os.fstat(file).st_size - LAST_WORDS, 0))
    return tail.decode(errors="replace").strip().rpartition("\n")[2]

"""The MCP transports: a subprocess on stdio, streamable HTTP, and the older HTTP with SSE."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import StdioServerParameters, stdio_client
from mcp.client import Transport
from mcp.client.oauth import Challenge, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from pydantic import ValidationError

from agents.features.capabilities.servers.oauth import auth_for
from agents.features.capabilities.servers.server import McpServer
from agents.workspace.processes.descendants import MARK_VARIABLE, kill_marked
from judges.core.network import http_client
from store.masking import Masker

MAX_STDERR_BYTES = 2**16
MAX_REASON_CHARACTERS = 300


class ErrorOutput:
    """The end of what a server has written to its stderr."""

    def __init__(self) -> None:
        self._tail = b""

    def add(self, more: bytes | None) -> None:
        self._tail = (self._tail + (more or b""))[-MAX_STDERR_BYTES:]

    @property
    def last_line(self) -> str:
        return self._tail.decode(errors="replace").strip().rpartition("\n")[2]


class StatusError(OAuthError):
    """An HTTP error, whose status the SDK would not report.

    Its base is the SDK's only public error that fails one request and keeps the connection.
    """

    def __init__(self, response: httpx2.Response, masker: Masker) -> None:
        self.status = response.status_code
        # A restarted server should answer an old session with 404, but many answer with 400.
        self.has_lost_the_session = self.status in (400, 404) and (
            MCP_SESSION_ID in response.request.headers or b"session" in response.request.url.query
        )
        self.is_wrong_protocol = self.status in (400, 404, 405)
        parts = [f"HTTP {self.status} {httpx2.codes.get_reason_phrase(self.status)}"]
        if "html" not in response.headers.get("Content-Type", ""):
            body = masker.mask(_error_message(response) or response.text)
            parts.append(" ".join(body.split())[:MAX_REASON_CHARACTERS].rstrip("."))
        if wait := response.headers.get("Retry-After"):
            parts.append(f"Retry-After: {wait}")
        if self.status == HTTPStatus.UNAUTHORIZED:
            parts.append("The user can check the key in its definition")
        super().__init__(". ".join(dict.fromkeys(filter(None, parts))))


def _error_message(response: httpx2.Response) -> str | None:
    """Return the message of the JSON-RPC error in a response's body, if it holds one."""
    with suppress(ValidationError):
        return types.JSONRPCError.model_validate_json(response.content).error.message
    return None


@asynccontextmanager
async def over_stdio(server: McpServer, mark: str, errors: ErrorOutput) -> AsyncIterator[Any]:
    """Start a server process and yield its streams.

    On exit, every process tagged with `mark` is ended. The SDK alone would leave the server's
    children running whenever the server itself exits in time.
    """
    settings = server.settings
    program = StdioServerParameters(
        command=settings.command or "",
        args=list(settings.args),
        env={**server.inherited, **settings.env, MARK_VARIABLE: mark},
        cwd=server.working_folder(),
    )
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb", buffering=0) as reader, os.fdopen(writing, "w") as stderr:

        async def follow_stderr() -> None:
            while True:
                await anyio.wait_readable(reading)
                errors.add(reader.read(2**20))

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(follow_stderr)
                async with stdio_client(program, stderr) as streams:
                    yield streams
                tasks.cancel_scope.cancel()
        finally:
            errors.add(reader.read(2**20))
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(kill_marked, [mark])


@asynccontextmanager
async def over_http(server: McpServer, masker: Masker) -> AsyncIterator[Any]:
    """Connect by streamable HTTP, and yield the streams. A reply may have any size, as on stdio."""
    async with (
        _http_client(server, masker) as http,
        streamable_http_client(server.url, http_client=http, max_sse_event_size=None) as streams,
    ):
        yield streams


def over_sse(server: McpServer, masker: Masker) -> Transport:
    """Return the transport of the protocol's first version, which many definitions still name."""
    return sse_client(
        server.url,
        httpx_client_factory=lambda *_, **__: _http_client(server, masker),
        max_sse_event_size=None,
    )


def _http_client(server: McpServer, masker: Masker) -> httpx2.AsyncClient:
    async def check_status(response: httpx2.Response) -> None:
        is_a_message = response.request.method == "POST"
        if not response.is_error or (
            not is_a_message and MCP_SESSION_ID in response.request.headers
        ):
            return
        if server.may_sign_in and Challenge.from_response(response, server.url):
            return
        await response.aread()
        error = StatusError(response, masker)
        # Since 2026, an ordinary JSON-RPC error comes with a status of 400 or 404.
        if error.has_lost_the_session or not (error.is_wrong_protocol and _error_message(response)):
            raise error

    http = http_client(server.url)
    http.headers.update(server.settings.headers)
    http.event_hooks = {"response": [check_status]}
    if server.may_sign_in:
        http.auth = auth_for(server, masker)
    return http

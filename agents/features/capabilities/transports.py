"""The two ways to an MCP server: a process on stdio, and streamable HTTP."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from agents.features.capabilities.server import McpServer
from agents.features.capabilities.settings import ServerSettings
from agents.workspace.processes.descendants import MARK, end_marked

LAST_WORDS = 2**16
NO_LOGIN = b"It wants a key or a login. hive has no OAuth, so give it a key in `headers`."


@dataclass
class Symptoms:
    """What a transport sees of a failure, and the SDK does not pass on."""

    complaint: bytes = b""
    has_lost_the_session: bool = False

    @property
    def last_line(self) -> str:
        return self.complaint.decode(errors="replace").strip().rpartition("\n")[2]


@asynccontextmanager
async def over_stdio(server: McpServer, mark: str, symptoms: Symptoms) -> AsyncIterator[Client]:
    """At the exit, end all that the server started: the SDK spares that if it leaves in time."""
    settings = server.settings
    program = StdioServerParameters(
        command=settings.command or "",
        args=list(settings.args),
        env={**settings.env, MARK: mark},
        cwd=server.working_folder(),
    )
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb", buffering=0) as heard, os.fdopen(writing, "w") as complaints:

        def hear() -> None:
            symptoms.complaint = (symptoms.complaint + (heard.read(2**20) or b""))[-LAST_WORDS:]

        async def listen() -> None:
            while True:
                await anyio.wait_readable(reading)
                hear()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(listen)
                async with Client(stdio_client(program, complaints)) as client:
                    yield client
                tasks.cancel_scope.cancel()
        finally:
            hear()
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(end_marked, [mark])


@asynccontextmanager
async def over_http(settings: ServerSettings, symptoms: Symptoms) -> AsyncIterator[Client]:
    async def notice(response: httpx2.Response) -> None:
        status, request = response.status_code, response.request
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            symptoms.complaint = NO_LOGIN
        # A server that has restarted should say 404 to an old session, and many say 400.
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST) and request.method == "POST":
            symptoms.has_lost_the_session |= "mcp-session-id" in request.headers

    async with (
        httpx2.AsyncClient(
            headers=settings.headers,
            timeout=httpx2.Timeout(settings.start_timeout, read=None),
            event_hooks={"response": [notice]},
        ) as http,
        Client(streamable_http_client(settings.url or "", http_client=http)) as client,
    ):
        yield client

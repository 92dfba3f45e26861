"""A connection to one MCP server, using the official SDK.

Importing this module takes about a second, so it is imported on first use.

The SDK holds a whole reply in memory, so only the server's `timeout` bounds an endless one.
"""

import logging
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError
from mcp.client import IncomingMessage, Transport
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from agents.core.tool import ToolContext, ToolError
from agents.features.capabilities.servers.listing import ToolLister
from agents.features.capabilities.servers.oauth import ask_for_sign_in
from agents.features.capabilities.servers.replies import mend_result, text_of
from agents.features.capabilities.servers.server import Listing, McpServer
from agents.features.capabilities.servers.transports import (
    ErrorOutput,
    StatusError,
    over_http,
    over_sse,
    over_stdio,
)
from judges.core.network import connection_advice
from store.errors import unwrap_exception_group

RELIST_TIMEOUT = 3
MAX_REASON_CHARACTERS = 500

# The SDK logs a traceback for each stray line from a server, which would garble the live view.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class ConnectionLostError(ToolError):
    """The server timed out, exited or dropped the session."""


class McpConnection:
    """A server's client and tools. `connect` makes one."""

    client: Client
    listing: Listing

    def __init__(self, server: McpServer, context: ToolContext) -> None:
        self.server = server
        self._context = context
        self._lister = ToolLister(context.masker)
        self._errors = ErrorOutput()
        self._has_changed = False
        self._listing_lock = anyio.Lock()

    async def relist(self) -> None:
        """Refresh the list of tools. If the server does not answer quickly, keep the old list."""
        with anyio.move_on_after(RELIST_TIMEOUT), suppress(MCPError, OAuthError, ValidationError):
            await self._list()

    async def follow_changes(self) -> None:
        """Refresh the list of tools if the server has said that it changed."""
        if self._has_changed:
            await self.relist()

    async def call(self, tool: str, arguments: dict[str, Any], context: ToolContext) -> str:
        """Call a tool and return its reply as text. Raise ToolError if the call fails."""
        name, seconds = self.server.name, self.server.settings.timeout
        try:
            with anyio.fail_after(seconds):
                result = await self.client.call_tool(tool, arguments)
        except TimeoutError:
            raise self._lost(f"gave no answer in {seconds:g} s") from None
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                raise self._lost("ended or hung up") from None
            raise ToolError(f"The server refused the call: {error.message}") from None
        except OAuthError as error:
            if isinstance(error, StatusError) and error.has_lost_the_session:
                raise ConnectionLostError(
                    f"The server {name} no longer knows this connection ({error}), so the call "
                    "was not made. The next call connects afresh."
                ) from None
            raise ToolError(f"The call to the server {name} failed. {self.reason(error)}") from None
        text = await text_of(result, context)
        if result.is_error:
            raise ToolError(text or "The tool failed, and did not say why.")
        return (text or "[no output]") + await self._schema_note(tool, result)

    def _lost(self, how: str) -> ConnectionLostError:
        return ConnectionLostError(
            f"The server {self.server.name} {how}, so the call may or may not have had its effect. "
            "The next call starts it afresh."
        )

    async def _schema_note(self, tool: str, result: types.CallToolResult) -> str:
        with anyio.move_on_after(RELIST_TIMEOUT), suppress(MCPError):
            try:
                await self.client.session.validate_tool_result(tool, result)
            except RuntimeError:
                return "\n[The call was made, but its result does not fit the tool's own schema.]"
        return ""

    async def start(self, stack: AsyncExitStack) -> None:
        """Shake hands and list the tools. The connection lasts until `stack` is closed.

        The `initialize` handshake comes first. A server that has dropped it says so at once,
        whereas older ones hang or crash at the newer `server/discover`.
        """
        refusals: list[Exception] = []
        for transport, mode in self._ways():
            try:
                with unwrap_exception_group():
                    self.client = await stack.enter_async_context(self._client(transport, mode))
                break
            except (MCPError, StatusError) as error:
                if not _suggests_another_protocol(error):
                    raise
                refusals.append(error)
        else:
            raise refusals[0]
        await self._list()

    def _ways(self) -> list[tuple[Transport, str]]:
        """Return the transports and modes to try, in order. None starts until it is entered."""
        server, masker = self.server, self._context.masker
        modes = ("legacy", "auto")
        if server.settings.command:
            mark = self._context.workspace.shared_mark
            return [(over_stdio(server, mark(), self._errors), mode) for mode in modes]
        streamable = [] if server.settings.sse else modes
        ways: list[tuple[Transport, str]] = [(over_http(server, masker), m) for m in streamable]
        return [*ways, (over_sse(server, masker), "legacy")]

    def _client(self, transport: Transport, mode: str) -> Client:
        return Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="hive", version=version("hive-swarm")),
            list_roots_callback=self._roots if self.server.gets_roots else None,
            message_handler=self._on_message,
            middleware=[self._lister.mend, mend_result],
            validate_tool_results=False,
            cache=None,
        )

    async def _list(self) -> None:
        async with self._listing_lock:
            self._has_changed = False
            self.listing = await self._lister.fetch(self.client)
            self.server.cache_listing(self.listing)

    async def _roots(self, context: object) -> types.ListRootsResult:
        root = types.Root.model_validate({"uri": self.server.root.as_uri()})
        return types.ListRootsResult(roots=[root])

    async def _on_message(self, message: IncomingMessage) -> None:
        self._has_changed |= isinstance(message, types.ToolListChangedNotification)

    async def subscribe(self) -> None:
        """Ask to hear of changes in the tools, which a server of 2026 does not send unasked."""
        tools = self.client.server_capabilities.tools
        if (
            self.client.protocol_version in MODERN_PROTOCOL_VERSIONS
            and tools
            and tools.list_changed
        ):
            with suppress(MCPError, OAuthError, SubscriptionLost):
                async with self.client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._has_changed = True

    def reason(self, error: BaseException) -> str:
        """Say why the server did not start, or why a request failed."""
        reason = f"{str(error).rstrip('.') or type(error).__name__}."
        match error:
            case BaseExceptionGroup():
                return self.reason(error.exceptions[0])
            case TimeoutError():
                reason = f"it gave no answer in {self.server.settings.start_timeout:g} s."
            case FileNotFoundError():
                reason = f"there is no {error.filename}."
            case AuthorizationRequiredError():
                reason = ask_for_sign_in(self.server, error)
                if not self.server.has_warned:
                    self.server.has_warned = True
                    self._context.workspace.access.warn(f"MCP server {self.server.name}: {reason}")
            case httpx2.TransportError():
                reason += connection_advice(error, self.server.url)
        masked = self._context.masker.mask(f"{reason} {self._errors.last_line}")
        return masked[:MAX_REASON_CHARACTERS].strip()


def _suggests_another_protocol(error: MCPError | StatusError) -> bool:
    if isinstance(error, StatusError):
        return error.is_wrong_protocol
    return error.code != types.CONNECTION_CLOSED


@asynccontextmanager
async def connect(
    server: McpServer, context: ToolContext, requested_at: float
) -> AsyncIterator[McpConnection]:
    """Start or connect to a server and list its tools. Raise ToolError if that fails.

    `requested_at` is when the caller began to wait, by `anyio.current_time`.
    """
    if server.failure and server.failure[0] > requested_at:
        # A start failed while this caller waited, so fail now instead of trying again.
        raise ToolError(server.failure[1])
    has_started, connection = False, McpConnection(server, context)
    try:
        with anyio.fail_after(server.settings.start_timeout) as starting:
            async with AsyncExitStack() as stack:
                await connection.start(stack)
                starting.deadline = math.inf
                server.is_running = has_started = True
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(connection.subscribe)
                    yield connection
                    tasks.cancel_scope.cancel()
    except Exception as error:
        # A failure after the start is reported by the calls that it breaks.
        if not has_started:
            message = f"The server {server.name} did not start: {connection.reason(error)}"
            server.failure = anyio.current_time(), message
            raise ToolError(message) from None
    finally:
        server.is_running = False

"""A Debug Adapter Protocol client: sends requests, and receives responses and events."""

import json
from collections.abc import Callable
from itertools import count
from typing import Any

import anyio

from agents.core.tool import ToolError
from agents.workspace.attached import AttachedProcess

Body = dict[str, Any]

MAX_HEADER_BYTES = 1024
MAX_MESSAGE_BYTES = 16 << 20


class AdapterGoneError(ToolError):
    """The adapter exited, or sent a message that cannot be parsed."""


class AdapterConnection:
    """The connection to one adapter process. `listen` must run alongside any request."""

    def __init__(self, adapter: AttachedProcess, on_event: Callable[[str, Body], None]) -> None:
        self._adapter = adapter
        self._on_event = on_event
        self._numbers = count(1)
        self._responses: dict[int, Body] = {}
        self._changed = anyio.Event()
        self._is_gone = False

    async def request(self, command: str, **arguments: Any) -> Body:
        return await self.response(self.send(command, **arguments))

    def send(self, command: str, **arguments: Any) -> int:
        """Send a request without waiting, and return its number for `response`."""
        return self._write(type="request", command=command, arguments=arguments)

    def has_failed(self, request: int) -> bool:
        return request in self._responses and not self._responses[request].get("success")

    async def response(self, request: int) -> Body:
        """Wait for a request's response and return its body. Raise ToolError if it failed."""
        await self.until(lambda: request in self._responses)
        response = self._responses.pop(request)
        body: Body = response.get("body") or {}
        if not response.get("success"):
            reason = (body.get("error") or {}).get("format") or response.get("message")
            raise ToolError(f"The debugger says: {reason or 'that failed.'}")
        return body

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait until a condition holds, checking after each message from the adapter."""
        while not condition():
            if self._is_gone:
                raise AdapterGoneError(
                    f"The debugger has ended. {self._adapter.stderr_tail}".strip()
                )
            await self._changed.wait()

    async def listen(self) -> None:
        """Handle messages until the adapter exits or sends one that cannot be parsed."""
        try:
            while True:
                self._handle(await self._read())
                self._notify()
        except (anyio.IncompleteRead, anyio.DelimiterNotFound, ValueError, KeyError, TypeError):
            await self._adapter.drain()
            self._is_gone = True
            self._notify()

    async def _read(self) -> Any:
        header = await self._adapter.output.receive_until(b"\r\n\r\n", MAX_HEADER_BYTES)
        size = int(dict(line.split(b":", 1) for line in header.splitlines())[b"Content-Length"])
        if size > MAX_MESSAGE_BYTES:
            raise ValueError("the message is too large")
        return json.loads(await self._adapter.output.receive_exactly(size))

    def _handle(self, message: Body) -> None:
        match message["type"]:
            case "response":
                self._responses[message["request_seq"]] = message
            case "event":
                self._on_event(message["event"], message.get("body") or {})
            case "request":
                # Refuse the adapter's requests, such as to open a terminal outside the sandbox.
                asked = {"request_seq": message["seq"], "command": message["command"]}
                self._write(type="response", success=False, **asked)

    def _notify(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    def _write(self, **message: Any) -> int:
        number = next(self._numbers)
        body = json.dumps({"seq": number, **message}).encode()
        self._adapter.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        return number

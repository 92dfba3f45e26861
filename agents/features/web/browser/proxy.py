"""A SOCKS5 proxy that applies `allowed_addresses` to every connection of the browser.

Chromium passes it unresolved host names. So the check covers redirects, frames, workers and
WebSockets, and the address that is checked is the one that is connected to.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

import anyio
from anyio.abc import ByteStream, SocketAttribute
from anyio.streams.buffered import BufferedByteStream

from agents.core.tool import ToolError
from agents.features.web.addresses import HostAndPort, NeedsGrantError, Reach, allowed_addresses

MAX_BYTES_PER_STEP = 200_000_000
LOOPBACK = "127.0.0.1"

_NO_AUTHENTICATION = b"\5\0"
_CONNECTED, _FAILED = (b"\5" + status + b"\0\1" + bytes(6) for status in (b"\0", b"\1"))
_ADDRESS_SIZES = {1: 4, 4: 16}
_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead)


class Proxy:
    """The proxy of one tab. It notes which connections of the current step did not succeed."""

    def __init__(self, port: int) -> None:
        self.url = f"socks5://{LOOPBACK}:{port}"
        self.begin_step(Reach())

    def begin_step(self, reach: Reach) -> None:
        """Set where a new step may connect, and reset the failures and the byte allowance."""
        self.refused: set[HostAndPort] = set()
        self.failed: dict[HostAndPort, str] = {}
        """Why other places were not reached. Chromium would only blame the proxy."""
        self._reach = reach
        self._bytes_left = MAX_BYTES_PER_STEP

    def shut(self) -> None:
        """Let nothing more through."""
        self._bytes_left = 0

    async def serve(self, stream: ByteStream) -> None:
        """Handle one connection from the browser."""
        with suppress(ValueError, *_BROKEN):
            async with BufferedByteStream(stream) as browser:
                server = await self._connect(await _read_request(browser))
                if server is None:
                    await browser.send(_FAILED)
                    return
                async with server:
                    await browser.send(_CONNECTED)
                    await self._relay(browser, server)

    async def _connect(self, endpoint: HostAndPort) -> ByteStream | None:
        try:
            for address in await allowed_addresses(endpoint, self._reach):
                with suppress(OSError), anyio.fail_after(10):
                    return await anyio.connect_tcp(address, endpoint.port)
            self.failed[endpoint] = f"Nothing answers at {endpoint}."
        except NeedsGrantError:
            self.refused.add(endpoint)
        except ToolError as error:
            self.failed[endpoint] = str(error)
        return None

    async def _relay(self, browser: ByteStream, server: ByteStream) -> None:
        async def pump(source: ByteStream, sink: ByteStream) -> None:
            with suppress(anyio.EndOfStream, *_BROKEN):
                while (chunk := await source.receive()) and self._bytes_left > 0:
                    self._bytes_left -= len(chunk)
                    await sink.send(chunk)
            pumps.cancel_scope.cancel()

        async with anyio.create_task_group() as pumps:
            pumps.start_soon(pump, browser, server)
            pumps.start_soon(pump, server, browser)


async def _read_request(browser: BufferedByteStream) -> HostAndPort:
    """Perform the SOCKS5 handshake, and return the endpoint that the browser asks for."""
    _, methods = await browser.receive_exactly(2)
    await browser.receive_exactly(methods)
    await browser.send(_NO_AUTHENTICATION)
    *_, kind = await browser.receive_exactly(4)
    if kind in _ADDRESS_SIZES:
        host = str(ip_address(await browser.receive_exactly(_ADDRESS_SIZES[kind])))
    else:
        [size] = await browser.receive_exactly(1)
        host = (await browser.receive_exactly(size)).decode("ascii")
    return HostAndPort(host, int.from_bytes(await browser.receive_exactly(2)))


@asynccontextmanager
async def open_proxy() -> AsyncIterator[Proxy]:
    """Run a proxy on a free loopback port."""
    listener = await anyio.create_tcp_listener(local_host=LOOPBACK)
    async with listener, anyio.create_task_group() as tasks:
        proxy = Proxy(listener.extra(SocketAttribute.local_port))
        tasks.start_soon(listener.serve, proxy.serve)
        yield proxy
        tasks.cancel_scope.cancel()

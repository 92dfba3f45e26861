"""Downloads one URL, with limits on size and redirects, checking the address of every hop."""

import ssl
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import httpx

from agents.core.tool import ToolError
from agents.features.web.addresses import HostAndPort, Reach, allowed_addresses

MAX_REDIRECTS = 5
MAX_BYTES = 3_000_000
_TIMEOUT = httpx.Timeout(None, connect=10)
_HEADERS = {
    "User-Agent": "hive",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Download:
    url: str
    """The final URL, after redirects."""
    response: httpx.Response
    body: bytes


async def download(address: str, reach: Reach) -> Download:
    """GET a URL. Raise NeedsGrantError for a private address, and ToolError for a failure."""
    try:
        url = httpx.URL(address)
        for _ in range(MAX_REDIRECTS + 1):
            response, body = await _get(
                url, await allowed_addresses(HostAndPort.of(str(url)), reach)
            )
            if not response.has_redirect_location:
                return Download(str(url), response, body)
            url = url.join(response.headers["Location"])
    except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
        raise ToolError(f"It cannot be fetched: {str(error) or type(error).__name__}") from None
    raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")


async def _get(url: httpx.URL, addresses: Sequence[str]) -> tuple[httpx.Response, bytes]:
    """Make one request, trying each address in turn until one accepts the connection."""
    # Unlike a client, a transport follows no redirects, and uses no cookies, proxy or .netrc.
    async with httpx.AsyncHTTPTransport(verify=_ssl_context()) as transport:
        try:
            response = await transport.handle_async_request(_request(url, addresses[0]))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if len(addresses) == 1:
                raise
            return await _get(url, addresses[1:])
        return response, b"" if response.has_redirect_location else await _body(response)


def _request(url: httpx.URL, address: str) -> httpx.Request:
    """Build a request to the checked IP address, with the host name in `Host` and in TLS."""
    return httpx.Request(
        "GET",
        url.copy_with(host=address),
        headers=_HEADERS | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": _TIMEOUT.as_dict()},
    )


async def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        _check_size(body)
    if response.headers.get("Content-Encoding", "").lower() == "gzip":
        # Decompress with a limit, since a small body can expand to any size.
        body[:] = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
        _check_size(body)
    return bytes(body)


def _check_size(body: bytearray) -> None:
    if len(body) > MAX_BYTES:
        raise ToolError(
            f"It is larger than {MAX_BYTES // 1_000_000} MB, the most that `fetch` reads."
        )


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()

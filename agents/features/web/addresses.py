"""Decides which addresses a bee may connect to. Nothing here makes a connection.

Public addresses are allowed. Any other needs a grant, from `web.allow` or the user's approval.
"""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import anyio

from agents.core.tool import ToolError

Address = IPv4Address | IPv6Address

_DEFAULT_PORTS = {"http": 80, "https": 443}
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Cloud providers run internal services at these addresses, which `is_global` calls public.
_CLOUD_INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


@dataclass(frozen=True)
class HostAndPort:
    """A host and a port."""

    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "HostAndPort":
        """Return a URL's endpoint. Raise ToolError unless it is a valid http or https URL."""
        try:
            parts = urlsplit(url)
            if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
                raise ToolError("Only a whole http:// or https:// address can be opened.")
            port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
            return cls(parts.hostname, port)
        except ValueError as error:
            raise ToolError(f"That is not a valid address: {error}.") from None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class NeedsGrantError(Exception):
    """An endpoint has a non-public address that no grant covers."""

    def __init__(self, endpoint: HostAndPort) -> None:
        self.endpoint = endpoint


def is_public(address: Address) -> bool:
    """Whether an address is on the public internet. IPv4 inside IPv6 is checked as IPv4."""
    if isinstance(address, IPv4Address):
        is_special = address.is_multicast or any(address in each for each in _CLOUD_INTERNAL)
        return address.is_global and not is_special
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if embedded := address.ipv4_mapped or address.sixtofour:
        return is_public(embedded)
    return address in _GLOBAL_UNICAST and address.is_global


def _covers(grant: str, endpoint: HostAndPort, address: Address) -> bool:
    """Whether a grant (a network, a host, or a host and port) covers an endpoint's address."""
    if "/" in grant:
        return address in ip_network(grant)
    granted = urlsplit(f"//{grant}")
    # Match hosts by name, not address. Otherwise an attacker's domain that resolves to a granted
    # server would share an origin with it.
    return granted.port in (None, endpoint.port) and granted.hostname == endpoint.host


async def resolve(endpoint: HostAndPort) -> list[str]:
    found = await anyio.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    return [address for *_, (address, _) in found]


async def allowed_addresses(endpoint: HostAndPort, grants: Sequence[str]) -> list[str]:
    """Resolve an endpoint and return its addresses, or raise NeedsGrantError.

    Connect to these and not to the name, since a second DNS lookup could return others.
    """
    try:
        found = list(dict.fromkeys(await resolve(endpoint)))
    except (OSError, UnicodeError):
        raise ToolError(f"The host {endpoint.host} cannot be found.") from None
    for address in map(ip_address, found):
        if not is_public(address) and not any(_covers(each, endpoint, address) for each in grants):
            raise NeedsGrantError(endpoint)
    return found

"""Decides which addresses a bee may connect to. Nothing here makes a connection.

Public addresses are allowed, unless the user has banned the host. Any other needs a grant, from
`web.allow` or the user's approval.
"""

import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import anyio

from agents.core.tool import ToolError
from agents.support.bans import DENIED, ban_on
from store.events.capability import Ban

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


def host_of(url: str) -> str:
    """Return a URL's host, or "" if it has none."""
    with suppress(ToolError):
        return HostAndPort.of(url).host
    return ""


class NeedsGrantError(Exception):
    """An endpoint needs the user's yes: its address is not public, or a ban asks about it."""

    def __init__(self, endpoint: HostAndPort) -> None:
        self.endpoint = endpoint


@dataclass(frozen=True)
class Reach:
    """Where one call may connect."""

    grants: Sequence[str] = ()
    """The private hosts and networks that are allowed."""
    bans: Sequence[Ban] = ()
    approved: Sequence[str] = ()
    """The hosts that a ban asks about, and that the user has approved."""

    def also(self, grants: Sequence[str]) -> "Reach":
        return replace(self, grants=[*grants, *self.grants])

    def ban_on(self, host: str) -> Ban | None:
        """Return the ban that denies a host, or that asks about it and has had no yes."""
        ban = ban_on(self.bans, "host", host)
        return None if ban and ban.asks and host in self.approved else ban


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


async def allowed_addresses(endpoint: HostAndPort, reach: Reach) -> list[str]:
    """Resolve an endpoint and return its addresses, or raise NeedsGrantError.

    Connect to these and not to the name, since a second DNS lookup could return others.
    """
    if ban := reach.ban_on(endpoint.host):
        raise NeedsGrantError(endpoint) if ban.asks else ToolError(DENIED.format(ban=ban))
    try:
        found = list(dict.fromkeys(await resolve(endpoint)))
    except (OSError, UnicodeError):
        raise ToolError(f"The host {endpoint.host} cannot be found.") from None
    for address in map(ip_address, found):
        is_granted = any(_covers(each, endpoint, address) for each in reach.grants)
        if not (is_public(address) or is_granted):
            raise NeedsGrantError(endpoint)
    return found

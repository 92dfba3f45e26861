"""Which addresses are allowed. The resolver is faked, and nothing here makes a connection."""

from ipaddress import ip_address

import pytest

from agents.core.tool import ToolError
from agents.features.web import addresses
from agents.features.web.addresses import (
    HostAndPort,
    NeedsGrantError,
    Reach,
    allowed_addresses,
    is_public,
)

PUBLIC = "93.184.215.14"
WIKI = HostAndPort("wiki.test", 443)


@pytest.fixture
def resolves_to(monkeypatch):
    def stand_in(*found):
        async def resolve(place):
            return list(found)

        monkeypatch.setattr(addresses, "resolve", resolve)

    return stand_in


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7"),
        *("100.64.0.1", "192.0.0.100", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"),
    ],
)
def test_an_address_of_a_local_network_is_not_public_however_it_is_written(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800::1", f"64:ff9b::{PUBLIC}"])
async def test_a_public_address_needs_no_grant(address, resolves_to):
    resolves_to(address)
    assert await allowed_addresses(WIKI, Reach([])) == [address]


async def test_one_private_address_among_a_names_public_ones_needs_a_grant(resolves_to):
    resolves_to(PUBLIC, "10.1.2.3")
    with pytest.raises(NeedsGrantError):
        await allowed_addresses(WIKI, Reach([]))


@pytest.mark.parametrize("grant", ["wiki.test", "Wiki.Test:443", "10.1.0.0/16"])
async def test_a_grant_names_a_host_a_host_and_port_or_a_network(grant, resolves_to):
    resolves_to("10.1.2.3")
    assert await allowed_addresses(WIKI, Reach([grant])) == ["10.1.2.3"]


@pytest.mark.parametrize("grant", ["wiki.test:80", "test", "10.2.0.0/16", "fd00::/8", "10.1.2.3"])
async def test_a_grant_covers_no_other_port_name_or_network(grant, resolves_to):
    resolves_to("10.1.2.3")
    with pytest.raises(NeedsGrantError):
        await allowed_addresses(WIKI, Reach([grant]))


def test_an_endpoint_is_the_host_and_port_that_would_be_connected_to():
    assert HostAndPort.of("https://docs.test@WIKI.test/a?b#c") == WIKI
    assert str(HostAndPort.of("http://[2001:db8::1]/")) == "[2001:db8::1]:80"


@pytest.mark.parametrize("url", ["file:///a", "wiki.test", "http://", "http://a:b", "http://[a"])
def test_anything_but_a_web_address_is_refused(url):
    with pytest.raises(ToolError):
        HostAndPort.of(url)

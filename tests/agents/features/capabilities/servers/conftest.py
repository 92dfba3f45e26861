"""Lets every test in this folder start the fake MCP servers."""

import pytest

from tests.support.installing import (
    servers_at_hand,
)


@pytest.fixture(scope="module", autouse=True)
def _servers():
    with servers_at_hand():
        yield

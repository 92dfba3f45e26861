"""A task for the fake issue tracker, and helpers that the MCP server tests share."""

import psutil

from tests.support.installing import (
    LAUNCHER,
)
from tests.support.model_server import call

TASK = "Read ticket 7 in the issue tracker and say what the customer reported"
OPEN = call("open_capability", name="tracker")
TICKET = "Ticket 7: totals are a cent short."
KEY = "q7Lw2Zr9Xc4Vb8Nm3Kd6"


def use(tool, **arguments):
    return call("use_tool", tool=f"mcp__tracker__{tool}", arguments=arguments)


def results(model):
    return [request.last for request in model.of("bee-1")[1:]]


def assert_no_server_is_left():
    assert not [
        each for each in psutil.Process().children(recursive=True) if LAUNCHER in each.cmdline()
    ]

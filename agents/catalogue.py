"""Every tool that a role can name."""

from typing import Any

from agents import context, lessons, probes
from agents.tools.board import ReadBoard
from agents.tools.delegate import Delegate
from agents.tools.edit import Edit
from agents.tools.glob import Glob
from agents.tools.grep import Grep
from agents.tools.note import Check, Note
from agents.tools.read import Read
from agents.tools.retracting import Retract, Settle, Withdraw
from agents.tools.shell import Shell
from agents.tools.tool import Tool
from agents.tools.write import Write

_CORE: list[Tool[Any]] = [
    Read(),
    Grep(),
    Glob(),
    Edit(),
    Write(),
    Shell(),
    Note(),
    Withdraw(),
    ReadBoard(),
    Settle(),
    Check(),
    Retract(),
    Delegate(),
]

TOOLS: dict[str, Tool[Any]] = {
    tool.name: tool for tool in (*_CORE, *context.TOOLS, *lessons.TOOLS, *probes.TOOLS)
}

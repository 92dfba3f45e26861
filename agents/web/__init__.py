"""The web: the fetch and browser tools, and the screen for any stranger's text."""

from typing import Any

from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.tools.tool import Tool
from agents.web.screen import Screen
from store.journal import Journal

TOOLS: list[Tool[Any]] = []
"""None: they are offered as capabilities, by `supplier.py`."""


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    return [Screen(journal, kit)]

"""The hooks and tools of lessons."""

from typing import Any

from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.lessons.learning import hear
from agents.lessons.recalling import Recalling
from agents.lessons.reflecting import Reflecting
from agents.lessons.remember import Remember
from agents.tools.tool import Tool
from store.journal import Journal

__all__ = ["TOOLS", "hear", "hooks"]

TOOLS: list[Tool[Any]] = [Remember()]


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    return [Recalling(journal, kit), Reflecting(journal, kit)]

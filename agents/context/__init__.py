"""Keeps a model's context small. Nothing is summarised, and the log has every original."""

from typing import Any

from agents.context.admission import Admitting
from agents.context.compaction import Compaction
from agents.context.forgetting import Forgetting
from agents.context.items import JudgeItems
from agents.context.locate import LocateFiles
from agents.context.notifying import Notifying
from agents.context.recall import RECALL, Recalling
from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.tools.tool import Tool
from store.journal import Journal

TOOLS: list[Tool[Any]] = [RECALL, LocateFiles(), JudgeItems()]


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    """From the cheapest way to save room to the dearest."""
    kinds = (Recalling, Admitting, Notifying, Forgetting, Compaction)
    return [kind(journal, kit) for kind in kinds]

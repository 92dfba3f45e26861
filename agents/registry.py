"""Lists the features, and collects what they declare. No other shared code names a feature."""

from importlib import import_module
from typing import Any

from agents.builtin.feature import FEATURE as BUILTIN
from agents.core.actor_context import ActorContext
from agents.core.feature import Feature, Json
from agents.core.hook import Hook
from agents.core.tool import Tool
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.session import Session

FOLDERS = (
    "triage",
    "web",
    "capabilities",
    "packs",
    "diagnostics",
    "supervision",
    "lessons",
    "context",  # Last, because it must fit what all the others add into the context window.
)
"""The folders of `agents/features/`, in the order in which their hooks are called."""

FEATURES: list[Feature] = [
    BUILTIN,
    *(import_module(f"agents.features.{folder}.feature").FEATURE for folder in FOLDERS),
]

TOOLS: dict[str, Tool[Any]] = {tool.name: tool for each in FEATURES for tool in each.tools}
PROBES = {name: probe for each in FEATURES for name, probe in each.probes.items()}
PROVIDERS = {kind: load for each in FEATURES for kind, load in each.providers.items()}
PROJECTIONS = [kind for each in FEATURES for kind in each.projections]
BACKGROUND = {branch: task for each in FEATURES for branch, task in each.background.items()}
ON_MESSAGE = {branch: task for each in FEATURES for branch, task in each.on_message.items()}
STORAGES = [each.storage for each in FEATURES if each.storage]


def model_hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    """Return every feature's hooks for an actor that has a language model, in calling order."""
    return [hook for each in FEATURES for hook in each.hooks(journal, context)]


async def follow_board(log: Log, session: Session) -> Json:
    """Update the features' stored data after findings were retracted or restored."""
    changed: Json = {}
    for storage in STORAGES:
        changed |= await storage.follow_board(log, session)
    return changed

"""Lists the features, and collects what they declare. The code that runs a session names none."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TypeVar

from agents.builtin.feature import FEATURE as BUILTIN
from agents.core.actor_context import ActorContext
from agents.core.feature import Feature, Json
from agents.core.hook import Hook
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.session import Session

T = TypeVar("T")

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


def by_name(tables: Iterable[Mapping[str, T]]) -> dict[str, T]:
    """Merge the features' tables. No feature may replace what another has declared."""
    merged: dict[str, T] = {}
    for table in tables:
        if taken := merged.keys() & table.keys():
            raise ValueError(f"{min(taken)!r} is declared twice. Give one of them another name.")
        merged |= table
    return merged


TOOLS = by_name({tool.name: tool} for each in FEATURES for tool in each.tools)
PROBES = by_name(each.probes for each in FEATURES)
PROVIDERS = by_name(each.providers for each in FEATURES)
BACKGROUND = by_name(each.background for each in FEATURES)
ON_MESSAGE = by_name(each.on_message for each in FEATURES)
PROJECTIONS = [kind for each in FEATURES for kind in each.projections]
STORAGES = [each.storage for each in FEATURES if each.storage]


def model_hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    """Return every feature's hooks for an actor that has a language model, in calling order."""
    return [hook for each in FEATURES for hook in each.hooks(journal, context)]


async def on_findings_changed(log: Log, session: Session) -> Json:
    """Update the features' stored data after findings were retracted or restored."""
    changed: Json = {}
    for storage in STORAGES:
        changed |= await storage.on_findings_changed(log, session)
    return changed


async def preview_findings_changed(log: Log, session: Session) -> Json:
    """Return what `on_findings_changed` would, without changing anything."""
    changed: Json = {}
    for storage in STORAGES:
        changed |= await storage.preview_findings_changed(log, session)
    return changed

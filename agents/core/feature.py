"""How a feature declares what it adds. `agents/registry.py` lists the features."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.core.actor_context import ActorContext
from agents.core.brains.probe import Probe
from agents.core.hook import Hook
from agents.core.resources import Resources
from agents.core.tool import Tool, ToolProvider
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.messages import Message
from store.projections.session import FeatureProjection, Session

Json = dict[str, Any]
Warn = Callable[[str], None]


class FeatureStorage(ABC):
    """Data that a feature keeps across sessions.

    The returned keys are added to the result of the command that made the call. `data_folder` is
    where hive keeps what belongs to the user and not to one repository.
    """

    @abstractmethod
    def open(self, log: Log, data_folder: Path, warn: Warn) -> AbstractAsyncContextManager[object]:
        """Open the data for one epoch. Tools and hooks find the result in `Resources`."""

    @abstractmethod
    async def poll(self, user: Journal, resources: Resources) -> None:
        """Record what other processes have changed. A live run calls this every few seconds."""

    @abstractmethod
    async def on_findings_changed(self, log: Log, session: Session) -> Json:
        """Update the data after findings of a session were retracted or restored."""

    @abstractmethod
    async def preview_findings_changed(self, log: Log, session: Session) -> Json:
        """Return what `on_findings_changed` would, without changing anything."""

    @abstractmethod
    async def catch_up(self, log: Log, sessions: Sequence[str]) -> None:
        """Catch up with findings that changed in sessions that were imported, or killed."""

    @abstractmethod
    async def verify(self, log: Log, data_folder: Path, *, skip: bool) -> tuple[Json, list[Json]]:
        """Check the data, and return counts of what was checked and a list of problems.

        With `skip`, nothing is checked and the counts are zero.
        """

    @abstractmethod
    async def rebuild(self, log: Log, data_folder: Path) -> Json:
        """Rebuild the caches from the events."""

    @abstractmethod
    async def kept_after_prune(self, log: Log, sessions: Sequence[str]) -> Json:
        """Report the data that came from these deleted sessions and is still kept."""


@dataclass(frozen=True)
class Feature:
    """Everything that one feature adds to hive. Its `feature.py` defines one as `FEATURE`."""

    tools: Sequence[Tool[Any]] = ()
    """The tools that a role can list."""
    probes: Mapping[str, Probe] = field(default_factory=dict)
    """Agents written in code, which a role can use in place of a language model."""
    hooks: Callable[[Journal, ActorContext], Sequence[Hook]] = lambda journal, context: ()
    """Returns the hooks of one actor that has a language model."""
    providers: Mapping[str, Callable[[], ToolProvider]] = field(default_factory=dict)
    """By kind of capability, a function that loads its provider when a bee first opens one."""
    projections: Sequence[type[FeatureProjection]] = ()
    """The feature's own state, folded from the events and read with `Session.projection`."""
    background: Mapping[str, Callable[[Journal, ActorContext], Coroutine[Any, Any, None]]] = field(
        default_factory=dict
    )
    """Tasks that run as the queen for the whole epoch. An exception in one ends the run.

    Each key labels the task's events, as their branch of the journal.
    """
    on_message: Mapping[str, Callable[[Journal, ActorContext, Message], Awaitable[None]]] = field(
        default_factory=dict
    )
    """Tasks that run on each user message before it is delivered. The keys are branches too."""
    storage: FeatureStorage | None = None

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
        """Record what other processes have changed. This runs every few seconds in a live run."""

    @abstractmethod
    async def follow_board(self, log: Log, session: Session) -> Json:
        """Update the data after findings of a session were retracted or restored."""

    @abstractmethod
    async def catch_up(self, log: Log, sessions: Sequence[str]) -> None:
        """Follow the boards of sessions that were imported, or killed before they could say."""

    @abstractmethod
    async def verify(self, log: Log, data_folder: Path, *, skip: bool) -> tuple[Json, list[Json]]:
        """Return counts of what was checked, and the faults. With `skip`, the counts are zero."""

    @abstractmethod
    async def rebuild(self, log: Log, data_folder: Path) -> Json:
        """Rebuild the caches from the events."""

    @abstractmethod
    async def kept_after_prune(self, log: Log, sessions: Sequence[str]) -> Json:
        """Return what remains from sessions that were deleted."""


@dataclass(frozen=True)
class Feature:
    tools: Sequence[Tool[Any]] = ()
    """The tools that a role can list."""
    probes: Mapping[str, Probe] = field(default_factory=dict)
    """The brains written in code that a role can name."""
    hooks: Callable[[Journal, ActorContext], Sequence[Hook]] = lambda journal, context: ()
    """Returns the hooks of one actor that has a language model."""
    providers: Mapping[str, Callable[[], ToolProvider]] = field(default_factory=dict)
    """Loads the provider of each kind of capability, when a bee first opens one."""
    projections: Sequence[type[FeatureProjection]] = ()
    """The state that it reads with `Session.projection`."""
    background: Mapping[str, Callable[[Journal, ActorContext], Coroutine[Any, Any, None]]] = field(
        default_factory=dict
    )
    """Tasks that run for the whole epoch, by the name of their branch of the queen's journal."""
    on_message: Mapping[str, Callable[[Journal, ActorContext, Message], Awaitable[None]]] = field(
        default_factory=dict
    )
    """Tasks that run on each of the user's messages before it is delivered, also by branch."""
    storage: FeatureStorage | None = None

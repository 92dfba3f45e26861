"""A brain written in code, which runs experiments with the same tools as a model."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import JsonValue

from store.events import Lead, ToolReturned

T = TypeVar("T")


@dataclass(frozen=True)
class Assignment:
    bee: str
    lead: Lead
    head: str
    base: str
    """The commit that the workspace starts from: `head` plus the user's uncommitted changes."""
    test_command: str | None = None


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, JsonValue] = field(default_factory=dict)
    remark: str = ""
    """What the probe is doing, for people who watch or read the log."""


@dataclass(frozen=True)
class Conclusion:
    text: str
    leads: tuple[Lead, ...] = ()
    """Work for the bees of the playbook's next step."""
    failed: bool = False
    """The probe could not do its work, and `text` says why."""


Experiment = Generator[Call, ToolReturned, T]
"""Yields one call a turn, and is sent its result."""

Probe = Callable[[Assignment], Experiment[Conclusion]]
"""A probe is pure: the same results lead it to the same calls. Resume and replay rely on that."""

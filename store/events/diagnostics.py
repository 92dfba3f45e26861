"""What a language server found after an actor's edits, and what the actor was told of it."""

from typing import Literal

from store.events.bee import MessageEvent
from store.events.event import FeatureEvent, Value


class Problem(Value):
    """An error or a warning from a language server."""

    path: str
    line: int
    is_error: bool
    message: str
    code: str = ""
    """The line's text."""


class PendingProblem(Value):
    """A problem that an edit caused, and when to tell the actor of it."""

    problem: Problem
    when: Literal["now", "pause", "never"]


class DiagnosticsEvent(FeatureEvent):
    """Base of the language-server events."""


class DiagnosticsChecked(DiagnosticsEvent):
    """A language server checked an agent's edits."""

    type = "diagnostics.checked"

    edit: int
    """The last `tool.returned` event that the check covers."""
    held: tuple[PendingProblem, ...] = ()
    """All problems that remain and are not yet delivered, also from earlier edits. Errors first."""


class DiagnosticsDelivered(DiagnosticsEvent, MessageEvent):
    """An agent was told of new problems."""

    type = "diagnostics.delivered"

    problems: tuple[int, ...]
    """Their positions in the latest check's `held`."""

"""What a language server found after an actor's edits, and what the actor was told of it."""

from typing import Literal

from store.events.bee import MessageEvent
from store.events.event import FeatureEvent, Value


class Problem(Value):
    """An error or a warning."""

    path: str
    line: int
    is_error: bool
    message: str
    code: str = ""
    """The line's text."""


class Held(Value):
    """A problem that an edit caused, and when the actor is to hear of it."""

    problem: Problem
    when: Literal["now", "pause", "never"]


class DiagnosticsEvent(FeatureEvent):
    pass


class DiagnosticsChecked(DiagnosticsEvent):
    type = "diagnostics.checked"

    edit: int
    """The last `tool.returned` event that the check took in."""
    held: tuple[Held, ...] = ()
    """All that is still there and still to be told, also from earlier edits. Errors first."""


class DiagnosticsDelivered(DiagnosticsEvent, MessageEvent):
    type = "diagnostics.delivered"

    problems: tuple[int, ...]
    """Their places among those that were held."""

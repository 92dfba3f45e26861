"""The problems that each actor's edits have caused, and of which it has not been told."""

from collections import defaultdict
from dataclasses import dataclass

from store.events.diagnostics import (
    DiagnosticsChecked,
    DiagnosticsDelivered,
    DiagnosticsEvent,
    Held,
)
from store.events.event import Event


@dataclass
class Watch:
    checked: int = 0
    """The last edit that was checked."""
    held: tuple[Held, ...] = ()


class DiagnosticsProjection:
    events = DiagnosticsEvent

    def __init__(self) -> None:
        self._watches: defaultdict[str, Watch] = defaultdict(Watch)

    def of(self, actor: str) -> Watch:
        return self._watches[actor]

    def apply(self, event: Event) -> None:
        watch = self.of(event.actor)
        match data := event.data:
            case DiagnosticsChecked():
                watch.checked, watch.held = data.edit, data.held
            case DiagnosticsDelivered():
                untold = (each for n, each in enumerate(watch.held) if n not in data.problems)
                watch.held = tuple(untold)

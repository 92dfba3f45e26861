"""Tracks the problems that each actor's edits caused and that it has not been told of yet."""

from collections import defaultdict
from dataclasses import dataclass

from store.events.diagnostics import (
    DiagnosticsChecked,
    DiagnosticsDelivered,
    DiagnosticsEvent,
    PendingProblem,
)
from store.events.event import Event


@dataclass
class ActorDiagnostics:
    checked: int = 0
    """The `seq` of the last edit that was checked."""
    held: tuple[PendingProblem, ...] = ()


class DiagnosticsProjection:
    events = DiagnosticsEvent

    def __init__(self) -> None:
        self._by_actor: defaultdict[str, ActorDiagnostics] = defaultdict(ActorDiagnostics)

    def of(self, actor: str) -> ActorDiagnostics:
        return self._by_actor[actor]

    def apply(self, event: Event) -> None:
        pending = self.of(event.actor)
        match data := event.data:
            case DiagnosticsChecked():
                pending.checked, pending.held = data.edit, data.held
            case DiagnosticsDelivered():
                undelivered = (
                    each for n, each in enumerate(pending.held) if n not in data.problems
                )
                pending.held = tuple(undelivered)

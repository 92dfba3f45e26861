"""What supervision has found so far: goals, flagged text, the status and the cache."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from store.events.event import Event, Payload
from store.events.progress import (
    BoardRead,
    CacheExpiring,
    GoalChecked,
    SideCallEnded,
    SideCallStarted,
    SidePurpose,
    StatusWritten,
    TextFlagged,
    TextStreamed,
)

P = TypeVar("P", bound=Payload)


@dataclass(frozen=True)
class Dated(Generic[P]):
    data: P
    seq: int
    time: datetime


@dataclass(frozen=True)
class Narration:
    text: str
    source: Dated[BoardRead]


class Progress:
    def __init__(self) -> None:
        self.side_calls: dict[tuple[SidePurpose, int], SideCallEnded] = {}
        self.goals: dict[str, GoalChecked] = {}
        """Each actor's last check."""
        self.streamed: dict[str, int] = {}
        """Each actor's last `text.streamed` event."""
        self.flags: dict[str, Dated[TextFlagged]] = {}
        self.reading: Dated[BoardRead] | None = None
        self.narration: Narration | None = None
        self.expiry: Dated[CacheExpiring] | None = None
        self.refreshes: list[datetime] = []
        """When each refresh of the cache began that found the prompt still there."""
        self.warming_cost = 0.0
        self._refresh_began: datetime | None = None

    def apply(self, event: Event) -> None:
        match data := event.data:
            case SideCallStarted(purpose="cache"):
                self._refresh_began = event.time
            case SideCallEnded():
                self._end_side_call(data)
            case GoalChecked():
                self.goals[event.actor] = data
            case TextStreamed():
                self.streamed[event.actor] = event.seq
            case TextFlagged():
                self.flags[event.actor] = Dated(data, event.seq, event.time)
            case BoardRead():
                self.reading = Dated(data, event.seq, event.time)
            case StatusWritten() if self.reading:
                self.narration = Narration(data.text, self.reading) if data.text else None
            case CacheExpiring():
                self.expiry = Dated(data, event.seq, event.time)

    def _end_side_call(self, ended: SideCallEnded) -> None:
        self.side_calls[ended.purpose, ended.about] = ended
        if ended.purpose == "cache":
            self.warming_cost += ended.usage.cost or 0.0
            if ended.usage.cache_read and self._refresh_began:
                self.refreshes.append(self._refresh_began)

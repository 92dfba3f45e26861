"""The pauses that all actors share while a provider is overloaded or limits their rate."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.events.event import Event
from store.events.progress import SideCallEnded, SideCallStarted
from store.events.session import EpochOpened
from store.events.steering import QueenEngaged

FIRST_SECONDS = 0.5
LONGEST_SECONDS = 30.0
"""A pause doubles up to this. Only the provider can ask for a longer one."""
HEAD_START = timedelta(seconds=1)
"""After a pause one call goes first. If it is not turned away in this time, the others follow."""
NEW_OUTAGE_AFTER = timedelta(seconds=60)

_SIDE_CALLS = (SideCallStarted, SideCallEnded)
PAUSE_EVENTS = (
    TurnStarted, TurnCompleted, TurnFailed, SideCallStarted, SideCallEnded, EpochOpened,
    QueenEngaged,
)  # fmt: skip


@dataclass(frozen=True)
class Pause:
    """A time in which no call goes to a provider."""

    seq: int
    """The failure that began or lengthened it."""
    cause: str
    until: datetime
    count: int
    """How many pauses there have been in a row."""
    first_call: datetime | None = None
    """When the first call after it began."""

    def seconds_left(self, now: datetime) -> int:
        return max(math.ceil((self.until - now).total_seconds()), 0)

    def countdown(self, now: datetime) -> str:
        return f"Trying again in {self.seconds_left(now)} s: {self.cause}"


@dataclass
class _Outage:
    """The time in which a model has turned every call away."""

    began: datetime
    lasts_until: datetime


class Pauses:
    """Sets a pause for each provider from its failures. A provider has one host."""

    def __init__(self) -> None:
        self._by_provider: dict[str, Pause] = {}
        self._outages: dict[str, _Outage] = {}
        self._models: dict[tuple[str, str], str] = {}
        """The model of each actor's last turn, and of its last side call for each purpose."""
        self._given_up: set[tuple[str, str]] = set()
        self._max_wait = 0.0

    @property
    def latest(self) -> list[Pause]:
        """Each provider's last pause, until a call succeeds. It may be over."""
        return list(self._by_provider.values())

    def holding(self, model: str | None, now: datetime) -> Pause | None:
        """Return the pause that a call to this model has to wait for, if there is one."""
        if not (pause := self._by_provider.get(_provider(model or ""))):
            return None
        return pause if now < _end_of(pause) else None

    def has_given_up(self, actor: str, purpose: str = "") -> bool:
        """Whether an actor's last call was turned away with too little of `max_wait` left."""
        return (actor, purpose) in self._given_up

    def apply(self, event: Event) -> None:
        data = event.data
        key = event.actor, data.purpose if isinstance(data, _SIDE_CALLS) else ""
        match data:
            case TurnStarted(model=str(model)) | SideCallStarted(model=model):
                self._models[key] = model
                self._given_up.discard(key)
                if (pause := self._by_provider.get(_provider(model))) and not pause.first_call:
                    self._by_provider[_provider(model)] = replace(pause, first_call=event.time)
            case TurnFailed(is_busy=True):
                self._turned_away(key, event, data.message, data.retry_after or 0)
            case SideCallEnded(is_busy=True):
                self._turned_away(key, event, data.error or "", data.retry_after or 0)
            case TurnCompleted() | SideCallEnded(error=None):
                model = self._models.get(key, "")
                self._outages.pop(model, None)
                if (pause := self._by_provider.get(_provider(model))) and pause.until <= event.time:
                    del self._by_provider[_provider(model)]
            case QueenEngaged():
                self._outages.clear()  # The user has asked again, and expects another wait.
            case EpochOpened():
                self._max_wait = data.terms.max_wait
                self._by_provider, self._outages = {}, {}

    def _turned_away(self, key: tuple[str, str], event: Event, cause: str, asked: float) -> None:
        model, now = self._models.get(key, ""), event.time
        outage = self._outages.get(model)
        if not outage or now > outage.lasts_until + NEW_OUTAGE_AFTER:
            outage = self._outages[model] = _Outage(now, now)
        if (now - outage.began).total_seconds() + asked >= self._max_wait:
            self._given_up.add(key)
            return
        last = self._by_provider.get(_provider(model))
        if last and now < last.until:
            # This call was already under way, so it says nothing new unless it asks for more.
            if now + timedelta(seconds=asked) <= last.until + HEAD_START / 2:
                return
            count = last.count
        else:
            count = last.count + 1 if last else 1
        backoff = min(FIRST_SECONDS * 2 ** min(count - 1, 20), LONGEST_SECONDS)
        # The jitter keeps sessions apart. It is taken from the time, so that a replay has the same.
        jitter = now.microsecond % 1000 / 1000
        seconds = max(backoff * (0.75 + jitter / 2), asked + min(asked / 4, 5) * jitter)
        outage.lasts_until = now + timedelta(seconds=seconds)
        self._by_provider[_provider(model)] = Pause(event.seq, cause, outage.lasts_until, count)


def _end_of(pause: Pause) -> datetime:
    return pause.first_call + HEAD_START if pause.first_call else pause.until


def _provider(model: str) -> str:
    return model.partition(":")[0]

"""What a session has spent, and what its budget still allows. All actors share one budget."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from store.events.approval import ApprovalAnswered
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted, Usage
from store.events.event import USER, Event
from store.events.progress import SideCallEnded, SideCallEvent, SideCallStarted
from store.events.session import (
    EpochOpened,
    InstructionGiven,
    Limits,
    Price,
    SessionForked,
    SessionStarted,
)
from store.events.steering import QueenEngaged
from store.events.verdict import VerdictRecorded

REPORT_SHARE = 0.15
"""The part of the tokens, money and time that is held back for the queen's report."""

MIN_REPLY_TOKENS = 256
"""A model call is not made if the budget leaves fewer tokens than this for its reply."""

Resource = Literal["turns", "tokens", "cost", "time"]

_NO_USAGE = Usage()


@dataclass
class Spend:
    """Turns, tokens and dollars used so far."""

    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    known_cost: float = 0.0
    is_priced: bool = True

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """The cost in dollars, or None if any call was to a model of unknown price."""
        return round(self.known_cost, 6) if self.is_priced else None

    def add_turn(self, usage: Usage) -> None:
        self.turns += 1
        self.add(usage)

    def add(self, usage: Usage) -> None:
        self.input_tokens += usage.input
        self.output_tokens += usage.output
        self.cached_tokens += usage.cache_read
        self.known_cost += usage.cost or 0.0
        self.is_priced &= usage.cost is not None

    def as_json(self) -> dict[str, float | None]:
        return {
            "turns": self.turns,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cached_tokens": self.cached_tokens,
            "cost": self.cost,
        }


@dataclass(frozen=True, slots=True)
class Reservation:
    """The most that one turn can use. A probe's turn uses no tokens."""

    input_tokens: int = 0
    output_tokens: int = 0
    price: Price | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float:
        if self.price is None:
            return 0.0
        return (self.input_tokens * self.price.input + self.output_tokens * self.price.output) / 1e6


class Budget:
    """Tracks spending, and the reservations of the model calls that are in progress."""

    def __init__(self) -> None:
        self.limits = Limits(turns=0, tokens=0, seconds=0)
        self.spend = Spend()
        self.by_actor: defaultdict[str, Spend] = defaultdict(Spend)
        self._reserved: dict[str, TurnStarted] = {}
        self._reserved_side_calls: dict[tuple[str, str], SideCallStarted] = {}
        self.last_turn: dict[str, tuple[datetime, Usage]] = {}
        """When each actor's last turn of this epoch began, and what it has used."""
        self._has_report = self._is_chat = False
        self._earlier_seconds = 0.0
        self._opened = self._active = datetime.fromtimestamp(0, UTC)

    def apply(self, event: Event) -> None:
        match data := event.data:
            case TurnStarted():
                self._reserved[event.actor] = data
                self.last_turn[event.actor] = event.time, _NO_USAGE
            case TurnCompleted():
                self._reserved.pop(event.actor, None)
                self.spend.add_turn(data.usage)
                self.by_actor[event.actor].add_turn(data.usage)
                if begun := self.last_turn.get(event.actor):
                    self.last_turn[event.actor] = begun[0], data.usage
            case TurnFailed():
                self._reserved.pop(event.actor, None)
            case VerdictRecorded():
                self.spend.known_cost += data.cost
                self.by_actor[event.actor].known_cost += data.cost
            case SideCallEvent():
                self._follow_side_call(event.actor, data)
            case EpochOpened():
                self._open_epoch(data, event.time)
            case QueenEngaged() | InstructionGiven() | ApprovalAnswered() if self._is_chat:
                # A chat mostly waits for its user, so the time limit starts again with each
                # message.
                self._earlier_seconds, self._opened = 0.0, event.time
        if event.actor != USER:
            self._active = event.time

    def seconds(self, now: datetime | None = None) -> float:
        """Return how long the session has run, not counting the pauses between epochs."""
        return self._earlier_seconds + ((now or self._active) - self._opened).total_seconds()

    def is_late(self, now: datetime, *, for_report: bool = False) -> bool:
        """Whether the time limit is reached. Only the report may use the share held back for it."""
        return self.seconds(now) >= self.limits.seconds * self._share(for_report)

    def grant(
        self, need: Reservation, now: datetime, *, for_report: bool = False
    ) -> Reservation | Resource | None:
        """Return what a turn may reserve, or the resource that has run out, or None to wait.

        A turn that does not fit waits while other calls hold reservations, because they usually use
        only a small part of them. If it still does not fit then, it gets a shorter reply.
        """
        if self.is_late(now, for_report=for_report):
            return "time"
        share = self._share(for_report)
        turns = self.limits.turns - self.spend.turns - (share < 1)
        if len(self._reserved) < turns and self._fits(need, share):
            return need
        if self._reserved or self._reserved_side_calls:
            return None
        return _shortened(need, *self._left(share)) if turns > 0 else "turns"

    def affords(self, need: Reservation, now: datetime) -> bool:
        """Whether a side call may start now. It uses no turn, and none of the report's share."""
        return not self.is_late(now) and self._fits(need, self._share(for_report=False))

    def _fits(self, need: Reservation, share: float) -> bool:
        held: list[TurnStarted | SideCallStarted] = [*self._reserved.values()]
        held += self._reserved_side_calls.values()
        tokens, cost = self._left(share)
        return (
            need.tokens + sum(call.reserved_tokens for call in held) <= tokens
            and need.cost + sum(call.reserved_cost for call in held) <= cost
        )

    def _left(self, share: float) -> tuple[float, float]:
        tokens = self.limits.tokens * share - self.spend.tokens
        return tokens, (self.limits.cost or float("inf")) * share - self.spend.known_cost

    def _follow_side_call(self, actor: str, call: SideCallEvent) -> None:
        match call:
            case SideCallStarted():
                self._reserved_side_calls[actor, call.purpose] = call
            case SideCallEnded():
                self._reserved_side_calls.pop((actor, call.purpose), None)
                self.spend.add(call.usage)
                self.by_actor[actor].add(call.usage)

    def _share(self, for_report: bool) -> float:
        return 1 - REPORT_SHARE if self._has_report and not for_report else 1.0

    def _open_epoch(self, epoch: EpochOpened, time: datetime) -> None:
        self.limits = epoch.terms.limits
        self._reserved.clear()
        self._reserved_side_calls.clear()
        self.last_turn.clear()
        self._earlier_seconds = self.seconds()
        self._opened = self._active = time
        if isinstance(epoch, SessionStarted):
            self._is_chat = epoch.playbook.converses
            self._has_report = epoch.playbook.queen is not None and not self._is_chat
        if isinstance(epoch, SessionForked):
            # A fork pays nothing for the part that it shares.
            self.spend, self._earlier_seconds = Spend(), 0.0
            self.by_actor.clear()


def _shortened(need: Reservation, tokens: float, cost: float) -> Reservation | Resource:
    """Cut the reply to what the remaining budget allows, or return the resource that ran out."""
    shortest = Reservation(need.input_tokens, min(need.output_tokens, MIN_REPLY_TOKENS), need.price)
    if shortest.tokens > tokens:
        return "tokens"
    if shortest.cost > cost:
        return "cost"
    output = min(need.output_tokens, tokens - need.input_tokens)
    if need.price and need.price.output:
        spare = (cost - shortest.cost) * 1e6 / need.price.output
        output = min(output, shortest.output_tokens + spare)
    return Reservation(need.input_tokens, int(output), need.price)

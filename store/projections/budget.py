"""What a session has spent, and what its budget still allows. All actors share one budget."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from store.events.approval import ApprovalAnswered
from store.events.bee import (
    AgentStopped,
    CallsCut,
    ToolCalled,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
    Usage,
)
from store.events.event import Event, is_outside
from store.events.progress import SideCallEnded, SideCallStarted
from store.events.session import (
    EpochOpened,
    InstructionGiven,
    Limits,
    Price,
    SessionForked,
    SessionStarted,
)
from store.events.steering import QueenEngaged
from store.events.verdict import JudgeAsked, VerdictRecorded

REPORT_SHARE = 0.15
"""The part of the tokens, money and time that is held back for the queen's report."""

JUDGES_SHARE = 0.05
"""The part of the budget, out of the report's, that judges may use to finish the bees' work."""

MIN_REPLY_TOKENS = 256
"""A model call is not made if the budget leaves fewer tokens than this for its reply."""

CALLS_SHARE = 0.25
"""The part of the free budget that one call may reserve beyond what is enough for it."""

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
    assumed_cost: float = 0.0
    is_priced: bool = True

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """The cost in dollars, or None if any call was to a model of unknown price."""
        return round(self.known_cost, 6) if self.is_priced else None

    def add(self, usage: Usage) -> None:
        self.input_tokens += usage.input
        self.output_tokens += usage.output
        self.cached_tokens += usage.cache_read
        self.known_cost += usage.cost or 0.0
        self.assumed_cost += usage.assumed_cost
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
    """The most that one model call can use. A probe's turn uses no tokens."""

    input_tokens: int = 0
    output_tokens: int = 0
    price: Price | None = None
    margin: int = 0
    """More output tokens, up to which a stream is let run, since their count is only estimated."""
    enough: int | None = None
    """The output tokens that it makes do with, so that a small budget lets several calls run."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.margin

    @property
    def cost(self) -> float:
        if self.price is None:
            return 0.0
        output = self.output_tokens + self.margin
        return (self.input_tokens * self.price.input + output * self.price.output) / 1e6


class OpenCall(NamedTuple):
    """A call to a model or a judge whose end is not recorded yet, and what it has reserved."""

    seq: int
    tokens: int
    cost: float
    model: str | None = None
    output_limit: int = 0
    """The estimated output tokens past which its stream is broken off."""


TURN = ""
_Key = tuple[str, str]
"""An open call's actor, and `TURN` or else a side call's purpose or a judge's question."""


class Budget:
    """Tracks spending, and the reservations of the calls that are in progress.

    Every call that costs anything reserves its maximum first. It is charged what its end records,
    or all that it reserved if the process died before that.
    """

    def __init__(self) -> None:
        self.limits = Limits(turns=0, tokens=0, seconds=0)
        self.spend = Spend()
        self.by_actor: defaultdict[str, Spend] = defaultdict(Spend)
        self.open_calls: dict[_Key, OpenCall] = {}
        # The same by column, as every turn sums them.
        self._held_tokens: dict[_Key, int] = {}
        self._held_costs: dict[_Key, float] = {}
        self._open_turns: set[_Key] = set()
        self.last_turn: dict[str, tuple[datetime, Usage]] = {}
        """When each actor's last turn of this epoch began, and what it has used."""
        self._prices: dict[str, Price] = {}
        self._has_report = self._is_chat = False
        self._earlier_seconds = 0.0
        self._opened = self._active = datetime.fromtimestamp(0, UTC)

    def apply(self, event: Event) -> None:
        actor = event.actor
        match data := event.data:
            case TurnStarted():
                self._reserve((actor, TURN), _model_call(event.seq, data))
                self.last_turn[actor] = event.time, _NO_USAGE
            case TurnCompleted():
                self._charge((actor, TURN), data.usage)
                self.spend.turns += 1
                self.by_actor[actor].turns += 1
                if begun := self.last_turn.get(actor):
                    self.last_turn[actor] = begun[0], data.usage
            case ToolCalled() | ToolReturned():
                pass  # These are frequent, and cost nothing.
            case TurnFailed() | AgentStopped():
                self._charge((actor, TURN), data.usage)
            case SideCallStarted():
                self._reserve((actor, data.purpose), _model_call(event.seq, data))
            case SideCallEnded():
                self._charge((actor, data.purpose), data.usage)
            case JudgeAsked():
                call = OpenCall(event.seq, data.reserved_tokens, data.reserved_cost)
                self._reserve((actor, f"{data.point}:{data.subject}"), call)
            case VerdictRecorded():
                self._charge((actor, f"{data.point}:{data.subject}"), _usage_of(data))
            case CallsCut():
                self._charge_open_calls(data.usage)
            case EpochOpened():
                self._open_epoch(data, event.time)
            case QueenEngaged() | InstructionGiven() | ApprovalAnswered() if self._is_chat:
                # A chat mostly waits for its user, so the time limit starts again with each
                # message.
                self._earlier_seconds, self._opened = 0.0, event.time
        if not is_outside(event.actor):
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
        need = self._modest(need, share)
        turns = self.limits.turns - self.spend.turns - (share < 1)
        if len(self._open_turns) < turns and self._fits(need.tokens, need.cost, share):
            return self._with_margin(need, share)
        if self.open_calls:
            return None
        return _shortened(need, *self._left(share)) if turns > 0 else "turns"

    def cost_left(self, for_report: bool) -> float:
        return min(max(self._left(self._share(for_report))[1], 0.0001), 1e9)

    def grant_side_call(self, need: Reservation, now: datetime) -> Reservation | None:
        """Return what a side call may reserve now. It uses no turn, nor the report's share."""
        share = self._share(for_report=False)
        need = self._modest(need, share)
        fits = not self.is_late(now) and self._fits(need.tokens, need.cost, share)
        return self._with_margin(need, share) if fits else None

    def affords_judge(self, tokens: int, cost: float) -> bool | None:
        """Whether a judge may be asked, or None to wait for the calls that hold reservations."""
        if self._fits(tokens, cost, min(self._share(for_report=False) + JUDGES_SHARE, 1)):
            return True
        return None if self.open_calls else False

    def _modest(self, need: Reservation, share: float) -> Reservation:
        """Lower the output limit towards `need.enough` if it would take much of the budget."""
        if need.enough is None or need.output_tokens <= need.enough:
            return need
        tokens, cost = self._left(share)
        tokens -= sum(self._held_tokens.values())
        cost -= sum(self._held_costs.values())
        fitting = _shortened(need, tokens * CALLS_SHARE, cost * CALLS_SHARE)
        output = fitting.output_tokens if isinstance(fitting, Reservation) else 0
        return replace(need, output_tokens=max(output, need.enough))

    def _with_margin(self, need: Reservation, share: float) -> Reservation:
        """Add a margin while at most half of what is left is reserved, so that few wait for it."""
        output = need.output_tokens
        generous = Reservation(need.input_tokens, output, need.price, output, need.enough)
        return generous if self._fits(generous.tokens, generous.cost, share, part=0.5) else need

    def _fits(self, tokens: int, cost: float, share: float, part: float = 1.0) -> bool:
        tokens_left, cost_left = self._left(share)
        return (
            tokens + sum(self._held_tokens.values()) <= tokens_left * part
            and cost + sum(self._held_costs.values()) <= cost_left * part
        )

    def _left(self, share: float) -> tuple[float, float]:
        spent = self.spend.known_cost + self.spend.assumed_cost
        tokens = self.limits.tokens * share - self.spend.tokens
        return tokens, (self.limits.cost or float("inf")) * share - spent

    def _reserve(self, key: _Key, call: OpenCall) -> None:
        self.open_calls[key] = call
        self._held_tokens[key], self._held_costs[key] = call.tokens, call.cost
        if key[1] == TURN:
            self._open_turns.add(key)

    def _charge(self, key: _Key, usage: Usage) -> None:
        if self.open_calls.pop(key, None):
            del self._held_tokens[key], self._held_costs[key]
            self._open_turns.discard(key)
        self.spend.add(usage)
        self.by_actor[key[0]].add(usage)

    def _charge_open_calls(self, measured: dict[str, Usage]) -> None:
        for key, call in list(self.open_calls.items()):
            self._charge(key, measured.get(str(call.seq)) or self._all_of(call))

    def _all_of(self, call: OpenCall) -> Usage:
        price = self._prices.get(call.model or "")
        is_unknown = call.model is not None and (price is None or price.is_assumed)
        return Usage(
            input=call.tokens - call.output_limit,
            output=call.output_limit,
            cost=None if is_unknown else call.cost,
            assumed_cost=call.cost if is_unknown else 0.0,
        )

    def _share(self, for_report: bool) -> float:
        return 1 - REPORT_SHARE if self._has_report and not for_report else 1.0

    def _open_epoch(self, epoch: EpochOpened, time: datetime) -> None:
        self._charge_open_calls({})
        self.limits, self._prices = epoch.terms.limits, epoch.terms.prices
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


def _model_call(seq: int, call: TurnStarted | SideCallStarted) -> OpenCall:
    limit = call.max_output + call.margin
    return OpenCall(seq, call.reserved_tokens, call.reserved_cost, call.model, limit)


def _usage_of(verdict: VerdictRecorded) -> Usage:
    if not (verdict.cost or verdict.assumed_cost or verdict.input_tokens):
        return _NO_USAGE
    return Usage(
        input=verdict.input_tokens,
        output=verdict.output_tokens,
        cost=verdict.cost,
        assumed_cost=verdict.assumed_cost,
    )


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

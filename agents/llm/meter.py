"""Measures a model call while it runs, so that it can be charged however it ends."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import anyio

from store.events.bee import CallsCut, Usage
from store.projections.budget import TURN, Budget
from store.projections.request import Request

BYTES_PER_TOKEN = 3
"""Lower than for most text, so that estimates are too high rather than over the budget."""
HIDDEN_TOKENS_PER_SECOND = 200
"""How fast a model is taken to think where its provider does not stream all of the thinking."""
PIECES_PAST_LIMIT = 2
"""A gateway may deliver a finished reply in one or two pieces. It is paid for, so it is kept."""


class OverrunError(Exception):
    """The stream has gone on past its limit."""


@dataclass(frozen=True)
class _Sent:
    request: Request
    price: Callable[[Usage], Usage]
    hides_thinking: bool
    time: float


class Meter:
    """What one model call has used so far: as the provider reports it, or else as estimated.

    `call` is the `seq` of the event that reserved budget for it, and `input_tokens` an estimate of
    the request's size. The stream is broken off past `limit` estimated tokens, which by default is
    twice the request's output limit.
    """

    def __init__(self, call: int = 0, input_tokens: int = 0, limit: int | None = None) -> None:
        self.call = call
        self.reported: Callable[[], Usage] = lambda: Usage(cost=None)
        """The provider's own figures so far. Those that it has not given are zero or None."""
        self._input_tokens = input_tokens
        self._limit = limit
        self._sent: _Sent | None = None
        self._bytes = self._words = self._late_pieces = 0

    def start(
        self, request: Request, price: Callable[[Usage], Usage], *, hides_thinking: bool = False
    ) -> None:
        """Note that the request is being sent. `price` adds the cost to a count of tokens."""
        self._sent = _Sent(request, price, hides_thinking, anyio.current_time())

    def waive(self) -> None:
        """Note that the request never reached a model, so that it costs nothing."""
        self._sent = None

    def add(self, piece: str) -> None:
        """Count a piece of text, thinking or arguments. Raise `OverrunError` past the limit."""
        assert self._sent
        self._bytes += len(piece.encode(errors="replace"))
        self._words += len(piece.split()[1:])  # The first may continue the piece before.
        limit = 2 * self._sent.request.max_output if self._limit is None else self._limit
        self._late_pieces += self._streamed_tokens > limit
        if self._late_pieces > PIECES_PAST_LIMIT:
            raise OverrunError

    def so_far(self) -> Usage:
        """Return what to charge if the call ends here, before the reply is complete."""
        if not (sent := self._sent):
            return Usage()
        reported, output = self.reported(), self._streamed_tokens
        if reported.cost is not None and reported.output:
            output = reported.output  # A cost comes only with the final count.
        elif sent.hides_thinking:
            thought = int((anyio.current_time() - sent.time) * HIDDEN_TOKENS_PER_SECOND)
            output = max(output, min(output + thought, sent.request.max_output))
        return self._priced(reported, max(reported.output, output))

    def total(self, *, is_at_limit: bool) -> Usage:
        """Return what to charge for a complete reply. `is_at_limit`: it ended for its length."""
        assert self._sent
        reported, limit = self.reported(), self._sent.request.max_output
        if reported.output:
            return self._priced(reported, reported.output)
        return self._priced(reported, limit) if is_at_limit else self.so_far()

    @property
    def input_tokens(self) -> int:
        """The estimated size of the request that was sent."""
        assert self._sent
        return self._input_tokens or _tokens_in(self._sent.request)

    @property
    def _streamed_tokens(self) -> int:
        return max(math.ceil(self._bytes / BYTES_PER_TOKEN), self._words)

    def _priced(self, reported: Usage, output: int) -> Usage:
        assert self._sent
        sent = max(reported.input, reported.cache_read + reported.cache_write) or self.input_tokens
        usage = reported.model_copy(update={"input": sent, "output": output})
        return self._sent.price(usage) if usage.cost is None else usage


def _tokens_in(request: Request) -> int:
    text = json.dumps(request.as_json(), ensure_ascii=False)
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def cut_calls(budget: Budget, used: Mapping[int, Usage]) -> list[CallsCut]:
    """Return the event that charges the calls which stopped actors left open, if there are any."""
    calls = budget.open_calls.values()
    # A call that nothing has measured was not sent yet, unless it is an outside agent's turn.
    own = (call for (_, kind), call in budget.open_calls.items() if call.model or kind != TURN)
    usage = {str(each.seq): used.get(each.seq, Usage()) for each in own}
    return [CallsCut(usage=usage)] if any(each.tokens or each.cost for each in calls) else []

"""A provider's own books: it streams, fails and bills as a seed says, whatever hive records."""

import anyio

from agents.llm.meter import OverrunError
from judges.core.judge import Bill
from store.events.bee import TurnFailed, Usage
from store.events.session import Price

PRICE = Price(input=3, output=15)
MAX_OUTPUT = 8192


def _cost(input, output):
    return (input * PRICE.input + output * PRICE.output) / 1e6


def _priced(usage):
    return usage.model_copy(update={"cost": _cost(usage.input, usage.output)})


class Provider:
    def __init__(self, random, fault_rate):
        self.billed = 0.0
        self.cap = None
        self._random = random
        self._fault_rate = fault_rate

    async def stream(self, request, meter):
        """Return the usage of a complete reply, or else the failure."""
        choose, limit = self._random.choice, request.max_output
        fails = self._random.random() < self._fault_rate
        fault = choose(["refused", "failed", "cut", "cut", "endless"]) if fails else None
        if fault == "refused":
            await self._dawdle()
            return self._failure("overloaded", meter)
        input = (len(request.system) + sum(len(each.text) for each in request.messages)) // 4
        meter.start(request, _priced)
        self._bill(input, 0)
        if choose([True, False]):
            meter.reported = lambda: Usage(input=input, cost=None)
        # Without a cap, short replies leave the token limit for longer sessions.
        long = limit // 2 if self.cap else 0
        output = 0 if fault == "failed" else min(choose([40, 40, long or 40]), limit)
        self._send(meter, output)
        await self._dawdle()
        try:
            while fault == "endless":
                self._send(meter, limit // 64 + 1)
        except OverrunError:
            await self._dawdle()
        if fault:
            return self._failure("server", meter)
        if choose([True, True, False]):
            meter.reported = lambda: Usage(input=input, output=output, cost=None)
        return meter.total(is_at_limit=False)

    def judge(self):
        """Bill a chat model's answer to a judge's question."""
        input, output = 60, self._random.choice([30, 1024])
        self._bill(input, output)
        return Bill(_cost(input, output), 0.0, input, output)

    def _send(self, meter, tokens):
        self._bill(0, tokens)
        meter.add("x" * tokens * self._random.choice([3, 4]))

    def _bill(self, input, output):
        self.billed += _cost(input, output)
        if self.cap:
            assert self.billed <= self.cap + _cost(0, MAX_OUTPUT), "the spend passed the cap"

    def _failure(self, kind, meter):
        retryable = self._random.random() < 0.85
        return TurnFailed(kind=kind, message="Down.", retryable=retryable, usage=meter.so_far())

    async def _dawdle(self):
        await anyio.sleep(self._random.choice([0, 0, 0.001, 0.01, 0.05, 0.2]))

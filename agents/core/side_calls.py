"""Side calls: one-off model calls outside any transcript, paid from the session's budget."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import anyio

from agents.core.brains.model import meter_for
from agents.core.world import World
from agents.llm.meter import Meter
from store.events.bee import Tier, TurnCompleted, Usage
from store.events.progress import SideCallEnded, SideCallStarted, SidePurpose
from store.journal.journal import Journal, P
from store.projections.budget import Reservation
from store.projections.request import Request, UserMessage
from store.projections.session import Session
from store.projections.window import CHARACTERS_PER_TOKEN

TIMEOUT_SECONDS = 120
MAX_ANSWER_TOKENS = 2048
"""The output limit of a short call. An answer is a line or two, but some models think first."""


@dataclass(frozen=True)
class SideCall:
    """One model call, identified by its `purpose` and the event that it is `about`."""

    purpose: SidePurpose
    about: int
    """The `seq` of an event."""
    request: Request
    need: Reservation
    system: str = ""
    prompt: str = ""
    """`system` and `prompt` are recorded with the call. Omit what an earlier event holds."""
    seconds: float | None = TIMEOUT_SECONDS
    """The time limit. With None, only the provider's timeout and the session's budget apply."""

    @classmethod
    def asking(
        cls, journal: Journal, purpose: SidePurpose, about: int, tier: Tier, system: str, text: str
    ) -> Self:
        """Build a call that expects a short answer."""
        output = min(MAX_ANSWER_TOKENS, journal.session.terms.max_output)
        return cls(
            purpose, about, *_request(journal, purpose, tier, system, text, output), system, text
        )

    @classmethod
    def thinking(
        cls, journal: Journal, purpose: SidePurpose, about: int, system: str, text: str
    ) -> Self:
        """Build a call with a full turn's output limit and no time limit of its own.

        `text` is not recorded again, so the event that the call is `about` must hold it.
        """
        output = journal.session.terms.max_output
        request, need = _request(journal, purpose, "medium", system, text, output)
        return cls(purpose, about, request, need, system, seconds=None)

    async def make(
        self, journal: Journal, world: World, is_unwanted: Callable[[], bool] = lambda: False
    ) -> str:
        """Make the call and return the reply's text, or an empty string if it failed.

        A call whose result is recorded is not repeated after a crash. The call is cancelled once
        `is_unwanted` returns true.
        """
        ended, key = journal.session.progress.side_calls, (self.purpose, self.about)
        if key not in ended:
            await decide_one(journal, lambda now: self._start(journal.session, now), self.about)
        if key not in ended:
            meter = meter_for(journal.session, journal.actor, self.purpose)

            def interrupt(now: datetime) -> SideCallEnded | None:
                is_over = is_unwanted() or journal.session.budget.is_late(now)
                return self._failed("It was broken off.", meter.so_far()) if is_over else None

            outcome = await journal.perform(
                (SideCallEnded,), lambda: self._call_model(world, meter), interrupt
            )
            await journal.record((outcome, self.about))
        return ended[key].text

    def _start(self, session: Session, now: datetime) -> SideCallStarted | SideCallEnded:
        if not (granted := session.budget.grant_side_call(self.need, now)):
            return self._failed("The budget has no room for it.", Usage())
        return SideCallStarted(
            purpose=self.purpose,
            about=self.about,
            model=self.request.model,
            system=self.system,
            text=self.prompt,
            reserved_tokens=granted.tokens,
            reserved_cost=granted.cost,
            max_output=granted.output_tokens,
            margin=granted.margin,
        )

    async def _call_model(self, world: World, meter: Meter) -> SideCallEnded:
        with anyio.move_on_after(self.seconds):
            reply = await world.complete(self.request, meter)
            if not isinstance(reply, TurnCompleted):
                return self._failed(reply.message, reply.usage)
            text = reply.text.strip() if reply.stop == "end" else ""
            return SideCallEnded(
                purpose=self.purpose, about=self.about, text=text, usage=reply.usage
            )
        return self._failed(f"No reply in {self.seconds} s.", meter.so_far())

    def _failed(self, error: str, usage: Usage) -> SideCallEnded:
        return SideCallEnded(purpose=self.purpose, about=self.about, error=error, usage=usage)


def _request(
    journal: Journal, purpose: SidePurpose, tier: Tier, system: str, text: str, output: int
) -> tuple[Request, Reservation]:
    terms, caller = journal.session.terms, sender_name(journal.actor, purpose)
    model = terms.models[tier]
    request = Request(caller, model, system, [UserMessage(text)], max_output=output)
    tokens = len((system + text).encode(errors="replace")) // CHARACTERS_PER_TOKEN
    return request, Reservation(tokens, output, terms.prices.get(model))


def sender_name(actor: str, purpose: SidePurpose) -> str:
    """Return the sender name of a side call, such as `bee-2/goal`.

    It differs from the actor's name, so that the call's streamed text is not shown as the actor's.
    """
    return f"{actor}/{purpose}"


async def decide_one(journal: Journal, choose: Callable[[datetime], P], cause: int) -> P:
    """Record the event that `choose` returns, and return it.

    `choose` runs inside a journal decision, so it may read state that other actors change.
    """
    chosen: list[P] = []

    def decide(now: datetime) -> list[tuple[P, int]]:
        chosen[:] = [choose(now)]
        return [(chosen[0], cause)]

    await journal.decide(decide)
    return chosen[0]

"""The brain that calls a language model."""

import random
from datetime import datetime

from agents.core.brains.brain import Attempt
from agents.core.world import World
from agents.llm.meter import Meter
from store.events.bee import TurnCompleted, TurnFailed
from store.journal.journal import Interrupt, Journal
from store.projections.budget import TURN, Reservation
from store.projections.session import Session

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60.0
ENOUGH_OUTPUT = 8192
"""The output limit under a small budget. It doubles after each reply that was no answer."""


def model_of(session: Session, actor: str) -> str:
    """Return the name of the model for an actor's tier."""
    return session.terms.models[session.transcripts[actor].briefing.tier]


def turn_need(session: Session, actor: str) -> Reservation:
    """Return the most that an actor's next turn can take from the budget."""
    if session.agents_of(actor):
        return Reservation()  # What an outside agent uses is known only afterwards.
    price = session.terms.prices.get(model_of(session, actor))
    transcript = session.transcripts[actor]
    # The provider may have counted this very request, in an attempt that then failed.
    tokens = max([transcript.estimated_tokens, *(each.usage.input for each in transcript.failures)])
    enough = ENOUGH_OUTPUT * 2 ** len(transcript.misses)
    return Reservation(tokens, transcript.output_limit(session.terms), price, enough=enough)


def meter_for(session: Session, actor: str, purpose: str = TURN) -> Meter:
    """Return a meter that holds an actor's turn or side call to what it has reserved."""
    # A replay applies the end of an interrupted epoch early, and measures nothing anyway.
    call = session.budget.open_calls.get((actor, purpose))
    return Meter(call.seq, call.tokens - call.output_limit, call.output_limit) if call else Meter()


def has_budget(session: Session, actor: str, now: datetime) -> bool:
    """Whether the actor can take another turn, now or once other actors' turns have ended."""
    return not isinstance(session.budget.grant(turn_need(session, actor), now), str)


class ModelBrain:
    """Sends the actor's transcript to its model, with exponential backoff after an error.

    The loop waits out overload and rate limits, since it holds no budget while it does.
    """

    def __init__(self, journal: Journal, world: World) -> None:
        self._journal = journal
        self._world = world
        self._transcript = journal.session.transcripts[journal.actor]

    @property
    def model(self) -> str:
        return model_of(self._journal.session, self._journal.actor)

    def need(self) -> Reservation:
        return turn_need(self._journal.session, self._journal.actor)

    def ahead(self) -> tuple[()]:
        return ()

    async def think(self, interrupt: Interrupt[Attempt]) -> Attempt:
        meter = meter_for(self._journal.session, self._journal.actor)

        def interrupt_and_charge(now: datetime) -> Attempt | None:
            outcome = interrupt(now)
            return outcome and outcome.model_copy(update={"usage": meter.so_far()})

        return await self._journal.perform(
            (TurnCompleted, TurnFailed), lambda: self._call_model(meter), interrupt_and_charge
        )

    async def _call_model(self, meter: Meter) -> Attempt:
        if errors := self._transcript.errors_in_a_row:
            # The jitter keeps bees that failed together from retrying together.
            backoff = FIRST_BACKOFF_SECONDS * 2 ** (errors - 1) * random.uniform(0.75, 1.25)
            asked = self._transcript.failures[-1].retry_after
            await self._world.pause(min(asked or backoff, MAX_BACKOFF_SECONDS))
        return await self._world.complete(self._transcript.request(), meter)

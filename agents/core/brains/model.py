"""A language model as a brain."""

import random
from datetime import datetime

from agents.core.brains.brain import Attempt
from agents.core.world import World
from store.events.bee import TurnCompleted, TurnFailed
from store.journal.journal import Interrupt, Journal
from store.projections.budget import Need
from store.projections.session import Session

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60.0


def model_of(session: Session, actor: str) -> str:
    return session.terms.models[session.transcripts[actor].briefing.tier]


def need_of(session: Session, actor: str) -> Need:
    price = session.terms.prices.get(model_of(session, actor))
    transcript = session.transcripts[actor]
    return Need(transcript.estimated_tokens, transcript.longest_reply(session.terms), price)


def has_budget(session: Session, actor: str, now: datetime) -> bool:
    """Whether the actor can take another turn, now or once others have settled theirs."""
    return not isinstance(session.budget.grant(need_of(session, actor), now), str)


class ModelBrain:
    def __init__(self, journal: Journal, world: World) -> None:
        self._journal = journal
        self._world = world
        self._transcript = journal.session.transcripts[journal.actor]

    @property
    def model(self) -> str:
        return model_of(self._journal.session, self._journal.actor)

    def need(self) -> Need:
        return need_of(self._journal.session, self._journal.actor)

    async def think(self, unless: Interrupt[Attempt]) -> Attempt:
        return await self._journal.perform((TurnCompleted, TurnFailed), self._ask, unless)

    async def _ask(self) -> Attempt:
        if failures := self._transcript.failures:
            # The jitter keeps bees that failed together from returning together.
            backoff = FIRST_PAUSE_SECONDS * 2 ** (len(failures) - 1) * random.uniform(0.75, 1.25)
            await self._world.pause(min(failures[-1].retry_after or backoff, LONGEST_PAUSE_SECONDS))
        return await self._world.complete(self._transcript.request())

"""The queen of a chat: she waits for the user, works on each message, and hears from her bees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import anyio

from agents.brains.model import ModelBrain
from agents.hooks.catalogue import hooks_of_a_model
from agents.hooks.checkout import CheckoutNews
from agents.hooks.dismissal import Dismissal
from agents.hooks.hook import Ending, Hook
from agents.hooks.inbox import Inbox, delivery
from agents.hooks.steering import Steering
from agents.kit import Kit
from agents.loop import Loop
from hive.swarm import briefs, endings
from hive.swarm.disputes import settler_needed
from store.events.bee import NoticeDelivered
from store.events.event import QUEEN
from store.events.steering import QueenEngaged, QueenReplied
from store.journal import Draft, Journal
from store.projections.session import Session
from store.projections.swarm import Bee


class Conversation:
    def __init__(self, journal: Journal, kit: Kit) -> None:
        self._journal = journal
        self._kit = kit
        self._session = journal.session

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._look_after_the_swarm, self._journal.branch("swarm"))
            while True:
                if self._session.steering.is_engaged:
                    await self._work()
                else:
                    await self._journal.decide(self._engage)

    async def _work(self) -> None:
        journal, kit = self._journal, self._kit
        own = [Dismissal(journal, kit), Inbox(journal, kit), _Results(journal, kit)]
        hooks = [*own, CheckoutNews(journal, kit), *hooks_of_a_model(journal, kit)]
        await Loop(journal, kit, _Reply(self._session), ModelBrain(journal, kit.world), hooks).run()

    def _engage(self, now: datetime) -> Iterator[Draft]:
        session = self._session
        unread = session.steering.undelivered(QUEEN)
        if session.messages.unheard or not (unread or _untold_results(session)):
            return
        if QUEEN not in session.transcripts:
            yield briefs.briefing(session, self._kit, "chat")
        heard = unread[-1].heard if unread and session.terms.adapt_thinking else None
        yield QueenEngaged(thinking=heard.thinking if heard else None)
        # Before her hooks prepare the turn, so that they know what it is about.
        for hook in (Steering, _Results):
            yield from hook(self._journal, self._kit).before_turn()

    async def _look_after_the_swarm(self, journal: Journal) -> None:
        while True:
            await journal.decide(self._swarm_move)

    def _swarm_move(self, now: datetime) -> Iterable[Draft]:
        if settler := settler_needed(self._session):
            return [settler]
        if self._session.terms.attended or self._kit.judging.is_busy:
            return ()
        return self._ending(now)

    def _ending(self, now: datetime) -> Iterable[Draft]:
        """With nobody there to say more, a chat ends once all that was said is dealt with."""
        session, waiting = self._session, self._session.approvals.waiting
        if session.swarm.is_astir or session.messages.unheard or not endings.is_quiet(session, now):
            return ()
        has_work = session.steering.is_engaged or next(self._engage(now), None)
        if has_work and QUEEN not in waiting:
            return ()
        if waiting:
            return [endings.for_want_of_a_person(session)]
        return [endings.of_a_chat(session)]


@dataclass
class _Reply:
    """The queen's duty to deal with what she has been told."""

    session: Session
    is_report = False

    @property
    def is_open(self) -> bool:
        return self.session.steering.is_engaged

    def conclude(self, ending: Ending) -> Iterable[Draft]:
        yield QueenReplied(status=ending.status, text=ending.text)


class _Results(Hook):
    """Once her bees are all done, tells the queen what they found and made."""

    def before_turn(self) -> Iterable[Draft]:
        if bees := _untold_results(self.session):
            for finding in self.session.board.shown():
                if QUEEN not in finding.holders:
                    yield delivery(finding, QUEEN, in_full=True)
            yield NoticeDelivered(kind="results", text=briefs.results(self.session, bees))


def _untold_results(session: Session) -> list[Bee]:
    swarm, transcript = session.swarm, session.transcripts.get(QUEEN)
    if not transcript or swarm.is_astir or swarm.working or session.patches.at_the_gate:
        return []
    told = max(transcript.notices["results"], default=0)
    return [bee for bee in swarm.bees.values() if bee.finished_at > told]

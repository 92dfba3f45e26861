"""The queen of a chat, who waits for the user's messages and works on each in the agent loop."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import anyio

from agents.builtin.hooks.checkout_changes import CheckoutChanges
from agents.builtin.hooks.checkout_guard import CheckoutGuard
from agents.builtin.hooks.dismissal import Dismissal
from agents.builtin.hooks.inbox import Inbox, delivery
from agents.builtin.hooks.steering import DeliverMessages
from agents.core.actor_context import ActorContext
from agents.core.brains.model import ModelBrain
from agents.core.hook import Ending, Hook
from agents.core.loop import Loop
from agents.registry import model_hooks
from hive.swarm import endings, prompts
from hive.swarm.settlers import settler_needed
from store.events.bee import NoticeDelivered
from store.events.event import QUEEN
from store.events.steering import QueenEngaged, QueenReplied
from store.journal.journal import Journal, PendingEvent
from store.projections.session import Session
from store.projections.swarm import Bee


class ChatQueen:
    """Alternates between waiting and working, and manages her bees on a separate branch."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._manage_swarm, self._journal.branch("swarm"))
            while True:
                if self._session.steering.is_engaged:
                    await self._work()
                else:
                    await self._journal.decide(self._engage)

    async def _work(self) -> None:
        journal, context = self._journal, self._context
        own = (Dismissal, Inbox, _DeliverResults, CheckoutChanges)
        hooks = [*(kind(journal, context) for kind in own), *model_hooks(journal, context)]
        hooks.append(CheckoutGuard(journal, context))  # Last, so that its snapshot is fresh.
        brain = ModelBrain(journal, context.world)
        await Loop(journal, context, _ReplyTask(self._session), brain, hooks).run()

    def _engage(self, now: datetime) -> Iterator[PendingEvent]:
        """Decide to start working, once there is a classified message or her bees have results."""
        session = self._session
        unread = session.steering.undelivered(QUEEN)
        if session.messages.unclassified or not (unread or _undelivered_results(session)):
            return
        if QUEEN not in session.transcripts:
            yield prompts.briefing(session, self._context, "chat")
        classified = unread[-1].heard if unread and session.terms.adapt_thinking else None
        yield QueenEngaged(thinking=classified.thinking if classified else None)
        # Deliver these now, so that the `prepare` hooks know what the turn is about.
        for hook in (DeliverMessages, _DeliverResults):
            yield from hook(self._journal, self._context).before_turn()

    async def _manage_swarm(self, journal: Journal) -> None:
        while True:
            await journal.decide(self._swarm_move)

    def _swarm_move(self, now: datetime) -> Iterable[PendingEvent]:
        """Request a settler if a dispute needs one, or end an unattended chat that is done."""
        if settler := settler_needed(self._session):
            return [settler]
        if self._session.terms.attended or self._context.judges.is_busy:
            return ()
        return self._ending(now)

    def _ending(self, now: datetime) -> Iterable[PendingEvent]:
        """End an unattended chat once all its work is done or waits for an approval."""
        session, waiting = self._session, self._session.approvals.waiting
        if (
            session.swarm.has_pending_work
            or session.messages.unclassified
            or not endings.is_quiet(session, now)
        ):
            return ()
        has_work = session.steering.is_engaged or next(self._engage(now), None)
        if has_work and QUEEN not in waiting:
            return ()
        if waiting:
            return [endings.waiting_for_approval(session)]
        return [endings.chat_ending(session)]


@dataclass
class _ReplyTask:
    """The queen's `LoopTask` in a chat. It ends with her reply."""

    session: Session
    is_report = False

    @property
    def is_open(self) -> bool:
        return self.session.steering.is_engaged

    def conclude(self, ending: Ending) -> Iterable[PendingEvent]:
        yield QueenReplied(status=ending.status, text=ending.text, by_hive=ending.by_hive)


class _DeliverResults(Hook):
    """Tells the queen what her bees found and made, once they have all finished."""

    def before_turn(self) -> Iterable[PendingEvent]:
        if bees := _undelivered_results(self.session):
            for finding in self.session.board.shown():
                if QUEEN not in finding.holders:
                    yield delivery(finding, QUEEN, in_full=True)
            yield NoticeDelivered(kind="results", text=prompts.results(self.session, bees))


def _undelivered_results(session: Session) -> list[Bee]:
    """Return the bees whose results the queen has not seen, or none while any is at work."""
    swarm, transcript = session.swarm, session.transcripts.get(QUEEN)
    if not transcript or swarm.has_pending_work or swarm.working or session.patches.in_gate:
        return []
    delivered_at = max(transcript.notices["results"], default=0)
    return [bee for bee in swarm.bees.values() if bee.finished_at > delivered_at]

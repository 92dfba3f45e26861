"""The life of one bee: it works until it has a result, then stays to hear corrections."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from agents.builtin.disputes import MOST_WAKINGS, awaited_authors
from agents.builtin.gate.gate import Gate
from agents.builtin.hooks.dismissal import Dismissal
from agents.builtin.hooks.inbox import Inbox, corrections
from agents.builtin.hooks.remarks import Remarks
from agents.core.actor_context import ActorContext
from agents.core.brains.brain import Brain
from agents.core.brains.model import ModelBrain, has_budget, need_of
from agents.core.brains.probe import Assignment, ProbeBrain
from agents.core.hook import Ending, Hook
from agents.core.loop import Loop
from agents.registry import model_hooks
from store.events.bee import BeeFinished, BeeWoken, NoticeDelivered
from store.events.patch import PatchReopened
from store.journal.journal import Journal, PendingEvent
from store.projections.board import Board
from store.projections.budget import Need
from store.projections.finding import Dispute
from store.projections.report import citations
from store.projections.session import Session
from store.projections.swarm import Bee

WOKEN = (
    "You had finished, but your result rested on a finding that no longer stands. Read the "
    "correction, check what you need to, and reply with your whole result again."
)
DISPUTED = "You had finished, but your finding is disputed. Then give your whole result again."
ADDRESSED = "You had finished, but the user has more to say. Then give your whole result again."


async def run_bee(journal: Journal, context: ActorContext) -> None:
    session = journal.session
    bee, transcript = session.swarm.bees[journal.actor], session.transcripts[journal.actor]
    hooks: list[Hook] = [Dismissal(journal, context), Inbox(journal, context)]
    brain: Brain
    if bee.role.probe:
        started = session.started
        task = Assignment(
            bee.name, bee.lead, started.head, started.base, session.terms.test_command
        )
        brain = ProbeBrain(context.probes[bee.role.probe], task, transcript)
    else:
        brain = ModelBrain(journal, context.world)
        hooks += [] if bee.lead.settles else [Remarks(journal, context)]
        hooks += model_hooks(journal, context)
    loop = Loop(journal, context, _Focus(session.board, bee), brain, hooks)
    patch = session.patches.by_bee.get(bee.name)
    while True:
        if bee.finish is None:
            await loop.run()
        elif patch and patch.is_in_gate:
            await Gate(journal, context, patch, partial(has_budget, session, bee.name)).run()
        else:
            await journal.decide(partial(_after_finish, session, bee))


def is_idle(session: Session, bee: Bee, now: datetime) -> bool:
    patch = session.patches.by_bee.get(bee.name)
    is_busy = bee.finish is None or (patch is not None and patch.is_in_gate)
    return not is_busy and not next(_after_finish(session, bee, now), None)


def _after_finish(session: Session, bee: Bee, now: datetime) -> Iterator[PendingEvent]:
    """Wake a finished bee whose result is undermined, or that has something to answer."""
    board, patch = session.board, session.patches.by_bee.get(bee.name)
    undermined = session.swarm.undermined_unseen(bee)
    if patch and patch.is_invited:
        yield PatchReopened(patch=patch.id)
    elif bee.role.probe:
        # It would only reach the same conclusion again, so it has no next turn to be told in.
        yield from corrections(board, bee.name)
    elif bee.name in session.steering.stopped:
        pass
    elif undermined and bee.wakings < MOST_WAKINGS and _can_start(session, bee, now):
        yield BeeWoken(findings=tuple(each.id for each in undermined)), undermined[0].status_since
        yield NoticeDelivered(kind="woken", text=WOKEN)
    elif (dispute := _dispute_awaiting(session, bee)) and _can_start(session, bee, now):
        yield BeeWoken(findings=dispute.ids), dispute.sides[1].status_since
        yield NoticeDelivered(kind="woken", text=DISPUTED)
    elif (message := session.swarm.missed_by(bee)) and _can_start(session, bee, now):
        yield BeeWoken(findings=()), message.seq
        yield NoticeDelivered(kind="woken", text=ADDRESSED)


def _dispute_awaiting(session: Session, bee: Bee) -> Dispute | None:
    """Authors are woken one at a time, as the first may give way."""
    waiting = session.board.open_disputes()
    return next((each for each in waiting if awaited_authors(session, each)[:1] == [bee]), None)


def _can_start(session: Session, bee: Bee, now: datetime) -> bool:
    """Waking costs a bee its result, so it is not done in hope of what others have reserved."""
    return isinstance(session.budget.grant(need_of(session, bee.name), now), Need)


@dataclass
class _Focus:
    board: Board
    bee: Bee
    is_report = False

    @property
    def is_open(self) -> bool:
        return self.bee.finish is None

    def conclude(self, ending: Ending) -> Iterable[PendingEvent]:
        ground = self._ground_of(ending.text) if ending.status == "done" else ()
        yield BeeFinished(
            status=ending.status, result=ending.text, rests_on=ground, leads=ending.leads
        )

    def _ground_of(self, result: str) -> tuple[str, ...]:
        """Return the findings that the result cites, or else the bee's own but for its guesses.

        What the bee knows to have fallen is left out.
        """
        name, findings = self.bee.name, self.board.findings
        cited = [findings[each] for each in citations(self.board, result) if each in findings]
        own = (each for each in findings.values() if each.note.bee == name and not each.note.guess)
        return tuple(
            finding.id
            for finding in cited or own
            if finding.holders.get(name, finding.status) in ("active", "disputed")
        )

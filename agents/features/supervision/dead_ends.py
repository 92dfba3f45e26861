"""Proposes a rewind to before the first edit when repeated edits leave the same failure."""

from collections.abc import Iterator

from agents.core.hook import Hook
from judges.points.turn_rewind import DeadEnd, DeadEndState
from store.events.bee import NoticeDelivered
from store.events.checkout import RewindProposed
from store.events.event import QUEEN
from store.journal.journal import PendingEvent
from store.projections.transcript import CallRecord

MIN_FAILURES = 3
MAX_ROUNDS_SEARCHED = 30
OUTPUT_TAIL_CHARACTERS = 500

ADVICE = (
    "`{command}` has failed the same way after each of your edits, which looks like a dead end."
)
TO_THE_QUEEN = (
    "The user has been offered a rewind. Think again about the cause before you edit more."
)
TO_A_BEE = (
    "Think again about the cause. To start over, `git restore --source={tree} -- FILE` puts a "
    "file back to how it was before your first edit."
)


class DeadEndCheck(Hook):
    """Asks a judge once a command has failed after each of several rounds of edits.

    It proposes at most one rewind per job.
    """

    async def prepare(self) -> None:
        actor, rounds = self.journal.actor, self.transcript.rounds
        last = next((each for each in self.transcript.last_round if each.exit_code), None)
        start = self.session.steering.job_began(actor)
        if not last or self.session.checkout.proposed_at.get(actor, 0) > start:
            return
        recent = [
            each for calls in rounds[-MAX_ROUNDS_SEARCHED:] for each in calls if each.turn > start
        ]
        failures, edited = _failures_between_edits(recent, last)
        if len(failures) < MIN_FAILURES:
            return
        command = last.summary.partition(": ")[2]
        state = DeadEndState(
            failures=tuple(failures[-MIN_FAILURES:]), command=command, edited=edited, task=self.task
        )
        subject = f"call {last.turn}.{last.index}"
        ruling = await self.context.judges.ask_if_enabled(
            self.journal, DeadEnd, state, subject, last.turn
        )
        if ruling.decision:
            await self.journal.decide(lambda _: self._propose(command))

    def _propose(self, command: str) -> Iterator[PendingEvent]:
        session, actor = self.session, self.journal.actor
        checkpoint = session.checkout.current if actor == QUEEN else None
        way_back = TO_THE_QUEEN
        if bee := session.swarm.bees.get(actor):
            way_back = TO_A_BEE.format(tree=bee.lead.tree or session.started.base)
        yield RewindProposed(command=command, checkpoint=checkpoint.id if checkpoint else None)
        yield NoticeDelivered(kind="dead end", text=f"{ADVICE.format(command=command)} {way_back}")


def _failures_between_edits(
    records: list[CallRecord], last: CallRecord
) -> tuple[list[str], tuple[str, ...]]:
    """Return the failures of `last`'s command since it last passed, and the files edited.

    A failure is the end of the command's output. Only the first after each round of edits counts.
    """
    failures: list[str] = []
    edited: dict[str, None] = {}
    has_edited = True
    for each in records:
        assert each.result
        if each.summary != last.summary:
            edited |= dict.fromkeys(each.changed)
            has_edited |= bool(each.changed)
        elif not each.exit_code:
            failures, has_edited = [], False
        elif has_edited:
            failures.append(each.result.text[-OUTPUT_TAIL_CHARACTERS:])
            has_edited = False
    return failures, tuple(edited)[:20]

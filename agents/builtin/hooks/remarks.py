"""Turns what a bee says between tool calls into a finding, if a judge is sure that it is one."""

from collections.abc import Iterable
from datetime import datetime

from agents.builtin.tools.note import MAX_NOTE_CHARACTERS, Note
from agents.core.hook import Hook
from judges.points.hive_publish import Publish, PublishState
from store.events.bee import TurnCompleted
from store.events.finding import FindingProposed
from store.journal.journal import PendingEvent


class Remarks(Hook):
    """Sends a judge the text of each turn that calls tools other than `note`, in the background."""

    def after_turn(self, turn: TurnCompleted) -> None:
        text, seq = turn.text.strip(), self.session.latest[self.journal.actor]
        in_passing = turn.calls and all(call.tool != Note.name for call in turn.calls)
        if (
            in_passing
            and 0 < len(text) <= MAX_NOTE_CHARACTERS
            and self.context.judges.has_judge(Publish)
        ):
            self.context.judges.in_background(lambda: self._consider(text, seq))

    async def _consider(self, text: str, turn: int) -> None:
        session, bee = self.session, self.journal.actor

        def propose(_: datetime) -> Iterable[PendingEvent]:
            yield (
                FindingProposed(finding=session.board.next_id, bee=bee, text=text, remark=True),
                turn,
            )

        goal = session.swarm.bees[bee].goal
        state = PublishState(note=text, goal=goal, focus=self.task, remark=True)
        subject = f"remark {turn}"
        if (await self.context.judges.ask(self.journal, Publish, state, subject, turn)).decision:
            await self.journal.branch(subject).decide(propose)

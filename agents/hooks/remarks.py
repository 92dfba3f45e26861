"""Offers the board what a bee says in passing, if a judge is sure that it is a finding."""

from collections.abc import Iterable
from datetime import datetime

from agents.hooks.hook import Hook
from agents.judging import Judging
from agents.tools.note import LONGEST_NOTE, Note
from judges.points import Publish, PublishState
from store.events import FindingProposed, TurnCompleted
from store.journal import Draft, Journal


class Remarks(Hook):
    def __init__(self, journal: Journal, judging: Judging) -> None:
        self._journal = journal
        self._judging = judging

    def after_turn(self, turn: TurnCompleted) -> None:
        text, seq = turn.text.strip(), self._journal.session.latest[self._journal.actor]
        in_passing = turn.calls and all(call.tool != Note.name for call in turn.calls)
        if in_passing and 0 < len(text) <= LONGEST_NOTE and self._judging.has_judge(Publish):
            self._judging.aside(lambda: self._consider(text, seq))

    async def _consider(self, text: str, turn: int) -> None:
        session, bee = self._journal.session, self._journal.actor

        def propose(_: datetime) -> Iterable[Draft]:
            yield (
                FindingProposed(finding=session.board.next_id, bee=bee, text=text, remark=True),
                turn,
            )

        focus = session.swarm.bees[bee].lead.focus
        state = PublishState(note=text, goal=session.started.goal, focus=focus, remark=True)
        subject = f"remark {turn}"
        if (await self._judging.ask(self._journal, Publish, state, subject, turn)).decision:
            await self._journal.branch(subject).decide(propose)

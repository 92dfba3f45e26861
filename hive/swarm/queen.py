"""The queen: she moves the playbook on, has the report written and ends the session."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from agents.builtin.gate.gate import run_trial
from agents.core.actor_context import ActorContext
from agents.core.brains.model import ModelBrain
from agents.core.loop import Loop
from agents.registry import model_hooks
from hive.swarm import endings, prompts, steps
from hive.swarm.queen_replies import QueenReplyParser, written_report
from hive.swarm.settlers import settler_needed
from judges.points.swarm_needed import Needed, NeededState
from store.events.event import QUEEN
from store.events.playbook import Step
from store.events.swarm import Purpose, QueenAsked, SwarmContinued, SwarmDismissed
from store.journal.journal import Journal, PendingEvent
from store.projections.assembly import Assembly, assemble


class Queen:
    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session
        self._swarm = journal.session.swarm
        self._playbook = journal.session.started.playbook

    async def run(self) -> None:
        await self._weigh_earlier_findings()
        while not self._session.finish:
            if self._swarm.asked:
                await self._deliberate()
            elif QUEEN in self._session.patches.under_way:
                await run_trial(self._journal, self._context.world)
            else:
                await self._journal.decide(self._next_move)

    async def _weigh_earlier_findings(self) -> None:
        """Skip the swarm of a plain question that reused findings surely answer."""
        started, board = self._session.started, self._session.board
        has_begun = self._swarm.steps or self._swarm.dismissal or QUEEN in self._session.transcripts
        if has_begun or started.foci or not (self._playbook.may_end_early and board.reused()):
            return
        texts = tuple(each.note.text for each in board.reused())
        state = NeededState(goal=started.goal, findings=texts)
        if (await self._context.judges.ask(self._journal, Needed, state, "goal", 1)).decision:
            return
        answer = f"Earlier findings answer it: {', '.join(each.id for each in board.reused())}."
        await self._journal.decide(
            lambda _: [
                SwarmDismissed(reason=answer) if board.supports(answer) else SwarmContinued()
            ]
        )

    def _next_move(self, now: datetime) -> Iterable[PendingEvent]:
        if settler := settler_needed(self._session):
            return [settler]
        if self._swarm.has_pending_work or self._session.messages.unclassified:
            return ()
        for step in steps.due(self._session, now):
            match ground := steps.ground(self._session, step):
                case Assembly():
                    return self._begin(step, ground)
                case list():
                    return ground
        if endings.is_quiet(self._session, now):
            return () if self._context.judges.is_busy else self._wind_up()
        return self._ask("watch") if self._may_be_answered() else ()

    def _begin(self, step: Step, ground: Assembly) -> Iterable[PendingEvent]:
        if (leads := steps.leads_for(self._session, step)) is None:
            return self._ask("plan", step, ground)
        return [steps.start(self._session, step, leads, steps.footing(ground))]

    def _wind_up(self) -> Iterable[PendingEvent]:
        session = self._session
        if session.approvals.waiting:
            return () if session.terms.attended else [endings.waiting_for_approval(session)]
        assembly = assemble(session, list(session.patches.by_id.values()))
        if isinstance(assembly, list):
            return assembly
        if self._swarm.report_is_current:
            return [endings.ending(session, assembly)]
        if self._playbook.queen and endings.has_something_to_report(session):
            return self._ask("report")
        return [written_report(session, endings.results(session))]

    def _may_be_answered(self) -> bool:
        """Whether to spend a turn on seeing if the bees that are still at work could stop."""
        swarm, board = self._swarm, self._session.board
        if not (swarm.has_news and self._playbook.may_end_early) or swarm.dismissal:
            return False
        news = list(board.findings.values())[swarm.looked_at :]
        planned = [bee for bee in swarm.bees.values() if bee.lead.step]
        return (
            any(each.note.weight and each.published and each.status == "active" for each in news)
            and any(bee.status == "done" for bee in planned)
            and any(bee.finish is None and not bee.wakings for bee in planned)
            and not board.open_disputes()
        )

    def _ask(
        self, purpose: Purpose, step: Step | None = None, ground: Assembly | None = None
    ) -> Iterator[PendingEvent]:
        if QUEEN not in self._session.transcripts:
            yield prompts.briefing(self._session, self._context, "queen")
        text = prompts.question(self._session, step.plan if step else purpose)
        footing = steps.footing(ground or Assembly())
        yield QueenAsked(
            purpose=purpose, text=text, step=step.name if step else None, footing=footing
        )

    async def _deliberate(self) -> None:
        journal = self._journal
        brain, hooks = ModelBrain(journal, self._context.world), model_hooks(journal, self._context)
        await Loop(journal, self._context, QueenReplyParser(self._session), brain, hooks).run()

"""The queen of a run: she starts the playbook's steps, writes the report and ends the session."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from agents.bee import thinking_loop
from agents.builtin.gate.gate import run_trial
from agents.core.actor_context import ActorContext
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
    """Chooses each move in code, and calls her model only to plan, to watch and to report."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session
        self._swarm = journal.session.swarm
        self._playbook = journal.session.started.playbook

    async def run(self) -> None:
        await self._skip_swarm_if_answered()
        while not self._session.finish:
            if self._swarm.asked:
                await self._answer_question()
            elif QUEEN in self._session.patches.under_way:
                await run_trial(self._journal, self._context.world)
            else:
                await self._journal.decide(self._next_move)

    async def _skip_swarm_if_answered(self) -> None:
        """Dismiss the swarm before it starts, if a judge is sure that reused findings suffice."""
        started, board = self._session.started, self._session.board
        has_begun = self._swarm.steps or self._swarm.dismissal or QUEEN in self._session.transcripts
        if has_begun or started.foci or not (self._playbook.may_end_early and board.reused()):
            return
        if any(each.given.wakes is not None for each in self._session.messages.to(QUEEN)):
            return  # A fork's instruction asks for more than the earlier findings.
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
        """Decide what to do next: request a settler, start a step, wind up, or watch the swarm."""
        if settler := settler_needed(self._session):
            return [settler]
        if self._swarm.has_pending_work or self._session.messages.unclassified:
            return ()
        for step in steps.due(self._session, now):
            match assembly := steps.starting_patches(self._session, step):
                case Assembly():
                    return self._begin(step, assembly)
                case list():
                    return assembly
        if endings.is_quiet(self._session, now):
            return () if self._context.judges.is_busy else self._wind_up()
        return self._ask("watch") if self._may_be_answered() else ()

    def _begin(self, step: Step, assembly: Assembly) -> Iterable[PendingEvent]:
        """Start a step on top of the assembled patches, or first ask the model to plan it."""
        if (specs := steps.tasks_for(self._session, step)) is None:
            return self._ask("plan", step, assembly)
        return [steps.start(self._session, step, specs, steps.base_state(assembly))]

    def _wind_up(self) -> Iterable[PendingEvent]:
        """With all bees idle, take the next step to the end: join patches, report, finish."""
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
        """Whether to spend a turn on asking if the bees that are still working could stop."""
        swarm, board = self._swarm, self._session.board
        if not (swarm.has_news and self._playbook.may_end_early) or swarm.dismissal:
            return False
        new_findings = list(board.findings.values())[swarm.findings_when_asked :]
        planned = [bee for bee in swarm.bees.values() if bee.lead.step]
        return (
            any(
                each.note.weight and each.published and each.status == "active"
                for each in new_findings
            )
            and any(bee.status == "done" for bee in planned)
            and any(bee.finish is None and not bee.wakings for bee in planned)
            and not board.open_disputes()
        )

    def _ask(
        self, purpose: Purpose, step: Step | None = None, assembly: Assembly | None = None
    ) -> Iterator[PendingEvent]:
        """Yield the events that put a question to the queen's model."""
        if QUEEN not in self._session.transcripts:
            yield prompts.briefing(self._session, self._context, "queen")
        text = prompts.question(self._session, step.plan if step else purpose)
        base = steps.base_state(assembly or Assembly())
        yield QueenAsked(purpose=purpose, text=text, step=step.name if step else None, footing=base)

    async def _answer_question(self) -> None:
        """Run the agent loop until the model has answered the open question."""
        await thinking_loop(self._journal, self._context, QueenReplyParser(self._session)).run()

"""The queen: she moves the playbook on, spawns the bees and ends the session."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from agents.bee import afterlife
from agents.brains.model import ModelBrain
from agents.hooks.circles import Circles
from agents.hooks.inbox import Instructions
from agents.judging import together
from agents.kit import Kit
from agents.loop import Loop
from agents.toolbox import Toolbox
from hive.swarm import briefs, steps
from hive.swarm.counsel import Counsel, written_report
from judges.points import Route, Routing, RoutingState
from store.events import QUEEN, Lead, Purpose, QueenAsked, QueenBriefed, SettlerCalled
from store.journal import Draft, Journal

MOST_SETTLERS = 8


class Queen:
    def __init__(self, journal: Journal, kit: Kit, start_bee: Callable[[str], None]) -> None:
        self._journal = journal
        self._kit = kit
        self._start_bee = start_bee
        self._session = journal.session
        self._swarm = journal.session.swarm
        self._playbook = journal.session.started.playbook

    async def run(self) -> None:
        while not self._session.finish:
            if self._swarm.asked:
                await self._deliberate()
            elif self._swarm.leads:
                await self._spawn()
            else:
                await self._journal.decide(self._next_move)

    def _next_move(self, now: datetime) -> Iterator[Draft]:
        if lead := self._settler_needed():
            yield (
                SettlerCalled(lead=lead),
                self._session.board.findings[lead.findings[1]].status_since,
            )
        elif not self._is_quiet(now):
            if self._may_be_answered(now):
                yield from self._ask("watch")
        elif step := steps.upcoming(self._session):
            if step.fan_out == "plan" and not steps.given_foci(self._session):
                yield from self._ask("plan")
            else:
                yield steps.start(self._session, steps.leads_for(self._session, step))
        elif self._swarm.report_is_current:
            yield steps.ending(self._session)
        elif self._playbook.queen and steps.has_something_to_report(self._session):
            yield from self._ask("report")
        else:
            yield written_report(self._session, steps.results(self._session))

    def _is_quiet(self, now: datetime) -> bool:
        bees = self._swarm.bees.values()
        return (
            all(bee.finish for bee in bees)
            and not self._swarm.errands
            and not self._kit.judging.is_busy
            and not any(next(afterlife(self._session, bee, now), None) for bee in bees)
        )

    def _may_be_answered(self, now: datetime) -> bool:
        """Whether to spend a turn on seeing if the bees that are still at work could stop."""
        swarm, board = self._swarm, self._session.board
        if not (swarm.has_news and self._playbook.queen) or swarm.errands or swarm.dismissal:
            return False
        news = list(board.findings.values())[swarm.looked_at :]
        return (
            any(each.note.verified and each.published and each.status == "active" for each in news)
            and any(bee.status == "done" for bee in swarm.step_bees)
            and any(bee.finish is None and not bee.wakings for bee in swarm.step_bees)
            and not board.open_disputes()
        )

    def _settler_needed(self) -> Lead | None:
        disputes = self._session.board.open_disputes()
        if not (disputes and self._playbook.settler) or self._swarm.dismissal:
            return None
        sent = [bee.lead.settles for bee in self._swarm.bees.values() if bee.lead.settles]
        if len(sent) >= MOST_SETTLERS or len(self._swarm.bees) >= self._session.terms.max_bees:
            return None
        unattended = (dispute for dispute in disputes if dispute.ids not in sent)
        return next((briefs.settler_lead(self._playbook, each) for each in unattended), None)

    def _ask(self, purpose: Purpose) -> Iterator[Draft]:
        if QUEEN not in self._session.transcripts:
            role = self._playbook.roles[self._playbook.queen or ""]
            system = briefs.system_prompt(self._session, role, "queen")
            tools = tuple(tool.schema() for tool in self._kit.tools_of(role).values())
            yield QueenBriefed(system=system, tools=tools, tier="large")
        yield QueenAsked(purpose=purpose, text=briefs.question(self._session, purpose))

    async def _deliberate(self) -> None:
        session, journal, world = self._session, self._journal, self._kit.world
        role = self._playbook.roles[self._playbook.queen or ""]
        toolbox = Toolbox(journal, world, self._kit.tools_of(role))
        hooks = [Instructions(session, QUEEN), Circles(session.transcripts[QUEEN])]
        await Loop(journal, Counsel(session), ModelBrain(journal, world), toolbox, hooks).run()

    async def _spawn(self) -> None:
        first = len(self._swarm.bees) + 1
        leads = {f"bee-{number}": lead for number, lead in enumerate(self._swarm.leads, first)}
        cause = self._swarm.leads_since
        routes = await together(
            {bee: partial(self._route, bee, leads[bee], cause) for bee in leads}
        )
        await self._journal.decide(
            lambda _: (
                (briefs.spawning(self._session, self._kit, bee, leads[bee], routes[bee]), cause)
                for bee in leads
            )
        )
        for bee in leads:
            self._start_bee(bee)

    async def _route(self, bee: str, lead: Lead, cause: int) -> Route:
        roles = (lead.role,) if lead.role else self._playbook.steps[self._swarm.step].roles
        route = Route()
        if not self._playbook.roles[roles[0]].probe:
            state = RoutingState(task=lead.focus, roles=roles)
            route = (
                await self._kit.judging.ask(self._journal, Routing, state, bee, cause)
            ).decision
        return Route(role=route.role or roles[0], difficulty=route.difficulty)

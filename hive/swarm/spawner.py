"""The queen's branch that turns leads into bees, so that none waits while she deliberates."""

from collections.abc import Callable
from functools import partial

from agents.kit import Kit
from agents.together import together
from hive.swarm import briefs
from judges.points.routing import Route, Routing, RoutingState
from store.events.playbook import Lead
from store.journal import Journal
from store.projections.swarm import Summons


class Spawner:
    def __init__(self, journal: Journal, kit: Kit, start_bee: Callable[[str], None]) -> None:
        self._journal = journal
        self._kit = kit
        self._start_bee = start_bee
        self._session = journal.session

    async def run(self) -> None:
        summonses = self._session.swarm.summonses
        while True:
            await self._journal.until(lambda: bool(summonses))
            await self._spawn(summonses[0])

    async def _spawn(self, summons: Summons) -> None:
        """The bees of one summons start together, so none misses another's first finding."""
        first = len(self._session.swarm.bees) + 1
        leads = {f"bee-{number}": lead for number, lead in enumerate(summons.leads, first)}
        routes = await together(
            {bee: partial(self._route, bee, leads[bee], summons.seq) for bee in leads}
        )
        spawning = partial(briefs.spawning, self._session, self._kit)
        await self._journal.decide(
            lambda _: ((spawning(bee, leads[bee], routes[bee]), summons.seq) for bee in leads)
        )
        for bee in leads:
            self._start_bee(bee)

    async def _route(self, bee: str, lead: Lead, cause: int) -> Route:
        playbook = self._session.started.playbook
        step = playbook.step(lead.step)
        roles = (lead.role,) if lead.role else step.roles if step else playbook.delegates
        route = Route()
        if not playbook.roles[roles[0]].probe:
            state = RoutingState(task=lead.focus, roles=roles)
            route = (
                await self._kit.judging.ask(self._journal, Routing, state, bee, cause)
            ).decision
        return Route(role=route.role or roles[0], difficulty=route.difficulty)

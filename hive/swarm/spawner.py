"""The queen's branch that turns leads into bees, so that none waits while she deliberates."""

import re
from collections.abc import Callable
from functools import partial

from agents.kit import Kit
from agents.together import together
from hive.swarm import briefs
from judges.points.routing import Route, Routing, RoutingState
from store.events.playbook import Lead, Playbook
from store.journal import Journal
from store.projections.swarm import Summons

_OPENING = r"(?:^|[.;:!?,\n] *|\b(?:and|then) )(?:please |also )?"
_CHANGE = re.compile(
    _OPENING + r"(?:fix|correct|mend|repair|change|edit|add|remove|delete|rename|replace|update"
    r"|implement|refactor|rewrite|patch|bump|apply|make|write|set|create|move|convert|migrate) ",
    re.IGNORECASE,
)
_ASKS = (
    r"(?:find|look|list|locate|search|read|trace|check|explain|investigate|reproduce|measure|review"
    r"|assess|plan|design|map|count|compare|summari[sz]e|say|tell|show|report|give|run|quote|note"
    r"|why|what|where|which|how|whether)\b"
)
_INQUIRY = re.compile(rf"(?:please )?{_ASKS}", re.IGNORECASE)
_SECOND_JOB = re.compile(rf"\b(?:and|then) (?!{_ASKS})\w+ (?:it|them|an?|the)\b", re.IGNORECASE)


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
        role = route.role if step else _delegated_role(playbook, roles, lead.focus, route.role)
        return Route(role=role or roles[0], difficulty=route.difficulty)


def _delegated_role(
    playbook: Playbook, roles: tuple[str, ...], task: str, judged: str | None
) -> str | None:
    """Only a role that makes patches keeps its edits, so it gets every task that may need one."""
    workers = [role for role in roles if playbook.roles[role].makes_patches]
    only_asks = (judged or _INQUIRY.match(task)) and not (
        _CHANGE.search(task) or _SECOND_JOB.search(task)
    )
    return judged if not workers or judged in workers or only_asks else workers[0]

"""Starts a bee for each requested task, after choosing its role and model tier.

This runs on a branch of the queen's journal, so that no bee waits for her model calls.
"""

import re
from collections.abc import Callable
from functools import partial

from agents.core.actor_context import ActorContext
from agents.support.concurrency import gather
from hive.swarm import prompts
from judges.points.swarm_routing import Route, Routing, RoutingState
from store.events.playbook import Playbook, TaskSpec
from store.journal.journal import Journal
from store.projections.swarm import SpawnRequest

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
    """Works through the queue of spawn requests."""

    def __init__(
        self, journal: Journal, context: ActorContext, start_bee: Callable[[str], None]
    ) -> None:
        self._journal = journal
        self._context = context
        self._start_bee = start_bee
        self._session = journal.session

    async def run(self) -> None:
        spawn_requests = self._session.swarm.spawn_requests
        while True:
            await self._journal.until(lambda: bool(spawn_requests))
            await self._spawn(spawn_requests[0])

    async def _spawn(self, request: SpawnRequest) -> None:
        """Start the bees of one request together, so that none misses another's first finding."""
        specs: dict[str, TaskSpec] = {}
        for spec in request.leads:
            kind = "probe" if self._session.started.playbook.is_helping_probe(spec) else "bee"
            taken = sum(name.startswith(kind) for name in (*self._session.swarm.bees, *specs))
            specs[f"{kind}-{taken + 1}"] = spec
        routes = await gather(
            {bee: partial(self._route, bee, specs[bee], request.seq) for bee in specs}
        )
        spawn_event = partial(prompts.spawn_event, self._session, self._context)
        await self._journal.decide(
            lambda _: ((spawn_event(bee, specs[bee], routes[bee]), request.seq) for bee in specs)
        )
        for bee in specs:
            self._start_bee(bee)

    async def _route(self, bee: str, spec: TaskSpec, cause: int) -> Route:
        """Return a bee's role and its task's difficulty. A judge is asked, except for a probe."""
        playbook = self._session.started.playbook
        step = playbook.step(spec.step)
        roles = (spec.role,) if spec.role else step.roles if step else playbook.delegates
        route = Route()
        if not playbook.roles[roles[0]].probe:
            state = RoutingState(task=spec.focus, roles=roles)
            route = (
                await self._context.judges.ask(self._journal, Routing, state, bee, cause)
            ).decision
        role = route.role if step else _delegated_role(playbook, roles, spec.focus, route.role)
        return Route(role=role or roles[0], difficulty=route.difficulty)


def _delegated_role(
    playbook: Playbook, roles: tuple[str, ...], task: str, judged: str | None
) -> str | None:
    """Choose the role for a delegated task. `judged` is the judge's choice, if any.

    Only a role that makes patches keeps its edits, so the task goes to one, unless the judge or its
    first word says that it only asks and no sentence asks for a change.
    """
    workers = [role for role in roles if playbook.roles[role].makes_patches]
    only_asks = (judged or _INQUIRY.match(task)) and not (
        _CHANGE.search(task) or _SECOND_JOB.search(task)
    )
    return judged if not workers or judged in workers or only_asks else workers[0]

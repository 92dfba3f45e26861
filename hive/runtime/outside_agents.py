"""Starts and stops the outside agents of a live epoch. What they say is masked as it comes in."""

import os
from dataclasses import dataclass
from functools import partial

from agents.core.resources import ResourcePool
from agents.outside.link import Link, open_link
from agents.outside.opening import EarlierSession
from agents.outside.program import AgentError, Launch
from agents.outside.tools import link_key
from agents.registry import TOOLS
from agents.workspace.errors import WorkspaceError
from agents.workspace.workspace import Workspace
from hive.config.agents import definitions, is_trusted
from hive.config.settings import Settings
from store.errors import InputError
from store.events.bee import (
    AGENT_PREFIX,
    AgentStarted,
    AgentStopped,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.events.event import QUEEN
from store.events.session import SessionForked
from store.log.log import Log
from store.masking import Masker
from store.projections.session import Session

_AGENTS_EVENTS = (TurnStarted.type, TurnCompleted.type)


@dataclass(frozen=True)
class OutsideAgents:
    """Implements `follow_agent` and `stop_agent` of `agents.core.world.World`."""

    session: Session
    log: Log
    settings: Settings
    masker: Masker
    pool: ResourcePool

    async def follow(
        self, actor: str, workspace: Workspace
    ) -> AgentStarted | TurnCompleted | TurnFailed:
        key, link = link_key(actor), None
        try:
            if not (link := self.pool.find(key)):
                link = await self._start(actor, workspace)
            outcome: AgentStarted | TurnCompleted = await link.follow()
        except (AgentError, WorkspaceError, InputError, OSError) as error:
            kind = error.kind if isinstance(error, AgentError) else "rejected"
            failure = TurnFailed(kind=kind, message=self.masker.mask(str(error)))
            await self.pool.drop(key)
            return failure.model_copy(update={"usage": link.take_usage()}) if link else failure
        return type(outcome).model_validate(self.masker.mask_json(outcome.model_dump(mode="json")))

    async def stop(self, actor: str) -> AgentStopped:
        link: Link | None = self.pool.find(link_key(actor))
        if not (link and await link.cancel()):
            await self.pool.drop(link_key(actor))
        return AgentStopped(usage=link.take_usage()) if link else AgentStopped()

    async def _start(self, actor: str, workspace: Workspace) -> Link:
        session, transcript = self.session, self.session.transcripts[actor]
        assert transcript.attempt
        name = (transcript.attempt.model or "").removeprefix(AGENT_PREFIX)
        definition = definitions(self.settings, [name])[name]
        await workspace.prepare()
        trusted = is_trusted(workspace.checkout, workspace.root)
        definition = definition.under(session.terms.permissions, *["untrusted"] * (not trusted))
        for_report = actor == QUEEN and session.swarm.steps != {}
        launch = Launch(name, definition, os.environ, trusted, session.budget.cost_left(for_report))
        offered = transcript.briefing.tools
        tools = [each for each in offered if TOOLS[each.name].suits_outside_agents]
        # An agent that hangs must leave the others time to finish.
        patience = min(definition.timeout, max(session.terms.limits.seconds / 2, 60))
        earlier = await self._earlier(actor, name)
        start = partial(open_link, launch, workspace, transcript, tools, earlier, patience)
        link = await self.pool.get(link_key(actor), start, owner=actor)
        if not link.can_load:
            # Its memory would be lost with its process, and it may yet be woken.
            self.pool.keep(link_key(actor))
        return link

    async def _earlier(self, actor: str, name: str) -> EarlierSession | None:
        """Return the agent's own session, unless it holds more than this session knows of."""
        transcript = self.session.transcripts[actor]
        seq, started = transcript.agent or (0, None)
        if not started or started.agent != name:
            return None
        if not (fork := self.session.fork) or seq > fork.at:
            return EarlierSession(started.session, is_shared=False, cost=transcript.agent_cost)
        # Only the session that started it knows how far it has gone: the parent, if that is still
        # here and is no later fork itself.
        shared = [event async for event in self.log.events(fork.parent, after=seq - 1)]
        has_moved_on = any(
            isinstance(event.data, SessionForked)
            or (event.seq > fork.at and event.actor == actor and event.data.type in _AGENTS_EVENTS)
            for event in shared
        )
        if has_moved_on or not shared:
            return None
        return EarlierSession(started.session, is_shared=True, cost=transcript.agent_cost)

"""Runs today's queen, bees and keeper against a session's record."""

from collections import deque
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import anyio

from agents.core.brains.probe import Probe
from agents.core.tool import Tool
from agents.core.world import ReplayWorld
from agents.registry import PROBES, TOOLS
from hive.sessions.results import Replay
from hive.swarm.actors import run_actors
from store.errors import CorruptionError, unwrap_exception_group
from store.events.event import Event
from store.journal.replay import DivergedError, Divergence, ReplayBackend
from store.log.log import Log
from store.projections.session import Session


async def replay(
    log: Log, id: str, tools: Mapping[str, Tool[Any]] = TOOLS, probes: Mapping[str, Probe] = PROBES
) -> Replay:
    record: deque[Event] = deque()
    divergence = None
    try:
        async for event in log.verified(id):
            record.append(event)
    except CorruptionError as fault:
        # What comes before the damage is still replayed, as it may part from the code sooner.
        divergence = Divergence(fault.seq, None, None, f"it {fault.problem}")
    session = Session(id)
    try:
        while record:
            session.take(record.popleft())
            await _replay_epoch(ReplayBackend(session, record), tools, probes)
    except DivergedError as parting:
        divergence = parting.divergence
    except Exception as error:
        # The record may name a tool or a probe that today's code does not have.
        divergence = Divergence(session.seq + 1, None, None, f"the code fails before it: {error!r}")
    return {
        "session": id,
        "identical": divergence is None,
        "events": session.seq,
        "divergence": asdict(divergence) if divergence else None,
    }


async def _replay_epoch(
    backend: ReplayBackend, tools: Mapping[str, Tool[Any]], probes: Mapping[str, Probe]
) -> None:
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run_actors, backend, ReplayWorld(), tools, probes)
            await backend.run_to_end()
            tasks.cancel_scope.cancel()

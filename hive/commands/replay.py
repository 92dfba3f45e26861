"""Checks that a session's record is intact, and whether today's code would decide the same."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import anyio

from agents.core.brains.probe import Probe
from agents.core.tool import Tool
from agents.core.world import ReplayWorld
from agents.registry import PROBES, PROJECTIONS, TOOLS
from hive.runtime.epochs import DECISIONS_VERSION
from hive.sessions.results import Json, Replay
from hive.swarm.actors import run_actors
from hive.text.divergence import compared, explain
from store.errors import CorruptionError, unwrap_exception_group
from store.events.bee import TurnStarted
from store.events.event import Event
from store.events.session import EpochOpened
from store.journal.replay import Derived, DivergedError, ReplayBackend
from store.log.log import Log
from store.projections.session import Session


async def replay(
    log: Log, id: str, tools: Mapping[str, Tool[Any]] = TOOLS, probes: Mapping[str, Probe] = PROBES
) -> Replay:
    """The record is checked without any decision code, so that works for every release."""
    events, damage = await _sound_events(log, id)
    session, record, reworded = Session(id), deque(events), 0
    divergence = _divergence(damage.seq, f"it {damage.problem}") if damage else None
    try:
        # The events before any damage are still replayed, as they may diverge sooner.
        while record:
            session.apply_checked(record.popleft())
            backend = ReplayBackend(session, record, compared)
            try:
                await _replay_epoch(backend, tools, probes)
            finally:
                reworded += backend.reworded
    except DivergedError as error:
        recorded, derived = error.recorded, error.derived
        divergence = _divergence(recorded.seq, explain(error), recorded, derived)
    except Exception as error:
        # The record may name a tool or a probe that today's code does not have.
        divergence = _divergence(session.seq + 1, f"today's code fails before it, with {error!r}")
    epochs = [each.data for each in events[: session.seq] if isinstance(each.data, EpochOpened)]
    return {
        "session": id,
        "intact": damage is None,
        "damage": {"seq": damage.seq, "problem": damage.problem} if damage else None,
        "recorded_by": epochs[-1].hive if epochs else None,
        "same_rules": bool(epochs) and epochs[-1].decisions == DECISIONS_VERSION,
        "checked": len(events),
        "requests": sum(isinstance(x.data, TurnStarted) and bool(x.data.model) for x in events),
        "identical": divergence is None,
        "events": session.seq,
        "reworded": reworded,
        "divergence": divergence,
    }


async def _sound_events(log: Log, id: str) -> tuple[Sequence[Event], CorruptionError | None]:
    """Return the events up to the first that breaks the hash chain, a projection or a digest."""
    session, events = Session(id), []
    for kind in PROJECTIONS:
        session.projection(kind)
    try:
        async for event in log.verified(id):
            session.apply_checked(event)
            if isinstance(turn := event.data, TurnStarted):
                rebuilt = session.transcripts.get(event.actor)
                if not rebuilt or (len(rebuilt.messages), rebuilt.digest) != (
                    turn.messages,
                    turn.digest,
                ):
                    raise CorruptionError(event.seq, "names a request that cannot be rebuilt")
            events.append(event)
    except CorruptionError as damage:
        return events, damage
    return events, None


async def _replay_epoch(
    backend: ReplayBackend, tools: Mapping[str, Tool[Any]], probes: Mapping[str, Probe]
) -> None:
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run_actors, backend, ReplayWorld(), tools, probes)
            await backend.run_to_end()
            tasks.cancel_scope.cancel()


def _divergence(
    seq: int, reason: str, recorded: Event | None = None, derived: Derived | None = None
) -> Json:
    expected = Derived.of(recorded) if recorded else None
    return {"seq": seq, "expected": _as_json(expected), "got": _as_json(derived), "reason": reason}


def _as_json(event: Derived | None) -> Json | None:
    if event is None:
        return None
    head: Json = {"actor": event.lane.actor, "branch": event.lane.branch, "type": event.type}
    if event.data is None:
        return head
    return head | {"cause": event.cause, "data": event.data.model_dump(mode="json")}

"""The summaries that `hive sessions` lists. They are cached, so that listing reads no events."""

import json
from contextlib import suppress
from typing import Any

from sqlalchemy import delete, insert, select

from store.errors import CorruptionError
from store.events.event import timestamp
from store.log.log import Log
from store.projections.session import Session
from store.sqlite import schema

Summary = dict[str, Any]

MIN_EVENTS_TO_CACHE = 1000
"""A listing caches a summary that it had to compute if the session is longer than this."""


def summarise(session: Session) -> Summary:
    """Return a session's summary. Its status is None if the session has not finished."""
    return {
        "session": session.id,
        "status": session.finish.status if session.finish else None,
        "goal": session.frame.now.goal,
        "playbook": session.started.playbook.name,
        "started": timestamp(session.began),
        "parent": session.fork.parent if session.fork else None,
        "ancestors": session.ancestors,
        "forked_at": session.fork.at if session.fork else None,
        "events": session.seq,
        "bees": len(session.swarm.bees),
        "findings": len(session.board.shown()),
        "reused": {each.id: each.note.origins for each in session.board.reused()},
        "patches": len(session.patches.by_id),
        "usage": session.budget.spend.as_json(),
    }


def status_of(log: Log, session: str, recorded: str | None) -> str:
    """Return the recorded status, or else `running` or `interrupted`, going by the lock."""
    return recorded or ("running" if log.drivers.is_driven(session) else "interrupted")


async def save_summary(log: Log, session: Session) -> None:
    """Cache a session's summary."""
    table = schema.summaries
    async with log.database.lock.held(), log.database.transaction() as writer:
        await writer.execute(delete(table).where(table.c.session == session.id))
        # If the session was pruned meanwhile, do not write its goal back into the store.
        if await writer.scalar(
            select(schema.sessions.c.id).where(schema.sessions.c.id == session.id)
        ):
            await writer.execute(
                insert(table).values(session=session.id, data=json.dumps(summarise(session)))
            )


async def summaries(log: Log) -> list[Summary]:
    """Return every session's summary, the oldest first."""
    cached = dict(await log.database.read(select(schema.summaries)))
    found = []
    for id, length in (await log.lengths()).items():
        summary = _current(cached.get(id), length) or await _recompute(log, id, length)
        found.append(summary | {"status": status_of(log, id, summary["status"])})
    return found


def _current(cached: str | None, length: int) -> Summary | None:
    """Return the cached summary, unless it is unreadable or out of date."""
    with suppress(ValueError, TypeError, KeyError):
        summary: Summary = json.loads(cached or "")
        if summary["events"] == length:
            return summary
    return None


async def _recompute(log: Log, id: str, length: int) -> Summary:
    try:
        session = await log.load(id)
    except CorruptionError:
        # One damaged session must not hide the others.
        return {"session": id, "status": "corrupt", "events": length}
    if length > MIN_EVENTS_TO_CACHE and not log.drivers.is_driven(id):
        await save_summary(log, session)
    return summarise(session)

"""Checks the log, rebuilds its caches and deletes whole sessions."""

from collections.abc import Collection

from sqlalchemy import delete, func, insert, select, true
from sqlalchemy.ext.asyncio import AsyncConnection

from store.errors import CorruptionError
from store.log.log import Log
from store.log.search import clear_index, index
from store.log.summaries import save_summary
from store.sqlite import schema


async def first_fault(log: Log, session: str) -> CorruptionError | None:
    """Return the error for a session's first altered or missing event, or None if it is intact."""
    try:
        async for _ in log.verified(session):
            pass
    except CorruptionError as fault:
        return fault
    return None


async def rebuild(log: Log) -> int:
    """Rebuild the summaries and the search index from the events. Return the session count."""
    async with log.database.lock.held(), log.database.transaction() as writer:
        await writer.execute(delete(schema.summaries))
        await clear_index(writer)
    sessions = await log.lengths()
    for session in sessions:
        await save_summary(log, await log.load(session))
        await index(log, session)
    return len(sessions)


async def delete_sessions(log: Log, sessions: Collection[str]) -> None:
    """Delete sessions and the blobs that only they used, leaving none of their data on disk."""
    async with log.database.lock.held():
        if sessions:
            async with log.database.transaction() as writer:
                await delete_streams(writer, sessions)
        await log.database.scrub()


async def delete_streams(writer: AsyncConnection, sessions: Collection[str]) -> None:
    """Delete whole streams and their blobs, inside the caller's transaction."""
    pruned = select(schema.pruning.c.session)
    named = func.json_each(schema.events.c.blobs).table_valued("value")
    needed = select(named.c.value).select_from(schema.events.join(named, true()))
    await writer.execute(insert(schema.pruning), [{"session": each} for each in sessions])
    for table in (schema.events, schema.summaries):
        await writer.execute(delete(table).where(table.c.session.in_(pruned)))
    await writer.execute(delete(schema.sessions).where(schema.sessions.c.id.in_(pruned)))
    await writer.execute(delete(schema.blobs).where(schema.blobs.c.digest.not_in(needed)))
    # The full-text index keeps a deleted row's words until it merges segments, so clear it all.
    await clear_index(writer)
    await writer.execute(delete(schema.pruning))

"""Full-text search of events. A session is indexed when first searched, not while it runs."""

from collections.abc import AsyncIterator, Collection

from sqlalchemy import delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from store.events.event import Event, strings_in
from store.log.log import PAGE_SIZE, Log
from store.sqlite import schema

MIN_INDEXED_LENGTH = 3
"""The index holds trigrams, so it finds any part of a word or path that is at least this long."""


def text_of(event: Event) -> str:
    """Return all the strings of an event's payload as one case-folded text."""
    strings = strings_in(event.data.model_dump(mode="json"))
    return "\n".join(strings).casefold().replace("\0", " ")


async def events_containing(
    log: Log,
    session: str,
    text: str,
    *,
    after: int,
    until: int,
    types: Collection[str] | None,
    actors: Collection[str] | None,
) -> AsyncIterator[Event]:
    """Like `Log.events`, but yield only the events that contain `text`, ignoring case."""
    where = []
    if until and len(text) >= MIN_INDEXED_LENGTH:
        await index(log, session)
        phrase = '"' + text.casefold().replace('"', '""') + '"'
        matches = select(schema.search.c.rowid).where(schema.search.c.text.match(phrase))
        where.append(schema.events.c.id.in_(matches))
    found = log.events(session, after=after, until=until, types=types, actors=actors, where=where)
    async for event in found:
        if text.casefold() in text_of(event):
            yield event


async def index(log: Log, session: str) -> None:
    """Index a session's new events, with one transaction for each page."""
    length = await log.length(session)
    while await _indexed(log, session) < length:
        async with log.database.lock.held():
            done = await _indexed(log, session)
            until = min(done + PAGE_SIZE, length)
            if done < until:
                await _index_page(log, session, done, until)


async def clear_index(writer: AsyncConnection) -> None:
    """Empty the index of every session, inside the caller's transaction."""
    await writer.execute(insert(schema.search).values(search="delete-all"))
    await writer.execute(delete(schema.indexed))


async def _indexed(log: Log, session: str) -> int:
    """Return how many of a session's events are in the index."""
    query = select(schema.indexed.c.length).where(schema.indexed.c.session == session)
    return next((int(length) for (length,) in await log.database.read(query)), 0)


async def _index_page(log: Log, session: str, after: int, until: int) -> None:
    events = schema.events.c
    span = (events.session == session, events.seq > after, events.seq <= until)
    ids = dict(await log.database.read(select(events.seq, events.id).where(*span)))
    page = log.events(session, after=after, until=until)
    texts = [(ids[event.seq], text_of(event)) async for event in page]
    async with log.database.transaction() as writer:
        await log.database.insert("search", ["rowid", "text"], texts)
        await writer.execute(delete(schema.indexed).where(schema.indexed.c.session == session))
        await writer.execute(insert(schema.indexed).values(session=session, length=until))

"""Reads and writes the lessons of one store.

Lessons are a stream of events that is never pruned. Tables cache their current state, and are
updated in the transaction that adds the events, so readers never fold the stream.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, delete, func, literal_column, select

from store.codec import Blobs, Tail, chain_event
from store.errors import HiveError
from store.events.event import Event, Payload
from store.events.lesson import LibraryEvent
from store.lessons.lesson import Lesson, apply_event, tags_of
from store.lessons.tokenize import add_word_breaks
from store.log.log import LESSONS_STREAM, Log
from store.sqlite import schema

MAX_QUERY_WORDS = 48

_row = schema.lessons.c


class UnchainedEvent(NamedTuple):
    """An event that has no `seq` or hash yet."""

    actor: str
    branch: str
    time: datetime
    data: Payload


class LessonStore:
    """The lessons in one log. `id_prefix` is `LOCAL` or `USER_WIDE`."""

    def __init__(self, log: Log, id_prefix: str) -> None:
        self.log = log
        self.id_prefix = id_prefix

    async def all_lessons(self) -> list[Lesson]:
        """Return every lesson, active or not, the oldest first."""
        return await self._read(select(_row.data).order_by(_row.number))

    async def get(self, ids: Iterable[str]) -> dict[str, Lesson]:
        """Return the lessons with these ids. Ids that this store lacks are ignored."""
        numbers = [_number(each) for each in ids if each.startswith(self.id_prefix)]
        query = select(_row.data).where(_row.number.in_(numbers))
        return {each.id: each for each in await self._read(query)} if numbers else {}

    async def tagged(self, tags: Collection[str]) -> list[Lesson]:
        """Return the lessons with any of these tags, the oldest first. See `tags_of`."""
        tag = schema.lesson_tags.c
        numbers = select(tag.number).where(tag.tag.in_(tags))
        query = select(_row.data).where(_row.number.in_(numbers)).order_by(_row.number)
        return await self._read(query) if tags else []

    async def matching(self, keywords: Sequence[str], count: int) -> list[Lesson]:
        """Return the active lessons that have any of the keywords, ranked by BM25.

        The keywords are plain words from text that has been through `add_word_breaks`. The index
        stems them itself.
        """
        if not (wanted := keywords[:MAX_QUERY_WORDS]):
            return []
        words = schema.lesson_words.c
        hits = select(words.rowid, func.bm25(literal_column("lesson_words")).label("score"))
        hits = hits.where(words.text.match(" OR ".join(f'"{word}"' for word in wanted)))
        best = hits.order_by("score", words.rowid.desc()).limit(count).subquery()
        query = select(_row.data).join(best, best.c.rowid == _row.number)
        return await self._read(query.order_by(best.c.score, _row.number.desc()))

    async def most_recent(self, count: int) -> list[Lesson]:
        """Return the latest active lessons, the user's before any model's."""
        query = select(_row.data).where(_row.active == 1)
        return await self._read(
            query.order_by(_row.by_user.desc(), _row.number.desc()).limit(count)
        )

    async def next_id(self) -> str:
        [(last,)] = await self.log.database.read(select(func.max(_row.number)))
        return f"{self.id_prefix}{(last or 0) + 1}"

    async def history(self, lesson: str) -> list[Event]:
        """Return the events about a lesson."""
        about_it = [schema.events.c.branch == lesson]
        return [event async for event in self.log.events(LESSONS_STREAM, where=about_it)]

    def locked(self) -> AbstractAsyncContextManager[object]:
        """Hold the store's write lock, so that nothing changes between a read and an `append`."""
        return self.log.database.lock.held()

    async def append(self, actor: str, payloads: Sequence[Payload]) -> None:
        """Commit events atomically. The caller holds `locked`, from before the reads they rely on.

        An event's `branch` is set to its lesson's id. A verdict gets that of the event before it.
        """
        if not payloads:
            return
        lessons = await self.get(each.lesson for each in payloads if isinstance(each, LibraryEvent))
        were_active = {id for id, each in lessons.items() if each.is_active}
        seq = await self.log.length(LESSONS_STREAM)
        tail = Tail(
            LESSONS_STREAM, seq, (await self.log.hashes(LESSONS_STREAM, [seq])).get(seq, "")
        )
        now, branch, entries = datetime.now(UTC), "", []
        for data in payloads:
            branch = data.lesson if isinstance(data, LibraryEvent) else branch
            entries.append(UnchainedEvent(actor, branch, now, data))
        async with self.log.database.transaction() as writer:
            for event in (events := await insert_events(self.log, entries, tail)):
                apply_event(lessons, event)
            if gone := [_number(id) for id in were_active if not lessons[id].is_active]:
                words = schema.lesson_words
                await writer.execute(delete(words).where(words.c.rowid.in_(gone)))
            await update_cache(self.log, lessons.values(), events, indexed=were_active)

    async def _read(self, query: Select[Any]) -> list[Lesson]:
        try:
            stored = await self.log.database.read(query)
            return [Lesson.model_validate_json(data) for (data,) in stored]
        except ValueError:
            raise HiveError("The cache of lessons is damaged. Run `hive rebuild`.") from None


async def insert_events(log: Log, entries: Iterable[UnchainedEvent], tail: Tail) -> list[Event]:
    """Insert entries as the events that follow `tail`, inside the caller's transaction."""
    rows, events = [], []
    blobs: Blobs = {}
    for actor, branch, time, data in entries:
        row, event = chain_event(tail, actor, branch, time, None, data, blobs)
        rows.append(row)
        events.append(event)
        tail = Tail(LESSONS_STREAM, event.seq, event.hash)
    await log.insert(LESSONS_STREAM, rows, blobs)
    return events


async def update_cache(
    log: Log, lessons: Collection[Lesson], events: Iterable[Event], indexed: Collection[str] = ()
) -> None:
    """Write lessons and their events' tags to the cache, inside the caller's transaction.

    `indexed` names the lessons that are already in the full-text index.
    """
    rows = [(_number(x.id), x.is_active, x.is_the_users, x.model_dump_json()) for x in lessons]
    unindexed = (each for each in lessons if each.is_active and each.id not in indexed)
    words = [(_number(each.id), add_word_breaks(each.text)) for each in unindexed]
    await log.database.insert("lessons", ["number", "active", "by_user", "data"], rows)
    await log.database.insert("lesson_words", ["rowid", "text"], words)
    await log.database.insert("lesson_tags", ["tag", "number"], _tags(events))


def _tags(events: Iterable[Event]) -> list[tuple[str, int]]:
    about_lessons = (event.data for event in events if isinstance(event.data, LibraryEvent))
    return [(tag, _number(data.lesson)) for data in about_lessons for tag in tags_of(data)]


def _number(lesson: str) -> int:
    return int(lesson[1:])

"""One store's lessons: a stream that is never pruned, and the tables that cache its fold.

The tables change in the transaction that adds the events, so a reader never folds the stream.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Select, delete, func, literal_column, select

from store import schema
from store.errors import CorruptionError, HiveError
from store.events import Event, Payload
from store.events.lesson import LibraryEvent
from store.log import LESSONS, Log
from store.projections.library import Lesson, fold, tags_of
from store.projections.session import following
from store.rows import Blobs, Row, encode, microseconds

MOST_WORDS = 48

_WORD = re.compile(r"[^\W_]{2,}")
_EMPTY_WORDS = frozenset(
    """about after all also always an and any are as at be been before but by can could did do does
    don for from had has have here how if in into is it its me must my never no not now of on only
    or our please should so than that the their them then there these they this to use was we were
    what when where which who why will with would you your""".split()  # noqa: SIM905
)
_row = schema.lessons.c


class Shelf:
    def __init__(self, log: Log, letter: str) -> None:
        self.log = log
        self.letter = letter

    async def everything(self) -> list[Lesson]:
        return await self._read(select(_row.data).order_by(_row.number))

    async def get(self, ids: Iterable[str]) -> dict[str, Lesson]:
        """Return those of the lessons that are on this shelf."""
        numbers = [_number(each) for each in ids if each.startswith(self.letter)]
        query = select(_row.data).where(_row.number.in_(numbers))
        return {each.id: each for each in await self._read(query)} if numbers else {}

    async def tagged(self, tags: Collection[str]) -> list[Lesson]:
        """Return the lessons with any of these tags, the oldest first. See `tags_of`."""
        tag = schema.lesson_tags.c
        numbers = select(tag.number).where(tag.tag.in_(tags))
        query = select(_row.data).where(_row.number.in_(numbers)).order_by(_row.number)
        return await self._read(query) if tags else []

    async def matching(self, text: str, count: int) -> list[Lesson]:
        """Return the active lessons that share the most telling words with a text, best first."""
        if not (wanted := telling_words(text)[:MOST_WORDS]):
            return []
        words = schema.lesson_words.c
        hits = select(words.rowid, func.bm25(literal_column("lesson_words")).label("score"))
        hits = hits.where(words.text.match(" OR ".join(f'"{word}"' for word in wanted)))
        best = hits.order_by("score", words.rowid.desc()).limit(count).subquery()
        query = select(_row.data).join(best, best.c.rowid == _row.number)
        return await self._read(query.order_by(best.c.score, _row.number.desc()))

    async def foremost(self, count: int) -> list[Lesson]:
        """Return the latest active lessons, the user's before any model's."""
        query = select(_row.data).where(_row.active == 1)
        return await self._read(
            query.order_by(_row.by_user.desc(), _row.number.desc()).limit(count)
        )

    async def next_id(self) -> str:
        [(last,)] = await self.log.database.read(select(func.max(_row.number)))
        return f"{self.letter}{(last or 0) + 1}"

    async def history(self, lesson: str) -> list[Event]:
        about_it = [schema.events.c.branch == lesson]
        return [event async for event in self.log.events(LESSONS, where=about_it)]

    async def append(self, actor: str, payloads: Sequence[Payload]) -> None:
        """Commit events as one. The caller has held the write lock since it read what they rest on.

        An event's branch is its lesson. A verdict belongs to the lesson of the event before it.
        """
        if not payloads:
            return
        lessons = await self.get(each.lesson for each in payloads if isinstance(each, LibraryEvent))
        were_active = {id for id, each in lessons.items() if each.is_active}
        seq = await self.log.length(LESSONS)
        hash = bytes.fromhex((await self.log.hashes(LESSONS, [seq])).get(seq, ""))
        now, branch, rows, events = datetime.now(UTC), "", [], []
        blobs: Blobs = {}
        for data in payloads:
            branch = data.lesson if isinstance(data, LibraryEvent) else branch
            head = (seq := seq + 1, actor, branch, data.type, data.version, microseconds(now))
            row = Row(*head, None, *encode(data, blobs))
            rows.append(row._replace(hash=(hash := row.chained(hash))))
            events.append(Event(LESSONS, seq, actor, branch, now, None, data, hash.hex()))
            fold(lessons, events[-1])
        async with self.log.database.transaction() as writer:
            await self.log.insert(LESSONS, rows, blobs)
            if gone := [_number(id) for id in were_active if not lessons[id].is_active]:
                words = schema.lesson_words
                await writer.execute(delete(words).where(words.c.rowid.in_(gone)))
            await _cache(self.log, lessons.values(), _tags(events), indexed=were_active)

    async def _read(self, query: Select[Any]) -> list[Lesson]:
        try:
            stored = await self.log.database.read(query)
            return [Lesson.model_validate_json(data) for (data,) in stored]
        except ValueError:
            raise HiveError("The cache of lessons is damaged. `hive rebuild` mends it.") from None


async def rebuild_shelf(log: Log) -> int:
    """Make the caches again from the stream. Return the number of lessons."""
    lessons: dict[str, Lesson] = {}
    tags: list[tuple[str, int]] = []
    async with log.database.lock.held():
        try:
            async for event in log.verified(LESSONS):
                with following(event):
                    fold(lessons, event)
                tags += _tags([event])
        except CorruptionError as fault:
            raise HiveError(
                f"Event {fault.seq} of the lessons in {log.database.path} {fault.problem}. Their "
                "cache was left as it is: save `hive lessons --json` before you replace the store."
            ) from None
        async with log.database.transaction() as writer:
            for table in (schema.lessons, schema.lesson_tags, schema.lesson_words):
                await writer.execute(delete(table))
            await _cache(log, lessons.values(), tags)
    return len(lessons)


def telling_words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(text.lower())) if word not in _EMPTY_WORDS]


async def _cache(
    log: Log,
    lessons: Collection[Lesson],
    tags: Sequence[tuple[str, int]],
    indexed: Collection[str] = (),
) -> None:
    rows = [(_number(x.id), x.is_active, x.is_the_users, x.model_dump_json()) for x in lessons]
    words = [(_number(x.id), x.text) for x in lessons if x.is_active and x.id not in indexed]
    await log.database.insert("lessons", ["number", "active", "by_user", "data"], rows)
    await log.database.insert("lesson_words", ["rowid", "text"], words)
    await log.database.insert("lesson_tags", ["tag", "number"], tags)


def _tags(events: Iterable[Event]) -> list[tuple[str, int]]:
    about_lessons = (event.data for event in events if isinstance(event.data, LibraryEvent))
    return [(tag, _number(data.lesson)) for data in about_lessons for tag in tags_of(data)]


def _number(lesson: str) -> int:
    return int(lesson[1:])

"""Makes a shelf anew: its caches from its stream, or its stream without one lesson's words."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import delete
from sqlalchemy.ext.asyncio import AsyncConnection

from store.codec import Tail
from store.errors import CorruptionError, HiveError
from store.events.event import USER, Event
from store.events.lesson import LessonAdded, LessonRetired
from store.events.verdict import VerdictRecorded
from store.lessons.lesson import ERASED, Lesson, fold
from store.lessons.store import Entry, cache, write
from store.log import maintenance
from store.log.log import LESSONS, Log
from store.projections.session import following
from store.sqlite import schema


async def rebuild_lessons(log: Log) -> int:
    """Make the caches again from the stream. Return the number of lessons."""
    async with log.database.lock.held():
        events, lessons = await _checked(log)
        async with log.database.transaction() as writer:
            await _clear_caches(log, writer)
            await cache(log, lessons.values(), events)
    return len(lessons)


async def erase(log: Log, lesson: str) -> None:
    """Write the stream again with only a lesson's id left, and leave none of its bytes on disk."""
    async with log.database.lock.held():
        events, _ = await _checked(log)
        retired = LessonRetired(lesson=lesson, reason="erased by the user")
        entries = [*_without(events, lesson), Entry(USER, lesson, datetime.now(UTC), retired)]
        lessons: dict[str, Lesson] = {}
        async with log.database.transaction() as writer:
            await maintenance.remove(writer, [LESSONS])
            await _clear_caches(log, writer)
            events = await write(log, entries, Tail(LESSONS))
            for event in events:
                fold(lessons, event)
            await cache(log, lessons.values(), events)
        await log.database.scrub()


def _without(events: Sequence[Event], lesson: str) -> Iterator[Entry]:
    for event in events:
        entry, data = Entry(event.actor, event.branch, event.time, event.data), event.data
        if isinstance(data, LessonAdded) and data.lesson == lesson:
            yield entry._replace(data=data.model_copy(update={"text": ERASED, "grounds": ()}))
        elif lesson not in (event.branch, isinstance(data, VerdictRecorded) and data.subject):
            yield entry


async def _checked(log: Log) -> tuple[list[Event], dict[str, Lesson]]:
    lessons: dict[str, Lesson] = {}
    try:
        events = [event async for event in log.verified(LESSONS)]
        for event in events:
            with following(event):
                fold(lessons, event)
    except CorruptionError as fault:
        raise HiveError(
            f"Event {fault.seq} of the lessons in {log.path} {fault.problem}. Their "
            "cache was left as it is: save `hive lessons --json` before you replace the store."
        ) from None
    return events, lessons


async def _clear_caches(log: Log, writer: AsyncConnection) -> None:
    for table in (schema.lessons, schema.lesson_tags, schema.lesson_words):
        await writer.execute(delete(table))
    # The index keeps a deleted row's words until it is told to start again.
    await log.database.insert("lesson_words", ["lesson_words"], [("rebuild",)])

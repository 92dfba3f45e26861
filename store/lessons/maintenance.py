"""Rebuilds the lesson indexes, or erases a lesson."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import delete
from sqlalchemy.ext.asyncio import AsyncConnection

from store.codec import Tail
from store.errors import CorruptionError, HiveError
from store.events.event import USER, Event
from store.events.lesson import LessonAdded, LessonRetired
from store.events.verdict import VerdictRecorded
from store.lessons.lesson import ERASED, Lesson, apply_event
from store.lessons.store import UnchainedEvent, insert_events, update_cache
from store.log import maintenance
from store.log.log import LESSONS_STREAM, Log
from store.projections.session import reporting_corruption
from store.sqlite import schema


async def rebuild_lessons(log: Log) -> int:
    """Rebuild the lessons' cache tables from their events. Return the number of lessons."""
    async with log.database.lock.held():
        events, lessons = await _read_verified(log)
        async with log.database.transaction() as writer:
            await _clear_caches(log, writer)
            await update_cache(log, lessons.values(), events)
    return len(lessons)


async def erase(log: Log, lesson: str) -> None:
    """Rewrite the stream without a lesson's text and history, leaving none of it on disk.

    Its id stays taken. Another lesson that restated it is not changed.
    """
    async with log.database.lock.held():
        events, _ = await _read_verified(log)
        retired = LessonRetired(lesson=lesson, reason="erased by the user")
        entries = [
            *_without(events, lesson),
            UnchainedEvent(USER, lesson, datetime.now(UTC), retired),
        ]
        lessons: dict[str, Lesson] = {}
        async with log.database.transaction() as writer:
            await maintenance.delete_streams(writer, [LESSONS_STREAM])
            await _clear_caches(log, writer)
            events = await insert_events(log, entries, Tail(LESSONS_STREAM))
            for event in events:
                apply_event(lessons, event)
            await update_cache(log, lessons.values(), events)
        await log.database.scrub()


def _without(events: Sequence[Event], lesson: str) -> Iterator[UnchainedEvent]:
    """Yield the events to keep, with the lesson's `lesson.added` blanked."""
    for event in events:
        entry, data = UnchainedEvent(event.actor, event.branch, event.time, event.data), event.data
        if isinstance(data, LessonAdded) and data.lesson == lesson:
            yield entry._replace(data=data.model_copy(update={"text": ERASED, "grounds": ()}))
        elif lesson not in (event.branch, isinstance(data, VerdictRecorded) and data.subject):
            yield entry


async def _read_verified(log: Log) -> tuple[list[Event], dict[str, Lesson]]:
    """Return the stream's events and their lessons. Raise if the stream is damaged."""
    lessons: dict[str, Lesson] = {}
    try:
        events = [event async for event in log.verified(LESSONS_STREAM)]
        for event in events:
            with reporting_corruption(event):
                apply_event(lessons, event)
    except CorruptionError as fault:
        raise HiveError(
            f"Event {fault.seq} of the lessons in {log.path} {fault.problem}. Their "
            "cache was left as it is: save `hive lessons --json` before you replace the store."
        ) from None
    return events, lessons


async def _clear_caches(log: Log, writer: AsyncConnection) -> None:
    for table in (schema.lessons, schema.lesson_tags, schema.lesson_words):
        await writer.execute(delete(table))
    # The full-text index keeps a deleted row's words until it is rebuilt.
    await log.database.insert("lesson_words", ["lesson_words"], [("rebuild",)])

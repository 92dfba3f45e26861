"""The lessons view: the library, and one session's events about lessons."""

from hive.commands import lessons
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import mark
from hive.sessions.results import Json
from store.events.lesson import LessonOffered, LessonsAssessed, LessonsRecalled

_USES = [LessonOffered.type, LessonsRecalled.type, LessonsAssessed.type]


async def listing(view: SessionView) -> Json:
    """Return the session's uses of lessons, and the library as it is now, whatever the event."""
    uses = [mark(each) async for each in view.log.events(view.session, types=_USES)]
    return await lessons.listing(view.project) | {"uses": uses}


async def retire(view: SessionView, lesson: str, reason: str = "") -> Json:
    return await lessons.retire(view.project, lesson, reason)


async def restore(view: SessionView, lesson: str) -> Json:
    return await lessons.restore(view.project, lesson)

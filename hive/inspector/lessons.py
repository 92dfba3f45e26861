"""The lessons view: the library, which needs no session, and one session's use of it."""

from hive.commands import lessons
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import mark
from hive.sessions.project import Project
from hive.sessions.results import Json
from hive.text.events import summary
from store.events.lesson import LessonOffered, LessonsAssessed, LessonsRecalled

_USES = [LessonOffered.type, LessonsRecalled.type, LessonsAssessed.type]


async def listing(project: Project) -> Json:
    """Return the library as it is now, and why a part of it is left out, if one is."""
    warnings: list[str] = []
    return await lessons.listing(project, warn=warnings.append) | {"warnings": warnings}


async def uses(view: SessionView) -> Json:
    found = view.log.events(view.session, types=_USES)
    return {"uses": [mark(each) | {"text": summary(each.data)} async for each in found]}


async def retire(project: Project, lesson: str, reason: str = "") -> Json:
    return await lessons.retire(project, lesson, reason)


async def restore(project: Project, lesson: str) -> Json:
    return await lessons.restore(project, lesson)

"""The library of lessons, and what one session has had to do with it."""

from hive import lessons
from hive.results import Json
from hive.web.timeline import mark
from hive.web.vantage import Vantage
from store.events.lesson import LessonOffered, LessonsAssessed, LessonsRecalled

_USES = [LessonOffered.type, LessonsRecalled.type, LessonsAssessed.type]


async def listing(vantage: Vantage) -> Json:
    """The library is today's, as it belongs to no session."""
    uses = [mark(each) async for each in vantage.log.events(vantage.session, types=_USES)]
    return await lessons.listing(vantage.site) | {"uses": uses}


async def retire(vantage: Vantage, lesson: str, reason: str = "") -> Json:
    return await lessons.retire(vantage.site, lesson, reason)


async def restore(vantage: Vantage, lesson: str) -> Json:
    return await lessons.restore(vantage.site, lesson)

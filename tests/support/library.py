"""Fills a library with many lessons at once."""

import anyio

from agents.features.lessons.library import USER_STORE
from hive.config.paths import data_folder
from hive.sessions.project import Project
from store.events.event import USER
from store.events.lesson import LessonAdded, LessonUsed
from store.lessons.lesson import LOCAL, USER_WIDE
from store.lessons.store import LessonStore
from store.log.log import open_log


def stock(hive, texts, *, user_wide=False, ignored=0):
    path = data_folder() / USER_STORE if user_wide else Project.find(hive.folder).store
    letter = USER_WIDE if user_wide else LOCAL
    added = [
        LessonAdded(lesson=f"{letter}{number}", text=text, author=USER, origin="command")
        for number, text in enumerate(texts, 1)
    ]
    uses = [LessonUsed(lesson=each.lesson, use="ignored") for each in added] * ignored

    async def fill():
        async with open_log(path) as log, (store := LessonStore(log, letter)).locked():
            await store.append(USER, added + uses)

    anyio.run(fill)

"""Opens the lessons for a run, and maintains them on retraction, import, prune and rebuild."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from agents.core.feature import FeatureStorage, Json, Warn
from agents.core.resources import Resources
from agents.features.lessons.library import LessonLibrary, open_library
from agents.features.lessons.projection import LessonProjection
from agents.features.lessons.sources import follow_findings, lessons_to_follow
from store.errors import HiveError
from store.events.lesson import LibraryStocked
from store.journal.journal import Journal
from store.lessons.lesson import ERASED, LOCAL
from store.lessons.maintenance import rebuild_lessons
from store.lessons.store import LessonStore
from store.log.log import LESSONS_STREAM, Log
from store.log.maintenance import first_fault
from store.projections.session import Session


class LessonStorage(FeatureStorage):
    """The lessons' part in the commands and runs that use the store. See `FeatureStorage`."""

    def open(self, log: Log, data_folder: Path, warn: Warn) -> AbstractAsyncContextManager[object]:
        return open_library(log, data_folder, warn)

    async def poll(self, user: Journal, resources: Resources) -> None:
        library, session = resources[LessonLibrary], user.session
        await follow_findings(library.log, session)
        is_known = session.projection(LessonProjection).has_lessons_from
        if not (is_known or session.finish) and await library.most_recent(1):
            await user.record(LibraryStocked())

    async def on_findings_changed(self, log: Log, session: Session) -> Json:
        return {"lessons": await follow_findings(log, session)}

    async def preview_findings_changed(self, log: Log, session: Session) -> Json:
        return {"lessons": await lessons_to_follow(log, session)}

    async def catch_up(self, log: Log, sessions: Sequence[str]) -> None:
        for session in sessions if await log.length(LESSONS_STREAM) else ():
            # Damage must not keep a session from being pruned.
            with suppress(HiveError):
                await follow_findings(log, await log.load(session))

    async def verify(self, log: Log, data_folder: Path, *, skip: bool) -> tuple[Json, list[Json]]:
        if skip:
            return {"lesson_events": 0}, []
        async with open_library(log, data_folder) as library:
            logs = [store.log for store in library.stores]
            faults = [
                {"lessons": str(each.path), "seq": fault.seq, "problem": fault.problem}
                for each in logs
                if (fault := await first_fault(each, LESSONS_STREAM))
            ]
            return {
                "lesson_events": sum([await each.length(LESSONS_STREAM) for each in logs])
            }, faults

    async def rebuild(self, log: Log, data_folder: Path) -> Json:
        async with open_library(log, data_folder) as library:
            return {"lessons": sum([await rebuild_lessons(store.log) for store in library.stores])}

    async def kept_after_prune(self, log: Log, sessions: Sequence[str]) -> Json:
        pruned = set(sessions)
        kept = [
            each.id
            for each in (await LessonStore(log, LOCAL).all_lessons() if pruned else ())
            if each.added.source and each.added.source.session in pruned and each.text != ERASED
        ]
        return {"lessons_kept": kept}

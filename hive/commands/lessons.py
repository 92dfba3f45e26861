"""`hive lessons` and its subcommands. With no project, they see only the user-wide lessons."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import cast

from agents.core.judging import verdict_event
from agents.features.lessons.library import USER_STORE, LessonLibrary, StoredLesson, open_library
from agents.features.lessons.merging import Proposal, comparison
from agents.support.concurrency import gather
from agents.workspace.source import secrets_in_dotenv_files
from hive.config.paths import data_folder
from hive.sessions.project import Project
from hive.sessions.results import Json
from judges.cascade import NONE
from judges.points.memory_merge import LessonRelation, Merge
from store.errors import CorruptionError, InputError
from store.events.bee import WorldObserved
from store.events.event import USER
from store.events.lesson import LessonOffered, LessonRestored, LessonRetired, LibraryEvent
from store.events.verdict import VerdictRecorded
from store.lessons import maintenance
from store.lessons.lesson import ERASED, MAX_LESSON_LENGTH, USER_WIDE, Lesson
from store.lessons.store import LessonStore
from store.log.log import Log, open_log
from store.log.search import text_of
from store.masking import Masker

MAX_SEARCH_RESULTS = 20

Warn = Callable[[str], None]


def _ignore(_: str) -> None:
    pass


async def listing(
    project: Project | None, query: str = "", *, only_active: bool = False, warn: Warn | None = None
) -> Json:
    """Return every lesson, or with a query the active ones that match, the best first."""
    async with _opened(project, warn) as library:
        if query:
            lessons = await library.search(query, MAX_SEARCH_RESULTS)
        else:
            lessons = [each for store in library.stores for each in await store.all_lessons()]
        wanted = await library.active_among(lessons) if only_active else lessons
        return {"lessons": await _described(library, wanted)}


async def show(project: Project | None, id: str) -> Json:
    """Return a lesson with its history."""
    async with _opened_for(project, id) as library:
        store, lesson = await _find(library, id)
        [described] = await _described(library, [lesson])
        return described | {"history": [each.as_json() for each in await store.history(lesson.id)]}


async def add(
    project: Project | None,
    text: str,
    *,
    user_wide: bool = False,
    replaces: Sequence[str] = (),
    judge: str | None = None,
    warn: Warn = _ignore,
) -> Json:
    """Add the user's lesson. It replaces those in `replaces`, and any that the judge relates."""
    if not 0 < len(_one_line(text)) <= MAX_LESSON_LENGTH:
        raise InputError(f"A lesson has 1 to {MAX_LESSON_LENGTH} characters. State one rule in it.")
    if user_wide and not all(map(_is_user_wide, replaces)):
        raise InputError("A user-wide lesson can replace only another. Retire the others instead.")
    async with _opened(None if user_wide else project, warn, create=True) as library:
        masker = await _masker(project, library.log)
        proposal = Proposal(_one_line(masker.mask(text)), USER, "command")
        relations: dict[str, LessonRelation] = {
            (await _find(library, each))[1].id: "contradicts" for each in replaces
        }
        kept = await library.offer(proposal, relations, may_ask=True)
        if not isinstance(kept, StoredLesson):
            verdicts = await _compare(project, proposal.text, kept, judge, warn)
            judged = {each.subject: cast(LessonRelation, each.decision) for each in verdicts}
            kept = await library.offer(
                proposal, relations | judged, may_ask=False, verdicts=verdicts
            )
        assert isinstance(kept, StoredLesson)
        [described] = await _described(library, [kept.lesson])
    replaced = list(kept.lesson.added.replaces) if kept.is_new else []
    return {"lesson": described, "added": kept.is_new, "replaced": replaced}


async def retire(project: Project | None, id: str, reason: str = "") -> Json:
    """Retire a lesson, so that it is no longer recalled."""
    if len(reason) > MAX_LESSON_LENGTH:
        raise InputError(f"A reason has at most {MAX_LESSON_LENGTH} characters. Shorten it.")

    def retirement(lesson: Lesson, mask: Callable[[str], str]) -> LessonRetired:
        if lesson.retirement:
            raise InputError(f"{lesson.id} is already retired: {lesson.reason}.")
        why = _one_line(mask(reason)) or "retired by the user"
        return LessonRetired(lesson=lesson.id, reason=why)

    return await _amend(project, id, retirement)


async def restore(project: Project | None, id: str) -> Json:
    """Make a retired lesson active again."""

    def restoration(lesson: Lesson, _: Callable[[str], str]) -> LessonRestored:
        if lesson.text == ERASED:
            raise InputError(f"{lesson.id} was erased. Add it again with `hive lessons add`.")
        if lesson.shaken:
            raise InputError(
                f"{lesson.id} is {lesson.reason}. Run `hive restore {lesson.retracted[0]}`, "
                "or add the lesson in your own words."
            )
        if lesson.is_active:
            raise InputError(f"{lesson.id} is not retired, so there is nothing to restore.")
        return LessonRestored(lesson=lesson.id)

    return await _amend(project, id, restoration)


async def erase(project: Project | None, id: str) -> Json:
    """Erase a lesson's text from its store. List the sessions whose events still contain it."""
    async with _opened_for(project, id) as library:
        store, lesson = await _find(library, id)
        log = library.log
        holding = [each for each in await log.lengths() if await _contains(log, each, lesson)]
        await maintenance.erase(store.log, lesson.id)
    return {"erased": lesson.id, "sessions": holding}


async def _contains(log: Log, session: str, lesson: Lesson) -> bool:
    """Whether a session's events contain a lesson's text. A damaged session is assumed to."""
    if lesson.added.source and lesson.added.source.session == session:
        return True
    events = log.events(session, types=[WorldObserved.type, LessonOffered.type])
    try:
        return any([lesson.text.casefold() in text_of(each) async for each in events])
    except CorruptionError:
        return True


async def _amend(
    project: Project | None, id: str, change: Callable[[Lesson, Callable[[str], str]], LibraryEvent]
) -> Json:
    """Append the event that `change` returns for a lesson, which is read under the write lock."""
    async with _opened_for(project, id) as library:
        store, _ = await _find(library, id)
        masker = await _masker(project, store.log)
        async with store.locked():
            _, lesson = await _find(library, id)
            await store.append(USER, [event := change(lesson, masker.mask)])
        lesson.apply(event)
        [described] = await _described(library, [lesson])
        return described


async def _compare(
    project: Project | None, text: str, near: Sequence[Lesson], judge: str | None, warn: Warn
) -> list[VerdictRecorded]:
    """Ask `memory.merge` how a new text relates to each similar lesson, if it has a judge."""
    from hive.runtime.services import open_panel

    async with open_panel(project.repository if project else None, judge, warn) as panel:
        mode = panel.mode_for(Merge.name)
        if mode == "off" or panel.judge_for(Merge.name) == NONE:
            return []
        point = Merge(panel.point(Merge.name).settings.model_copy(update={"mode": mode}))
        states = {each.id: comparison(text, each.text, by_user=True) for each in near}
        answers = await gather({id: partial(panel.ask, point, x) for id, x in states.items()})
    return [verdict_event(point, states[id], id, verdict) for id, verdict in answers.items()]


async def _find(library: LessonLibrary, id: str) -> tuple[LessonStore, Lesson]:
    if re.fullmatch(r"[LU][1-9][0-9]{0,17}", name := id.strip().upper()):
        for store in library.stores:
            if lesson := (await store.get([name])).get(name):
                return store, lesson
    raise InputError(f"There is no lesson {id!r}. `hive lessons` lists them.")


async def _described(library: LessonLibrary, lessons: Sequence[Lesson]) -> list[Json]:
    sessions = await library.log.lengths() if lessons else {}
    described = [each.as_json() for each in lessons]
    overridden = await library.overridden(lessons)
    for each in described:
        each["set_aside_by"] = overridden.get(each["id"])
    for source in filter(None, (each["source"] for each in described)):
        source["pruned"] = source["session"] not in sessions
    return described


async def _masker(project: Project | None, log: Log) -> Masker:
    masker = await log.masker()
    if project and project.repository:
        masker.learn(secrets_in_dotenv_files(project.repository.root))
    return masker


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _is_user_wide(id: str) -> bool:
    return id.strip().upper().startswith(USER_WIDE)


@asynccontextmanager
async def _opened_for(project: Project | None, id: str) -> AsyncIterator[LessonLibrary]:
    """Open the library to work on one lesson.

    A broken user-wide store is ignored, unless the lesson is a user-wide one.
    """
    async with _opened(project, None if _is_user_wide(id) else _ignore) as library:
        yield library


@asynccontextmanager
async def _opened(
    project: Project | None, warn: Warn | None, *, create: bool = False
) -> AsyncIterator[LessonLibrary]:
    """Open the library. With `create`, create the store that a new lesson goes in."""
    async with AsyncExitStack() as stack:
        if create and not project:
            log = await stack.enter_async_context(open_log(data_folder() / USER_STORE))
            yield LessonLibrary([LessonStore(log, USER_WIDE)])
            return
        own = None
        if project and (create or project.store.exists()):
            own = await stack.enter_async_context(project.open(create=True))
        yield await stack.enter_async_context(open_library(own, data_folder(), warn))

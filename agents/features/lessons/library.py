"""The library: the repository's lesson store and the user-wide one, used as one."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from agents.features.lessons.keywords import keywords
from agents.features.lessons.merging import Proposal, merge, repetition
from judges.points.memory_merge import LessonRelation
from store.errors import HiveError
from store.events.event import Payload
from store.events.lesson import (
    LessonRestored,
    LessonRetired,
    LessonUsed,
    LibraryEvent,
)
from store.lessons.lesson import LOCAL, USER_WIDE, Lesson, text_tag
from store.lessons.store import LessonStore
from store.log.log import Log, open_log

USER_STORE = "lessons.sqlite"

MAX_COMPARED = 6
"""A new lesson is compared with this many stored ones."""
MAX_COMPARED_BY_KEYWORD = 4
"""How many of those are found by keyword.

The rest are the latest, the user's first, because two rules can conflict without sharing a word.
"""
MAX_IGNORED = 8
"""A lesson that was never followed is retired once this many sessions have ignored it."""
NEVER_FOLLOWED = f"recalled in {MAX_IGNORED} sessions and never followed"


@dataclass(frozen=True)
class StoredLesson:
    """The lesson that covers a proposal: a new one, or an earlier one that it repeats."""

    lesson: Lesson
    is_new: bool


class LessonLibrary:
    """Searches all its stores. New lessons go in the first, the repository's if there is one."""

    def __init__(self, stores: Sequence[LessonStore]) -> None:
        self.stores = stores

    @property
    def log(self) -> Log:
        return self.stores[0].log

    async def get(self, ids: Collection[str]) -> dict[str, Lesson]:
        return {id: x for store in self.stores for id, x in (await store.get(ids)).items()}

    async def search(self, text: str, count: int) -> list[Lesson]:
        """Return the active lessons that best match a text's keywords."""
        found = _interleave([await store.matching(keywords(text), count) for store in self.stores])
        return (await self.active_among(found))[:count]

    async def most_recent(self, count: int) -> list[Lesson]:
        """Return the latest active lessons, the user's before any model's."""
        found = _interleave([await store.most_recent(count) for store in self.stores])
        return sorted(await self.active_among(found), key=lambda x: not x.is_the_users)[:count]

    async def active_among(self, lessons: Collection[Lesson]) -> list[Lesson]:
        """Filter out inactive lessons, and user-wide ones that a repository lesson overrides."""
        overridden = await self.overridden(lessons)
        return [each for each in lessons if each.is_active and each.id not in overridden]

    async def overridden(self, lessons: Collection[Lesson]) -> dict[str, str]:
        """Map the id of each overridden user-wide lesson to that of the one that overrides it."""
        user_wide = [each.id for each in lessons if each.id.startswith(USER_WIDE)]
        rivals = await self.stores[0].tagged(user_wide) if user_wide else []
        return {id: each.id for each in rivals if each.is_active for id in each.overrides}

    async def offer(
        self,
        proposal: Proposal,
        relations: Mapping[str, LessonRelation],
        *,
        may_ask: bool,
        verdicts: Sequence[Payload] = (),
    ) -> StoredLesson | list[Lesson]:
        """Store a lesson, or return similar ones whose relation to it must be judged first.

        `relations` holds those judged so far. Without `may_ask`, it stores the lesson regardless of
        any others. Similar lessons are searched for under the write lock, so two that arrive at the
        same time are compared too. Raises `LessonRefusedError`.
        """
        first = self.stores[0]
        async with first.locked():
            if proposal.key and (done := await first.tagged([proposal.key])):
                return StoredLesson(done[0], is_new=done[0].added.key == proposal.key)
            duplicates = await self._duplicates(proposal.text)
            events: Sequence[LibraryEvent]
            if not relations and (repeated := repetition(proposal, duplicates)):
                events = [repeated]
            elif may_ask and (unjudged := await self._unjudged(proposal, relations)):
                return unjudged
            else:
                relations = {**relations, **{each.id: "same" for each in duplicates}}
                near = await self.active_among((await self.get(relations)).values())
                events = merge(
                    await first.next_id(), proposal, [(x, relations[x.id]) for x in near]
                )
            # Repeating a user-wide lesson writes nothing, as its store's lock is not held.
            id = events[0].lesson
            if id.startswith(first.id_prefix):
                await first.append(proposal.author, [events[0], *verdicts, *events[1:]])
        return StoredLesson(
            (await self.get([id]))[id], is_new=not isinstance(events[0], LessonUsed)
        )

    async def count(self, actor: str, uses: Sequence[LessonUsed]) -> list[str]:
        """Record each use once. Retire the lessons that are always ignored, and return them."""
        retired = []
        for store in self.stores:
            if own := {
                each.lesson: each for each in uses if each.lesson.startswith(store.id_prefix)
            }:
                async with store.locked():
                    counted = {x.id for x in await store.tagged([x.key for x in own.values()])}
                    lessons = (await store.get(own.keys() - counted)).values()
                    events = [x for each in lessons for x in _events_of_use(each, own[each.id])]
                    await store.append(actor, events)
                retired += [each.lesson for each in events if isinstance(each, LessonRetired)]
        return retired

    async def _unjudged(self, proposal: Proposal, judged: Collection[str]) -> list[Lesson]:
        near = await self.search(proposal.text, MAX_COMPARED_BY_KEYWORD) + await self.most_recent(
            MAX_COMPARED
        )
        return [
            each
            for each in list({each.id: each for each in near}.values())[:MAX_COMPARED]
            if each.id not in judged
            # Sentences of the same message are meant to apply together, so do not compare them.
            and not (proposal.source and each.added.source == proposal.source)
        ]

    async def _duplicates(self, text: str) -> list[Lesson]:
        """Return the lessons with the same text: any in the first store, active ones in others."""
        own, *others = [await store.tagged([text_tag(text)]) for store in self.stores]
        return own + await self.active_among([*chain.from_iterable(others)])


def _events_of_use(lesson: Lesson, used: LessonUsed) -> Iterable[LibraryEvent]:
    """Yield the event of a use, and the retirement or restoration that it causes."""
    yield used
    lesson.apply(used)
    if lesson.is_active and not lesson.use["followed"] and lesson.ignored_lately >= MAX_IGNORED:
        yield LessonRetired(lesson=lesson.id, reason=NEVER_FOLLOWED, source=used.source)
    elif used.use == "followed" and lesson.reason == NEVER_FOLLOWED:
        # It was retired only because a bee that ignored it finished before this one.
        yield LessonRestored(lesson=lesson.id, source=used.source)


def _interleave(lists: Sequence[Sequence[Lesson]]) -> list[Lesson]:
    """Interleave the stores' results, because the scores of two indexes cannot be compared."""
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


@asynccontextmanager
async def open_library(
    log: Log | None, user_folder: Path, warn: Callable[[str], None] | None = None
) -> AsyncIterator[LessonLibrary]:
    """Open the lessons in `log`, and the user-wide ones if their store exists.

    So the first user-wide lesson reaches only sessions that start or resume after it. With `warn`,
    a user-wide store that cannot be opened is left out with a warning, instead of raising.
    """
    stores = [LessonStore(log, LOCAL)] if log else []
    async with AsyncExitStack() as stack:
        try:
            if (path := user_folder / USER_STORE).exists():
                stores.append(
                    LessonStore(await stack.enter_async_context(open_log(path)), USER_WIDE)
                )
        except (HiveError, OSError) as error:
            if not warn:
                raise
            warn(f"Your user-wide lessons are left out. {error}")
        yield LessonLibrary(stores)

"""The repository's lessons and the user's, as one library."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from agents.features.lessons.merging import Proposal, merge, repetition
from judges.points.memory_merge import Kinship
from store.errors import HiveError
from store.events.event import Payload
from store.events.lesson import (
    LessonRestored,
    LessonRetired,
    LessonUsed,
    LibraryEvent,
)
from store.lessons.lesson import LOCAL, USER_WIDE, Lesson, wording_tag
from store.lessons.store import LessonStore
from store.log.log import Log, open_log

USER_STORE = "lessons.sqlite"

COMPARED = 6
"""A new lesson is compared with this many."""
NEAREST = 4
"""The rest are the user's latest, as two rules can conflict with no word in common."""
MOST_IGNORED = 8
NEVER_FOLLOWED = f"recalled in {MOST_IGNORED} sessions and never followed"


@dataclass(frozen=True)
class StoredLesson:
    lesson: Lesson
    is_new: bool


class LessonLibrary:
    """New lessons go on the first shelf, which is the repository's if there is one."""

    def __init__(self, stores: Sequence[LessonStore]) -> None:
        self.stores = stores

    @property
    def log(self) -> Log:
        return self.stores[0].log

    async def get(self, ids: Collection[str]) -> dict[str, Lesson]:
        return {id: x for store in self.stores for id, x in (await store.get(ids)).items()}

    async def search(self, text: str, count: int) -> list[Lesson]:
        found = _in_turn([await store.matching(text, count) for store in self.stores])
        return (await self.active_among(found))[:count]

    async def most_recent(self, count: int) -> list[Lesson]:
        found = _in_turn([await store.most_recent(count) for store in self.stores])
        return sorted(await self.active_among(found), key=lambda x: not x.is_the_users)[:count]

    async def active_among(self, lessons: Collection[Lesson]) -> list[Lesson]:
        """Leave out the retired, and the user-wide ones that the repository's own replace."""
        set_aside = await self.set_aside(lessons)
        return [each for each in lessons if each.is_active and each.id not in set_aside]

    async def set_aside(self, lessons: Collection[Lesson]) -> dict[str, str]:
        """Return the lesson of the repository that overrides each user-wide one, if any does."""
        user_wide = [each.id for each in lessons if each.id.startswith(USER_WIDE)]
        rivals = await self.stores[0].tagged(user_wide) if user_wide else []
        return {id: each.id for each in rivals if each.is_active for id in each.sets_aside}

    async def offer(
        self,
        proposal: Proposal,
        kinships: Mapping[str, Kinship],
        *,
        may_ask: bool,
        verdicts: Sequence[Payload] = (),
    ) -> StoredLesson | list[Lesson]:
        """Keep a lesson, or return the near ones whose kinship with it must be judged first.

        They are looked for under the lock, so two lessons that arrive together are compared too.
        Raises RefusedError.
        """
        first = self.stores[0]
        async with first.locked():
            if proposal.key and (done := await first.tagged([proposal.key])):
                return StoredLesson(done[0], is_new=done[0].added.key == proposal.key)
            twins = await self._twins(proposal.text)
            events: Sequence[LibraryEvent]
            if not kinships and (repeated := repetition(proposal, twins)):
                events = [repeated]
            elif may_ask and (unjudged := await self._unjudged(proposal, kinships)):
                return unjudged
            else:
                kinships = {**kinships, **{each.id: "same" for each in twins}}
                near = await self.active_among((await self.get(kinships)).values())
                events = merge(await first.next_id(), proposal, [(x, kinships[x.id]) for x in near])
            # Repeating a user-wide lesson writes nothing, as its store's lock is not held.
            id = events[0].lesson
            if id.startswith(first.letter):
                await first.append(proposal.author, [events[0], *verdicts, *events[1:]])
        return StoredLesson(
            (await self.get([id]))[id], is_new=not isinstance(events[0], LessonUsed)
        )

    async def count(self, actor: str, uses: Sequence[LessonUsed]) -> list[str]:
        """Count each use once. Retire the lessons that are always ignored, and return them."""
        retired = []
        for store in self.stores:
            if own := {each.lesson: each for each in uses if each.lesson.startswith(store.letter)}:
                async with store.locked():
                    counted = {x.id for x in await store.tagged([x.key for x in own.values()])}
                    lessons = (await store.get(own.keys() - counted)).values()
                    events = [x for each in lessons for x in _use(each, own[each.id])]
                    await store.append(actor, events)
                retired += [each.lesson for each in events if isinstance(each, LessonRetired)]
        return retired

    async def _unjudged(self, proposal: Proposal, judged: Collection[str]) -> list[Lesson]:
        near = await self.search(proposal.text, NEAREST) + await self.most_recent(COMPARED)
        return [
            each
            for each in list({each.id: each for each in near}.values())[:COMPARED]
            if each.id not in judged
            # The sentences of one message are meant to hold together.
            and not (proposal.source and each.added.source == proposal.source)
        ]

    async def _twins(self, text: str) -> list[Lesson]:
        own, *others = [await store.tagged([wording_tag(text)]) for store in self.stores]
        return own + await self.active_among([*chain.from_iterable(others)])


def _use(lesson: Lesson, used: LessonUsed) -> Iterable[LibraryEvent]:
    yield used
    lesson.apply(used)
    if lesson.is_active and not lesson.use["followed"] and lesson.ignored_lately >= MOST_IGNORED:
        yield LessonRetired(lesson=lesson.id, reason=NEVER_FOLLOWED, source=used.source)
    elif used.use == "followed" and lesson.reason == NEVER_FOLLOWED:
        # A bee that ignored it only happened to finish first.
        yield LessonRestored(lesson=lesson.id, source=used.source)


def _in_turn(lists: Sequence[Sequence[Lesson]]) -> list[Lesson]:
    """Two indexes' scores cannot be compared, so the shelves take turns."""
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


@asynccontextmanager
async def open_library(
    log: Log | None, user_folder: Path, warn: Callable[[str], None] | None = None
) -> AsyncIterator[LessonLibrary]:
    """The user's store is opened only if it exists. With `warn`, a fault in it stops nothing."""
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

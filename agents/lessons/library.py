"""The repository's lessons and the user's, as one library."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from agents.lessons.grounds import follow_findings
from agents.lessons.merging import Proposal, merge, repetition
from judges.points.merge import Kinship
from store.errors import HiveError
from store.events.event import Payload
from store.events.lesson import (
    LessonRestored,
    LessonRetired,
    LessonUsed,
    LibraryEvent,
    LibraryStocked,
)
from store.journal import Journal
from store.log import Log, open_log
from store.projections.library import LOCAL, USER_WIDE, Lesson, wording_tag
from store.shelf import Shelf

USER_STORE = "lessons.sqlite"

COMPARED = 6
"""A new lesson is compared with this many."""
NEAREST = 4
"""The rest are the user's latest, as two rules can conflict with no word in common."""
MOST_IGNORED = 8
NEVER_FOLLOWED = f"recalled in {MOST_IGNORED} sessions and never followed"


@dataclass(frozen=True)
class Kept:
    lesson: Lesson
    is_new: bool


class Library:
    """New lessons go on the first shelf, which is the repository's if there is one."""

    def __init__(self, shelves: Sequence[Shelf]) -> None:
        self.shelves = shelves

    @property
    def log(self) -> Log:
        return self.shelves[0].log

    async def get(self, ids: Collection[str]) -> dict[str, Lesson]:
        return {id: x for shelf in self.shelves for id, x in (await shelf.get(ids)).items()}

    async def search(self, text: str, count: int) -> list[Lesson]:
        found = _in_turn([await shelf.matching(text, count) for shelf in self.shelves])
        return (await self.in_force(found))[:count]

    async def foremost(self, count: int) -> list[Lesson]:
        found = _in_turn([await shelf.foremost(count) for shelf in self.shelves])
        return sorted(await self.in_force(found), key=lambda x: not x.is_the_users)[:count]

    async def in_force(self, lessons: Collection[Lesson]) -> list[Lesson]:
        """Leave out the retired, and the user-wide ones that the repository's own replace."""
        set_aside = await self.set_aside(lessons)
        return [each for each in lessons if each.is_active and each.id not in set_aside]

    async def set_aside(self, lessons: Collection[Lesson]) -> dict[str, str]:
        """Return the lesson of the repository that overrides each user-wide one, if any does."""
        user_wide = [each.id for each in lessons if each.id.startswith(USER_WIDE)]
        rivals = await self.shelves[0].tagged(user_wide) if user_wide else []
        return {id: each.id for each in rivals if each.is_active for id in each.sets_aside}

    async def offer(
        self,
        proposal: Proposal,
        kinships: Mapping[str, Kinship],
        *,
        may_ask: bool,
        verdicts: Sequence[Payload] = (),
    ) -> Kept | list[Lesson]:
        """Keep a lesson, or return the near ones whose kinship with it must be judged first.

        They are looked for under the lock, so two lessons that arrive together are compared too.
        Raises RefusedError.
        """
        first = self.shelves[0]
        async with first.log.database.lock.held():
            if proposal.key and (done := await first.tagged([proposal.key])):
                return Kept(done[0], is_new=done[0].added.key == proposal.key)
            twins = await self._twins(proposal.text)
            events: Sequence[LibraryEvent]
            if not kinships and (repeated := repetition(proposal, twins)):
                events = [repeated]
            elif may_ask and (unjudged := await self._unjudged(proposal, kinships)):
                return unjudged
            else:
                kinships = {**kinships, **{each.id: "same" for each in twins}}
                near = await self.in_force((await self.get(kinships)).values())
                events = merge(await first.next_id(), proposal, [(x, kinships[x.id]) for x in near])
            # Repeating a user-wide lesson writes nothing, as its store's lock is not held.
            id = events[0].lesson
            if id.startswith(first.letter):
                await first.append(proposal.author, [events[0], *verdicts, *events[1:]])
        return Kept((await self.get([id]))[id], is_new=not isinstance(events[0], LessonUsed))

    async def count(self, actor: str, uses: Sequence[LessonUsed]) -> list[str]:
        """Count each use once. Retire the lessons that are always ignored, and return them."""
        retired = []
        for shelf in self.shelves:
            if own := {each.lesson: each for each in uses if each.lesson.startswith(shelf.letter)}:
                async with shelf.log.database.lock.held():
                    counted = {x.id for x in await shelf.tagged([x.key for x in own.values()])}
                    lessons = (await shelf.get(own.keys() - counted)).values()
                    events = [x for each in lessons for x in _use(each, own[each.id])]
                    await shelf.append(actor, events)
                retired += [each.lesson for each in events if isinstance(each, LessonRetired)]
        return retired

    async def attend(self, user: Journal) -> None:
        """Keep the library and a live session in step, whoever has changed either."""
        session = user.session
        await follow_findings(self.log, session)
        if not (session.lessons.stocked_at or session.finish) and await self.foremost(1):
            await user.record(LibraryStocked())

    async def _unjudged(self, proposal: Proposal, judged: Collection[str]) -> list[Lesson]:
        near = await self.search(proposal.text, NEAREST) + await self.foremost(COMPARED)
        return [
            each
            for each in list({each.id: each for each in near}.values())[:COMPARED]
            if each.id not in judged
            # The sentences of one message are meant to hold together.
            and not (proposal.source and each.added.source == proposal.source)
        ]

    async def _twins(self, text: str) -> list[Lesson]:
        own, *others = [await shelf.tagged([wording_tag(text)]) for shelf in self.shelves]
        return own + await self.in_force([*chain.from_iterable(others)])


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
) -> AsyncIterator[Library]:
    """The user's store is opened only if it exists. With `warn`, a fault in it stops nothing."""
    shelves = [Shelf(log, LOCAL)] if log else []
    async with AsyncExitStack() as stack:
        try:
            if (path := user_folder / USER_STORE).exists():
                shelves.append(Shelf(await stack.enter_async_context(open_log(path)), USER_WIDE))
        except (HiveError, OSError) as error:
            if not warn:
                raise
            warn(f"Your user-wide lessons are left out. {error}")
        yield Library(shelves)

"""Decides whether a new lesson repeats, replaces or is refused because of similar ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agents.features.lessons.keywords import stems
from judges.points.memory_merge import LessonRelation, MergeState
from store.events.event import USER
from store.events.lesson import (
    LessonAdded,
    LessonRetired,
    LessonUsed,
    LibraryEvent,
    Origin,
    SourceEvent,
    SourceFinding,
)
from store.lessons.lesson import Lesson

_REPLACED: dict[LessonRelation, str] = {
    "same": "restated by",
    "refines": "made more precise by",
    "contradicts": "replaced by",
}


@dataclass(frozen=True)
class Proposal:
    """A lesson to add. Its fields become those of `LessonAdded`."""

    text: str
    author: str
    origin: Origin
    source: SourceEvent | None = None
    key: str = ""
    grounds: tuple[SourceFinding, ...] = ()


class LessonRefusedError(Exception):
    """A lesson is not kept. The message says why."""


def comparison(later: str, earlier: str, *, by_user: bool) -> MergeState:
    """Return the state for asking `memory.merge` how two lessons are related.

    Two lessons with no keyword in common merge only on a sure contradiction, because the local
    judge finds many short, unrelated rules alike.
    """
    shares_a_word = not stems(later).isdisjoint(stems(earlier))
    return MergeState(later=later, earlier=earlier, by_user=by_user, shares_a_word=shares_a_word)


def repetition(proposal: Proposal, duplicates: Sequence[Lesson]) -> LessonUsed | None:
    """Handle a proposal with the same text as stored lessons, which may be retired.

    Return the event that counts a repeat, or None to go on to `merge`. Raise `LessonRefusedError`
    if the earlier lesson must stay retired.
    """
    is_the_users = proposal.author == USER
    for duplicate in duplicates:
        if duplicate.is_active and (duplicate.is_the_users or not is_the_users):
            return _repeated(proposal, duplicate)
    if duplicates and _stays_retired(duplicate := duplicates[-1], proposal):
        remedy = f". `hive lessons restore {duplicate.id}` brings it back" if is_the_users else ""
        raise LessonRefusedError(
            f"it was {duplicate.id}, which is retired ({duplicate.reason}){remedy}"
        )
    return None


def merge(
    id: str, proposal: Proposal, related: Sequence[tuple[Lesson, LessonRelation]]
) -> list[LibraryEvent]:
    """Return the events that store a proposal. The first names the lesson that now covers it.

    `id` is used if the lesson is new. A model's lesson never replaces one of the user's.
    """
    related = [(lesson, relation) for lesson, relation in related if relation != "different"]
    # The user's lesson replaces even one that is judged the same. If the judge mistakes a change of
    # mind for a paraphrase, the user's latest words must still win.
    if proposal.author != USER:
        for lesson, relation in related:
            if relation == "contradicts" and lesson.is_the_users:
                raise LessonRefusedError(f"it goes against the user's {lesson.id}: {lesson.text}")
        for lesson, relation in related:
            if relation == "same":
                return [_repeated(proposal, lesson)]
        related = [(lesson, relation) for lesson, relation in related if not lesson.is_the_users]
    replaced = {lesson.id: relation for lesson, relation in related}
    overridden = (each for lesson, _ in related for each in lesson.overrides)
    replaces = tuple(dict.fromkeys([*replaced, *overridden]))
    added = LessonAdded(lesson=id, replaces=replaces, **vars(proposal))
    return [added, *_retirements(added, replaced)]


def _stays_retired(duplicate: Lesson, proposal: Proposal) -> bool:
    """Whether a proposal must be refused because a lesson with the same text is inactive."""
    if proposal.author != USER:
        # A lesson whose source finding was retracted may return with another source.
        return bool(duplicate.retirement or (duplicate.shaken and not proposal.grounds))
    # The user retired a lesson that was taken from a message. Saying the sentence again does not
    # bring it back.
    by_hand = duplicate.retirement and not (duplicate.retirement.source or duplicate.replaced_by)
    return bool(by_hand) and duplicate.added.origin == proposal.origin == "message"


def _retirements(
    added: LessonAdded, replaced: Mapping[str, LessonRelation]
) -> Iterator[LessonRetired]:
    for earlier, relation in replaced.items():
        # A repository's lesson only overrides a user-wide one, which stays active elsewhere.
        if earlier[0] == added.lesson[0]:
            reason = f"{_REPLACED[relation]} {added.lesson}"
            yield LessonRetired(
                lesson=earlier, reason=reason, replaced_by=added.lesson, source=added.source
            )


def _repeated(proposal: Proposal, lesson: Lesson) -> LessonUsed:
    return LessonUsed(lesson=lesson.id, use="repeated", source=proposal.source, key=proposal.key)

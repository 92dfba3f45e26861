"""What a new lesson does to those that are near it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judges.core.similarity import words
from judges.points.memory_merge import Kinship, MergeState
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
from store.lessons.tokenize import keywords

_REPLACED: dict[Kinship, str] = {
    "same": "restated by",
    "refines": "made more precise by",
    "contradicts": "replaced by",
}


@dataclass(frozen=True)
class Proposal:
    text: str
    author: str
    origin: Origin
    source: SourceEvent | None = None
    key: str = ""
    grounds: tuple[SourceFinding, ...] = ()


class RefusedError(Exception):
    """A lesson is not kept. The message says why."""


def stems(text: str) -> frozenset[str]:
    return words(" ".join(keywords(text)))


def comparison(later: str, earlier: str, *, by_user: bool) -> MergeState:
    shares_a_word = not stems(later).isdisjoint(stems(earlier))
    return MergeState(later=later, earlier=earlier, by_user=by_user, shares_a_word=shares_a_word)


def repetition(proposal: Proposal, twins: Sequence[Lesson]) -> LessonUsed | None:
    """Settle a proposal whose very words the library has or had. None leaves it to `merge`."""
    is_the_users = proposal.author == USER
    for twin in twins:
        if twin.is_active and (twin.is_the_users or not is_the_users):
            return _repeated(proposal, twin)
    if twins and _stays_retired(twin := twins[-1], proposal):
        remedy = f". `hive lessons restore {twin.id}` brings it back" if is_the_users else ""
        raise RefusedError(f"it was {twin.id}, which is retired ({twin.reason}){remedy}")
    return None


def merge(id: str, proposal: Proposal, kin: Sequence[tuple[Lesson, Kinship]]) -> list[LibraryEvent]:
    """Return the events that a proposal amounts to. The first names the lesson that says it."""
    kin = [(lesson, kinship) for lesson, kinship in kin if kinship != "different"]
    # The user's words replace even "the same": a judge that takes a change of mind for a
    # paraphrase must not cost the user the last word.
    if proposal.author != USER:
        for lesson, kinship in kin:
            if kinship == "contradicts" and lesson.is_the_users:
                raise RefusedError(f"it goes against the user's {lesson.id}: {lesson.text}")
        for lesson, kinship in kin:
            if kinship == "same":
                return [_repeated(proposal, lesson)]
        kin = [(lesson, kinship) for lesson, kinship in kin if not lesson.is_the_users]
    replaced = {lesson.id: kinship for lesson, kinship in kin}
    still_aside = (each for lesson, _ in kin for each in lesson.sets_aside)
    replaces = tuple(dict.fromkeys([*replaced, *still_aside]))
    added = LessonAdded(lesson=id, replaces=replaces, **vars(proposal))
    return [added, *_retirements(added, replaced)]


def _stays_retired(twin: Lesson, proposal: Proposal) -> bool:
    if proposal.author != USER:
        # What fell with its finding may come back on another.
        return bool(twin.retirement or (twin.shaken and not proposal.grounds))
    # The user has overruled the judge that took this sentence for a rule, and need not do it again.
    by_hand = twin.retirement and not (twin.retirement.source or twin.replaced_by)
    return bool(by_hand) and twin.added.origin == proposal.origin == "message"


def _retirements(added: LessonAdded, replaced: Mapping[str, Kinship]) -> Iterator[LessonRetired]:
    for earlier, kinship in replaced.items():
        # What is said in one repository leaves a user-wide lesson standing in the others.
        if earlier[0] == added.lesson[0]:
            reason = f"{_REPLACED[kinship]} {added.lesson}"
            yield LessonRetired(
                lesson=earlier, reason=reason, replaced_by=added.lesson, source=added.source
            )


def _repeated(proposal: Proposal, lesson: Lesson) -> LessonUsed:
    return LessonUsed(lesson=lesson.id, use="repeated", source=proposal.source, key=proposal.key)

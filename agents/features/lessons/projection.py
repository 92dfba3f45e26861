"""What a session has had from the library of lessons, and what it has offered to it."""

from collections import defaultdict
from dataclasses import dataclass, field

from store.events.event import Event
from store.events.lesson import (
    LessonEvent,
    LessonOffered,
    LessonsAssessed,
    LessonsRecalled,
    LibraryStocked,
    Recalled,
)


@dataclass
class ActorLessons:
    """One actor's part."""

    through: int = 0
    """The `through` of its last recall."""
    held: list[str] = field(default_factory=list)
    unassessed: dict[Recalled, int] = field(default_factory=dict)
    """With the event that recalled each."""


class LessonProjection:
    events = LessonEvent

    def __init__(self) -> None:
        self.of: defaultdict[str, ActorLessons] = defaultdict(ActorLessons)
        self.offered: dict[str, LessonOffered] = {}
        self.has_lessons_from: int | None = None
        """The event from which the library is known to hold something."""

    def has_lessons(self, as_of: int) -> bool:
        return self.has_lessons_from is not None and self.has_lessons_from <= as_of

    def apply(self, event: Event) -> None:
        match data := event.data:
            case LibraryStocked():
                self.has_lessons_from = self.has_lessons_from or event.seq
            case LessonOffered():
                self.offered[data.subject] = data
                if data.lesson:
                    self.has_lessons_from = self.has_lessons_from or event.seq
            case LessonsRecalled():
                memory = self.of[event.actor]
                memory.through = data.through
                memory.held = [each for each in memory.held if each not in data.withdrawn]
                memory.held += [each.id for each in data.lessons]
                memory.unassessed |= dict.fromkeys(data.lessons, event.seq)
            case LessonsAssessed():
                self.of[event.actor].unassessed = {}

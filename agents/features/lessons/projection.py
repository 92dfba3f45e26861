"""Which lessons a session's actors have been given, and which the session has offered."""

from collections import defaultdict
from dataclasses import dataclass, field

from store.events.event import Event
from store.events.lesson import (
    LessonEvent,
    LessonOffered,
    LessonsAssessed,
    LessonsRecalled,
    LibraryStocked,
    RecalledLesson,
)


@dataclass
class ActorLessons:
    """The lessons that one actor has been given."""

    through: int = 0
    """The `through` of its last recall."""
    held: list[str] = field(default_factory=list)
    """The ids of those that it has not been told to drop."""
    unassessed: dict[RecalledLesson, int] = field(default_factory=dict)
    """Those not yet assessed as followed or ignored, with the event that recalled each."""


class LessonProjection:
    """A session's state for the lessons feature."""

    events = LessonEvent

    def __init__(self) -> None:
        self.of: defaultdict[str, ActorLessons] = defaultdict(ActorLessons)
        self.offered: dict[str, LessonOffered] = {}
        """The outcome of each draft, by its subject."""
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

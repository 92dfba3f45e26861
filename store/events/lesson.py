"""Events of lessons: those in the lesson store's own stream, and those in a session."""

from typing import Literal

from store.events.event import FeatureEvent, Payload, Value, Wording

Origin = Literal["message", "command", "remember", "reply", "outcome"]
Use = Literal["recalled", "followed", "ignored", "repeated"]


class SourceEvent(Value):
    """A reference to an event of a session, which may since have been pruned."""

    session: str
    seq: int


class SourceFinding(Value):
    """A finding that a lesson was drawn from."""

    finding: str
    hash: str
    """The hash of its `finding.proposed` event, which is the same in every fork that has it."""


class LibraryEvent(Payload):
    """Base of the events in the lesson store's stream, which do not depend on any session."""

    lesson: str
    source: SourceEvent | None = None
    key: str = ""
    """An idempotency key, so that a write repeated after a crash or in a fork has no effect."""


class LessonAdded(LibraryEvent):
    """A lesson was stored."""

    type = "lesson.added"

    text: str
    author: str
    origin: Origin
    grounds: tuple[SourceFinding, ...] = ()
    replaces: tuple[str, ...] = ()
    """The lessons that it replaces. A user-wide one is overridden in this repository only."""


class LessonUsed(LibraryEvent):
    """A lesson was recalled, followed, ignored or repeated."""

    type = "lesson.used"

    use: Use


class LessonRetired(LibraryEvent):
    """A lesson was retired."""

    type = "lesson.retired"

    reason: str
    replaced_by: str | None = None


class LessonRestored(LibraryEvent):
    """A retired lesson was restored."""

    type = "lesson.restored"


class LessonShaken(LibraryEvent):
    """Findings behind a lesson were retracted or restored."""

    type = "lesson.shaken"

    retracted: tuple[str, ...] = ()
    """All of them that are now retracted in the session of `source`. Empty once all are back."""


class LessonEvent(FeatureEvent):
    """Base of a session's events about lessons."""


class LibraryStocked(LessonEvent):
    """The session has lessons to recall.

    Until this event, no actor searches for any.
    """

    type = "library.stocked"


class LessonOffered(LessonEvent):
    """A proposed lesson was kept or rejected."""

    type = "lesson.offered"

    subject: str
    text: str
    outcome: Wording[str]
    lesson: str | None = None
    """The id of the stored lesson that now covers it. None if it was not kept."""
    is_the_users: bool = False
    needs_confirming: bool = False
    """It may be a standing rule of the user's, who is told how to add it."""


class RecalledLesson(Value):
    """A lesson as it was given to an actor."""

    id: str
    text: str


class LessonsRecalled(LessonEvent):
    """An agent was given lessons."""

    type = "lessons.recalled"

    through: int
    """The `seq` of the latest user message that the search covers, or else of the first event."""
    lessons: tuple[RecalledLesson, ...] = ()
    withdrawn: tuple[str, ...] = ()
    """Lessons that the actor was given earlier, and that are no longer active."""


class LessonsAssessed(LessonEvent):
    """hive assessed which lessons an agent followed."""

    type = "lessons.assessed"

    followed: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()
    """Those that have now been ignored once too often."""

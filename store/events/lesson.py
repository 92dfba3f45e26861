"""Events of lessons: those of a library's own stream, and those of a session that uses it."""

from typing import Literal

from store.events.event import FeatureEvent, Payload, Value, Wording

Origin = Literal["message", "command", "remember", "reply", "outcome"]
Use = Literal["recalled", "followed", "ignored", "repeated"]


class SourceEvent(Value):
    """An event of a session, which may since have been pruned."""

    session: str
    seq: int


class SourceFinding(Value):
    """A finding that a lesson was drawn from."""

    finding: str
    hash: str
    """That of the event that proposed it, which is the same in every fork that has it."""


class LibraryEvent(Payload):
    """An event of a library's stream. It needs no session to be understood."""

    lesson: str
    source: SourceEvent | None = None
    key: str = ""
    """Names a session's write, so that it has no second effect after a crash or in a fork."""


class LessonAdded(LibraryEvent):
    type = "lesson.added"

    text: str
    author: str
    origin: Origin
    grounds: tuple[SourceFinding, ...] = ()
    replaces: tuple[str, ...] = ()
    """A user-wide lesson among these is only set aside in this repository."""


class LessonUsed(LibraryEvent):
    type = "lesson.used"

    use: Use


class LessonRetired(LibraryEvent):
    type = "lesson.retired"

    reason: str
    replaced_by: str | None = None


class LessonRestored(LibraryEvent):
    type = "lesson.restored"


class LessonShaken(LibraryEvent):
    """The lesson's findings that now stand retracted in the source's session. None lifts it."""

    type = "lesson.shaken"

    retracted: tuple[str, ...] = ()


class LessonEvent(FeatureEvent):
    """An event of a session."""


class LibraryStocked(LessonEvent):
    """There are lessons to recall. Until then, no actor looks for any."""

    type = "library.stocked"


class LessonOffered(LessonEvent):
    """What became of a lesson that the session drew."""

    type = "lesson.offered"

    subject: str
    text: str
    outcome: Wording[str]
    lesson: str | None = None
    """The lesson of the library that now says it. None if it was not kept."""
    is_the_users: bool = False
    needs_confirming: bool = False
    """It may be a rule of the user's, who is told how to keep it."""


class Recalled(Value):
    id: str
    text: str


class LessonsRecalled(LessonEvent):
    type = "lessons.recalled"

    through: int
    """The latest of the user's messages that the search was for, or else the first event."""
    lessons: tuple[Recalled, ...] = ()
    withdrawn: tuple[str, ...] = ()
    """Lessons that the actor was given earlier, and that no longer stand."""


class LessonsAssessed(LessonEvent):
    """Whether the actor followed what it has recalled so far is settled."""

    type = "lessons.assessed"

    followed: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()
    """Those that have now been ignored once too often."""

"""The current state of a lesson, folded from the events about it."""

import unicodedata
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ConfigDict

from store.events.event import USER, Event, timestamp
from store.events.lesson import (
    LessonAdded,
    LessonRestored,
    LessonRetired,
    LessonShaken,
    LessonUsed,
    LibraryEvent,
    Use,
)

LOCAL, USER_WIDE = "L", "U"
"""The first letter of the id of a repository's lesson, and of a user-wide one."""

MAX_LESSON_LENGTH = 600
ERASED = "[erased]"
"""The text that replaces an erased lesson's."""


class Lesson(BaseModel):
    """A stored lesson. This model's JSON is what the `lessons` table caches."""

    model_config = ConfigDict(defer_build=True)

    added: LessonAdded
    time: str
    retirement: LessonRetired | None = None
    shaken: dict[str, tuple[str, ...]] = {}
    """Its source findings that are now retracted, by session. Any of them makes it inactive."""
    use: dict[Use, int] = {"recalled": 0, "followed": 0, "ignored": 0, "repeated": 0}
    ignored_lately: int = 0
    """How many sessions ignored it since it was last restored or repeated."""

    @property
    def id(self) -> str:
        return self.added.lesson

    @property
    def text(self) -> str:
        return self.added.text

    @property
    def is_the_users(self) -> bool:
        return self.added.author == USER

    @property
    def is_active(self) -> bool:
        return not (self.retirement or self.shaken)

    @property
    def replaced_by(self) -> str | None:
        return self.retirement.replaced_by if self.retirement else None

    @property
    def overrides(self) -> list[str]:
        """The user-wide lessons that this repository lesson overrides in its repository."""
        return [each for each in self.added.replaces if each[0] != self.id[0]]

    @property
    def retracted(self) -> list[str]:
        """Its retracted source findings, as `SESSION:F1`."""
        return [f"{session}:{each}" for session, ids in self.shaken.items() for each in ids]

    @property
    def reason(self) -> str | None:
        """Why it is not active."""
        if self.retirement:
            return self.retirement.reason
        return f"drawn from the retracted {', '.join(self.retracted)}" if self.shaken else None

    def apply(self, data: LibraryEvent) -> None:
        match data:
            case LessonUsed():
                self.use[data.use] += 1
                self.ignored_lately += data.use == "ignored"
                if data.use == "repeated":
                    self.ignored_lately = 0
            case LessonRetired():
                self.retirement = data
            case LessonRestored():
                self.retirement, self.ignored_lately = None, 0
            case LessonShaken() if data.source:
                self.shaken.pop(data.source.session, None)
                if data.retracted:
                    self.shaken[data.source.session] = data.retracted

    def as_json(self) -> dict[str, Any]:
        added = self.added
        return {
            "id": self.id,
            "text": self.text,
            "status": "active" if self.is_active else "retired",
            "scope": "user" if self.id.startswith(USER_WIDE) else "repository",
            "author": added.author,
            "origin": added.origin,
            "added": self.time,
            "source": added.source.model_dump() if added.source else None,
            "findings": [source.finding for source in added.grounds],
            "replaces": list(added.replaces),
            "replaced_by": self.replaced_by,
            "reason": self.reason,
            "use": dict(self.use),
        }


def apply_event(lessons: dict[str, Lesson], event: Event) -> None:
    """Apply an event of the lessons' stream to the lessons, which are keyed by id."""
    match data := event.data:
        case LessonAdded():
            lessons[data.lesson] = Lesson(added=data, time=timestamp(event.time))
        case LibraryEvent():
            lessons[data.lesson].apply(data)


def tags_of(data: LibraryEvent) -> Iterator[str]:
    """Yield the tags by which an event's lesson can be looked up.

    They are the write's idempotency key and, for a new lesson, a hash of its text, the hashes of
    its source findings and the ids of the lessons that it replaces.
    """
    if data.key:
        yield data.key
    if isinstance(data, LessonAdded):
        yield text_tag(data.text)
        yield from (source.hash for source in data.grounds)
        yield from data.replaces


def text_tag(text: str) -> str:
    """Return a hash of a text that ignores case, spacing and final punctuation."""
    words = unicodedata.normalize("NFC", text).casefold().split()
    return sha256(" ".join(words).rstrip(".!").encode()).hexdigest()[:32]

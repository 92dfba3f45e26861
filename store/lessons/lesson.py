"""One lesson of a library, as a fold over the events about it."""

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
"""The first letter of a lesson's id."""

LONGEST_LESSON = 600
ERASED = "[erased]"


class Lesson(BaseModel):
    model_config = ConfigDict(defer_build=True)

    added: LessonAdded
    time: str
    retirement: LessonRetired | None = None
    shaken: dict[str, tuple[str, ...]] = {}
    """The findings that it was drawn from and that are retracted, by session."""
    use: dict[Use, int] = {"recalled": 0, "followed": 0, "ignored": 0, "repeated": 0}
    ignored_lately: int = 0
    """In how many sessions it was ignored since it was last restored or said again."""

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
    def sets_aside(self) -> list[str]:
        """The user-wide lessons that this one of a repository overrides there."""
        return [each for each in self.added.replaces if each[0] != self.id[0]]

    @property
    def retracted(self) -> list[str]:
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
            "findings": [ground.finding for ground in added.grounds],
            "replaces": list(added.replaces),
            "replaced_by": self.replaced_by,
            "reason": self.reason,
            "use": dict(self.use),
        }


def fold(lessons: dict[str, Lesson], event: Event) -> None:
    match data := event.data:
        case LessonAdded():
            lessons[data.lesson] = Lesson(added=data, time=timestamp(event.time))
        case LibraryEvent():
            lessons[data.lesson].apply(data)


def tags_of(data: LibraryEvent) -> Iterator[str]:
    """Yield what an event lets its lesson be looked up by."""
    if data.key:
        yield data.key
    if isinstance(data, LessonAdded):
        yield wording_tag(data.text)
        yield from (ground.hash for ground in data.grounds)
        yield from data.replaces


def wording_tag(text: str) -> str:
    """The same for texts that differ only in case, spacing or the final stop."""
    words = unicodedata.normalize("NFC", text).casefold().split()
    return sha256(" ".join(words).rstrip(".!").encode()).hexdigest()[:32]

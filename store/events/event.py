"""What every event has in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

QUEEN = "queen"
BOARD = "board"
USER = "user"
"""The actor of everything that reaches a session from outside. Replay injects its events."""

T = TypeVar("T")
_WORDING = object()
Wording = Annotated[T, _WORDING]
"""Marks a field that hive words for a model or a person, or that follows from the words' length.

Replay takes it from the record, as it takes a model's reply, so rewording changes no replay.
Code must therefore not base a decision on how such a field is worded.
"""


class Value(BaseModel):
    """A part of an event. A field left at its default is not stored, so a default never changes."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Payload(Value):
    """The data of one type of event."""

    type: ClassVar[str]
    version: ClassVar[int] = 1

    @classmethod
    def upcast(cls, version: int, data: dict[str, Any]) -> dict[str, Any]:
        """Turn data stored as `version` into data of the next version."""
        raise NotImplementedError(f"{cls.type} has no upcast from version {version}")


class FeatureEvent(Payload):
    """An event that only an optional feature's own projection reads."""


@dataclass(frozen=True, slots=True)
class Event:
    session: str
    seq: int
    actor: str
    branch: str
    """Names work that runs beside the actor's main line, which is the empty string."""
    time: datetime
    cause: int | None
    data: Payload
    hash: str

    def as_json(self) -> dict[str, Any]:
        return {
            "session": self.session,
            "seq": self.seq,
            "actor": self.actor,
            "branch": self.branch,
            "type": self.data.type,
            "version": self.data.version,
            "time": timestamp(self.time),
            "cause": self.cause,
            "data": self.data.model_dump(mode="json"),
            "hash": self.hash,
        }


def without_wording(value: object) -> Any:
    """Return an event's data with only what was decided: each `Wording` is just set or None."""
    match value:
        case Value():
            return {
                name: (
                    getattr(value, name) is not None
                    if _WORDING in field.metadata
                    else without_wording(getattr(value, name))
                )
                for name, field in type(value).model_fields.items()
            }
        case tuple():
            return [without_wording(each) for each in value]
    return value


def strings_in(value: JsonValue) -> Iterator[str]:
    match value:
        case str():
            yield value
        case list():
            for item in value:
                yield from strings_in(item)
        case dict():
            yield from strings_in(list(value.values()))


def timestamp(time: datetime) -> str:
    return time.isoformat(timespec="microseconds").replace("+00:00", "Z")

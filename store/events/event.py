"""The event envelope, and the base classes of every event's data."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

QUEEN = "queen"
BOARD = "board"
USER = "user"
CLIENT = "client:"
"""Starts the name of an agent that uses hive through `hive mcp`, as in `client:claude-code`."""

T = TypeVar("T")
_WORDING = object()
Wording = Annotated[T, _WORDING]
"""Marks a field that replay does not compare: hive's own prose, or a number derived from it.

Replay takes it from the record, as it takes a model's reply, so rewording changes no replay. Code
must therefore not base a decision on how such a field is worded.
"""


class Value(BaseModel):
    """Immutable data in an event. Defaults are not stored, so a default must never change."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def worded_fields(self) -> set[str]:
        """Return the names of the fields that replay takes from the record."""
        fields = type(self).model_fields
        return {name for name, field in fields.items() if _WORDING in field.metadata}


class Payload(Value):
    """The data of one type of event."""

    type: ClassVar[str]
    version: ClassVar[int] = 1

    @classmethod
    def upcast(cls, version: int, data: dict[str, Any]) -> dict[str, Any]:
        """Turn data stored as `version` into data of the next version."""
        raise NotImplementedError(f"{cls.type} has no upcast from version {version}")


class FeatureEvent(Payload):
    """Base of the events that only an optional feature's own projection reads."""


@dataclass(frozen=True, slots=True)
class Event:
    """One stored entry of a session's log: its data, and the envelope around it."""

    session: str
    """The session's id."""
    seq: int
    """Counts from 1 in each session."""
    actor: str
    """`queen`, `board`, a bee, `user`, or `client:NAME` for a client of `hive mcp`."""
    branch: str
    """Names an actor's parallel work, such as a call's index.

    A verdict's branch is named for its subject. The actor's main line is the empty string.
    """
    time: datetime
    """When it was recorded, in UTC."""
    cause: int | None
    """The `seq` of the event that led to this one."""
    data: Payload
    """The fields of its type."""
    hash: str
    """Covers this event and all earlier ones."""
    version: int
    """The version of the data as it was stored, before any upcast."""

    def as_json(self) -> dict[str, Any]:
        return {
            "session": self.session,
            "seq": self.seq,
            "actor": self.actor,
            "branch": self.branch,
            "type": self.data.type,
            "version": self.version,
            "time": timestamp(self.time),
            "cause": self.cause,
            "data": self.data.model_dump(mode="json"),
            "hash": self.hash,
        }


def is_outside(actor: str) -> bool:
    """Whether an actor reaches a session from outside it. Replay injects its events."""
    return actor == USER or actor.startswith(CLIENT)


def decisions_in(value: object) -> Any:
    """Return what replay compares of an event's data. A `Wording` field is only set or None."""
    match value:
        case Value():
            worded = value.worded_fields()
            return {
                name: field is not None if name in worded else decisions_in(field)
                for name, field in value
            }
        case tuple():
            return [decisions_in(each) for each in value]
    return value


def strings_in(value: JsonValue) -> Iterator[str]:
    """Yield every string in a JSON value, at any depth, except the keys."""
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

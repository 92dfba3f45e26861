"""Converts between events and stored rows, and computes and checks the rows' hash chain.

A row holds its event's payload as JSON. Large fields are stored separately, as blobs.
"""

import json
import zlib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic_core import to_json

from store.errors import CorruptionError, InputError
from store.events import TYPES
from store.events.event import Event, Payload

MIN_BLOB_BYTES = 2560
"""A field of at least this size becomes a blob, stored once however many events hold it."""

_MIN_COMPRESS_BYTES = 400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PLAIN = frozenset((str, int, bool, type(None)))
_encoder = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False)

Blobs = dict[str, bytes]
"""The JSON of large fields, by its SHA-256 digest."""


class Row(NamedTuple):
    """An event in its stored form, before compression."""

    seq: int
    actor: str
    branch: str
    type: str
    version: int
    time: int
    """Microseconds since 1970."""
    cause: int | None
    data: bytes
    blobs: str | None
    """A JSON object that maps the name of each field left out of `data` to its blob's digest."""
    hash: bytes = b""

    def hash_after(self, previous: bytes) -> bytes:
        """Return the hash that this row must have after a row with the hash `previous`.

        The session's id is not hashed, so a fork's first rows are identical to its parent's.
        """
        return _hash_of(self, previous)

    @property
    def digests(self) -> dict[str, str]:
        """The parsed `blobs` column."""
        try:
            return dict(json.loads(self.blobs)) if self.blobs else {}
        except (ValueError, TypeError):
            raise CorruptionError(self.seq, "was altered") from None


def _hash_of(row: tuple[Any, ...], previous: bytes) -> bytes:
    return sha256(previous + canonical_no_floats([*row[:7], row[8]]) + row[7]).digest()


class Tail(NamedTuple):
    """The last event of a stream. An empty stream has `seq` 0 and no hash."""

    session: str
    seq: int = 0
    hash: str = ""


def canonical_json(value: Any) -> bytes:
    """Encode a value as compact JSON. Hashes depend on these exact bytes."""
    return _encoder.encode(value).encode()


def canonical_no_floats(value: Any) -> bytes:
    """Return what `canonical_json` does, several times faster. The value must hold no float.

    JSON encoders format floats differently, and only the standard library's format is sure not to
    change.
    """
    return to_json(value)


def digest_of(blob: bytes) -> str:
    return sha256(blob).hexdigest()


def microseconds(time: datetime) -> int:
    """Return the microseconds since 1970."""
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def pack(data: bytes) -> bytes:
    """Compress data for storage, unless it is too short to gain from that."""
    if len(data) < _MIN_COMPRESS_BYTES:
        return data
    # For short data, clearing tables of the usual size would take longer than compressing.
    compressor = zlib.compressobj(level=3, memLevel=5 if len(data) < MIN_BLOB_BYTES else 8)
    return compressor.compress(data) + compressor.flush()


def unpack(stored: bytes | str) -> bytes:
    """Undo `pack`. Damaged bytes are returned unchanged, so that the hash check reports them."""
    if isinstance(stored, str):
        return stored.encode()
    try:
        # No JSON starts with the first byte of a zlib stream.
        return zlib.decompress(stored) if stored[:1] == b"x" else stored
    except zlib.error:
        return stored


def encode(payload: Payload, blobs: Blobs) -> tuple[bytes, str | None]:
    """Return a row's `data` and `blobs`, and add the large fields to `blobs`."""
    fields = payload.model_dump(mode="json", exclude_defaults=True)
    is_plain = _PLAIN.issuperset(map(type, fields.values()))
    data = canonical_no_floats(fields) if is_plain else canonical_json(fields)
    if len(data) < MIN_BLOB_BYTES:
        return data, None
    digests = {}
    for name in list(fields):
        if len(blob := canonical_json(fields[name])) >= MIN_BLOB_BYTES:
            digests[name] = digest_of(blob)
            blobs[digests[name]] = blob
            del fields[name]
    return canonical_json(fields), canonical_json(digests).decode() if digests else None


def chain_event(
    tail: Tail,
    actor: str,
    branch: str,
    time: datetime,
    cause: int | None,
    data: Payload,
    blobs: Blobs,
) -> tuple[Row, Event]:
    """Make the event that follows `tail`, and its hashed row. Large fields are added to `blobs`."""
    seq, stored = tail.seq + 1, encode(data, blobs)
    columns = seq, actor, branch, data.type, data.version, microseconds(time), cause, *stored
    row = Row._make((*columns, _hash_of(columns, bytes.fromhex(tail.hash))))
    return row, Event(
        tail.session, seq, actor, branch, time, cause, data, row.hash.hex(), row.version
    )


def decode(session: str, row: Row, blobs: Mapping[str, bytes]) -> Event:
    """Rebuild the event of a row, upgrading a payload of an older version. No hash is checked."""
    kind = TYPES.get(row.type)
    if kind is None or row.version > kind.version:
        raise InputError(
            f"Event {row.seq} of session {session} is a {row.type} of version {row.version}, "
            "which a newer hive wrote. Upgrade hive to read it."
        )
    try:
        fields = json.loads(row.data)
        fields.update((name, json.loads(blobs[digest])) for name, digest in row.digests.items())
        for version in range(row.version, kind.version):
            fields = kind.upcast(version, fields)
        data = kind.model_validate(fields)
    except KeyError:
        raise CorruptionError(row.seq, "has lost a blob") from None
    except (ValueError, AttributeError):
        raise CorruptionError(row.seq, "cannot be read") from None
    time = from_microseconds(row.time)
    return Event(
        session, row.seq, row.actor, row.branch, time, row.cause, data, row.hash.hex(), row.version
    )


class ChainVerifier:
    """Checks a session's rows, in order, against their hashes. Raises `CorruptionError`."""

    def __init__(self) -> None:
        self.length = 0
        self._hash = b""

    def extend(self, row: Row, blobs: Mapping[str, bytes]) -> None:
        """Check the next row and its blobs."""
        if row.seq != self.length + 1:
            raise CorruptionError(self.length + 1, "is missing")
        if row.hash != row.hash_after(self._hash):
            raise CorruptionError(row.seq, "was altered")
        for digest in row.digests.values():
            if digest not in blobs:
                raise CorruptionError(row.seq, "has lost a blob")
            if digest_of(blobs[digest]) != digest:
                raise CorruptionError(row.seq, "has a blob that was altered")
        self.length, self._hash = row.seq, row.hash

    def expect(self, length: int) -> None:
        """Check that at least `length` rows were seen, which detects events cut off the end."""
        if self.length < length:
            raise CorruptionError(self.length + 1, "is missing")

"""Exports sessions to a JSON Lines file, and imports them.

The file is a header line and then one line for each event. A blob has its own line, before the
first event that uses it.
"""

import codecs
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from store.codec import (
    Blobs,
    ChainVerifier,
    Row,
    canonical_json,
    decode,
    digest_of,
    from_microseconds,
    microseconds,
)
from store.errors import CorruptionError, InputError
from store.events.event import timestamp
from store.log.log import Log
from store.log.summaries import save_summary
from store.projections.session import Session

FORMAT = 1
MAX_LINE_BYTES = 64 * 2**20

SessionId = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]{3,31}$")]


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class _Header(_Line):
    hive_export: int
    session: SessionId
    events: dict[SessionId, Annotated[int, Field(ge=1)]]
    """How many events each session has. This detects a file that was cut off between two lines."""


class _BlobLine(_Line):
    blob: str
    value: Any


class _EventLine(_Line):
    session: str
    seq: int
    actor: str
    branch: str
    type: str
    version: int
    time: AwareDatetime
    cause: Annotated[int, Field(ge=1, lt=2**62)] | None
    data: dict[str, Any]
    blobs: dict[str, str] | None
    hash: str

    def row(self) -> Row:
        head = (self.seq, self.actor, self.branch, self.type, self.version)
        blobs = canonical_json(self.blobs).decode() if self.blobs else None
        time, hash = microseconds(self.time), bytes.fromhex(self.hash)
        return Row(*head, time, self.cause, canonical_json(self.data), blobs, hash)


async def export_lines(log: Log, sessions: Sequence[str]) -> AsyncIterator[str]:
    """Yield the lines of an export, checking the hashes. The first session is the main one."""
    known = await log.lengths()
    lengths = {session: known[session] for session in sessions}
    yield json.dumps({"hive_export": FORMAT, "session": sessions[0], "events": lengths})
    written: set[str] = set()
    for session, length in lengths.items():
        chain = ChainVerifier()
        async for rows, blobs in log.pages(session, until=length):
            for row in rows:
                chain.extend(row, blobs)
                for digest in dict.fromkeys(d for d in row.digests.values() if d not in written):
                    written.add(digest)
                    yield json.dumps({"blob": digest, "value": json.loads(blobs[digest])})
                yield json.dumps(_event_line(session, row))
        chain.expect(length)


def _event_line(session: str, row: Row) -> dict[str, Any]:
    return {"session": session, **row._asdict()} | {
        "time": timestamp(from_microseconds(row.time)),
        "data": json.loads(row.data),
        "blobs": row.digests or None,
        "hash": row.hash.hex(),
    }


class _LongLineError(ValueError):
    pass


@dataclass
class _Incoming:
    """What has been read of one session in the file."""

    session: Session
    chain: ChainVerifier = field(default_factory=ChainVerifier)
    rows: list[Row] = field(default_factory=list)


class Export:
    """An export file, parsed and checked up to the first damage. Nothing in it is executed."""

    def __init__(self, file: IO[bytes]) -> None:
        self.damage: str | None = None
        """Where and how the file is damaged, or None if it is intact."""
        self._blobs: Blobs = {}
        self._incoming: dict[str, _Incoming] = {}
        self._line = self._offset = 0
        lines = self._lines(file)
        self._header = self._read_header(lines)
        self.session = self._header.session
        try:
            for line in lines:
                self._read_line(json.loads(line))
            for session, length in self._header.events.items():
                self._incoming.get(session, _Incoming(Session(session))).chain.expect(length)
        except CorruptionError as fault:
            self.damage = f"{self._position}: event {fault.seq} {fault.problem}"
        except _LongLineError:
            self.damage = f"{self._position}: the line has more than {MAX_LINE_BYTES >> 20} MB"
        except RecursionError:
            self.damage = f"{self._position}: the line is nested too deeply"
        except (ValueError, TypeError, OverflowError):
            self.damage = f"{self._position}: the line is cut short or damaged"

    @property
    def lengths(self) -> dict[str, int]:
        """How many intact events were read of each session."""
        return {id: len(each.rows) for id, each in self._incoming.items() if each.rows}

    async def add_to(self, log: Log) -> dict[str, int]:
        """Store the events that the log lacks, atomically. Return how many each session gained."""
        # The main session is inserted last, so that it becomes the store's latest.
        order = sorted(self.lengths, key=lambda session: session == self.session)
        async with log.database.lock.held():
            missing = {session: await self._new_rows(log, session) for session in order}
            async with log.database.transaction():
                for session, rows in missing.items():
                    needed = {d: self._blobs[d] for row in rows for d in row.digests.values()}
                    await log.insert(session, rows, needed)
        for session in order:
            if missing[session]:
                await save_summary(log, await log.load(session))
        return {session: len(rows) for session, rows in missing.items()}

    async def _new_rows(self, log: Log, session: str) -> list[Row]:
        """Return the rows that the log lacks. Refuse if it has different events under that id."""
        rows = self._incoming[session].rows
        shared = min(await log.length(session), len(rows))
        async for [stored], _ in log.pages(session, after=shared - 1, until=shared):
            if stored.hash != rows[shared - 1].hash:
                raise InputError(
                    f"This store has a session {session} with other events, and nothing was "
                    "imported. Import into another store with --store, or prune that session."
                )
        if rows[shared:] and log.drivers.is_driven(session):
            raise InputError(f"Session {session} is running here. Import when it has stopped.")
        return rows[shared:]

    @property
    def _position(self) -> str:
        return f"line {self._line} (byte {self._offset})"

    def _lines(self, file: IO[bytes]) -> Iterator[bytes]:
        while True:
            self._line += 1
            if not (line := file.readline(MAX_LINE_BYTES)):
                return
            if len(line) == MAX_LINE_BYTES:
                raise _LongLineError
            if text := line.removeprefix(codecs.BOM_UTF8).strip():
                yield text
            self._offset += len(line)

    def _read_header(self, lines: Iterator[bytes]) -> _Header:
        try:
            fields = json.loads(next(lines, b""))
            if fields["hive_export"] > FORMAT:
                raise InputError("A newer hive wrote this export. Upgrade hive to import it.")
            return _Header.model_validate(fields)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(
                f"This is not a hive export, or it is damaged at {self._position}: the header "
                "cannot be read. Make the file with `hive export`, in UTF-8."
            ) from None

    def _read_line(self, fields: Any) -> None:
        if "blob" in fields:
            blob = _BlobLine.model_validate(fields)
            self._blobs[blob.blob] = canonical_json(blob.value)
            if digest_of(self._blobs[blob.blob]) != blob.blob:
                raise ValueError
            return
        line = _EventLine.model_validate(fields)
        if line.seq > self._header.events.get(line.session, 0):
            raise CorruptionError(line.seq, "is not among those that the header counts")
        incoming = self._incoming.setdefault(line.session, _Incoming(Session(line.session)))
        incoming.chain.extend(row := line.row(), self._blobs)
        incoming.session.apply_checked(decode(line.session, row, self._blobs))
        incoming.rows.append(row)

"""Opens and upgrades the SQLite file, writes to it durably, and explains its errors."""

import os
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, cast

import aiosqlite
import anyio
from sqlalchemy import URL, Connection, Executable, event, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from store.errors import HiveError, InputError
from store.sqlite.locks import LOCK_TIMEOUT_SECONDS, WriteLock
from store.sqlite.schema import REVISION

ROWS_PER_STATEMENT = 500
QUICK_COMMIT_SECONDS = 0.005
"""While commits take less, the event loop waits for them itself. See `Database.insert`."""

MIN_SQLITE_VERSION = (3, 34)
"""The first version with the trigram index that `hive log --grep` uses."""


class StoreError(HiveError):
    """The database could not be read or written."""


class Database:
    """An open store file. Reads use a connection pool, and all writes use one connection.

    That connection also checkpoints, under a lock that all processes share, which avoids a
    corruption bug in SQLite before 3.51.3.
    """

    def __init__(
        self, path: Path, engine: AsyncEngine, writer: AsyncConnection, lock: WriteLock
    ) -> None:
        self.path = path
        self.lock = lock
        self._engine = engine
        self._writer = writer
        assert writer.sync_connection
        self._driver = cast(
            aiosqlite.Connection, writer.sync_connection.connection.driver_connection
        )
        self._sqlite = self._driver._conn
        self._commits_are_quick = True

    async def read(self, query: Executable) -> Sequence[Any]:
        """Run a query and return all its rows. It sees only what has been committed."""
        with _translate_errors(self.path):
            # A query that is cancelled half-way would leave its connection in an unknown state.
            with anyio.CancelScope(shield=True):
                async with self._engine.connect() as reader:
                    rows = (await reader.execute(query)).all()
        await anyio.lowlevel.checkpoint_if_cancelled()
        return rows

    async def insert(
        self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]
    ) -> None:
        """Insert rows. The caller holds the write lock.

        Up to `ROWS_PER_STATEMENT` rows go in one statement, which is atomic without a transaction.
        Every turn waits for this twice, so the SQL goes straight to the driver. On a fast disk even
        the trip to the driver's thread takes as long as the commit, so it is made only on a slow
        one, where the commit would hold up the event loop.
        """
        slots = f"({','.join('?' * len(columns))})"
        for start in range(0, len(rows), ROWS_PER_STATEMENT):
            some = rows[start : start + ROWS_PER_STATEMENT]
            sql = (
                f"INSERT INTO {table} ({','.join(columns)}) VALUES {','.join([slots] * len(some))}"
            )
            values, began = tuple(chain.from_iterable(some)), time.monotonic()
            commits = not self._sqlite.in_transaction
            with _translate_errors(self.path):
                if commits and self._commits_are_quick:
                    self._sqlite.execute(sql, values)
                else:
                    await self._driver.execute_fetchall(sql, values)
            if commits:
                self._commits_are_quick = time.monotonic() - began < QUICK_COMMIT_SECONDS

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """Run a transaction, shielded from cancellation. The caller holds the write lock."""
        with _translate_errors(self.path), anyio.CancelScope(shield=True):
            await self._writer.exec_driver_sql("BEGIN IMMEDIATE")
            try:
                yield self._writer
                await self._writer.exec_driver_sql("COMMIT")
            finally:
                # The driver rolls back only if a transaction is still open.
                await self._driver.rollback()

    async def scrub(self) -> None:
        """Vacuum the file and empty the WAL, so that no deleted data is left on disk.

        The caller holds the write lock.
        """
        with _translate_errors(self.path), anyio.CancelScope(shield=True):
            await self._writer.exec_driver_sql("VACUUM")
            result = await self._writer.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        if result.one()[0]:
            raise StoreError(
                f"Another program is reading {self.path}, so its WAL still holds deleted bytes. "
                "Close that program and run `hive prune` again."
            )

    async def upgrade(self) -> None:
        """Create or migrate the schema, unless another process has just done so."""
        async with self.lock.held():
            if (revision := await _revision(self._writer, self.path)) == REVISION:
                return
            await self._writer.exec_driver_sql("PRAGMA journal_mode=WAL")
            async with self.transaction() as writer:
                await writer.run_sync(migrate if revision else create_tables)


def sqlite_version() -> tuple[str, bool]:
    """Return the version of Python's SQLite, and whether it is recent enough for hive."""
    return sqlite3.sqlite_version, sqlite3.sqlite_version_info >= MIN_SQLITE_VERSION


def side_folder(path: Path) -> Path:
    """Return the folder beside a store that holds its locks, its salt and its git objects."""
    return path.with_name(f"{path.name}.d")


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    """Open the store, creating or upgrading it as needed.

    A file from a newer hive, or one that is not a store, is refused and left unchanged.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a hive store, which is a file. Check the path.")
    stack = AsyncExitStack()
    try:
        with _translate_errors(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not `touch`: closing any descriptor of an open database drops SQLite's own locks.
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            engine = _engine(path)
            stack.push_async_callback(engine.dispose)
            writer = await stack.enter_async_context(engine.connect())
            revision = await _revision(writer, path)
            side_folder(path).mkdir(mode=0o700, exist_ok=True)
            database = Database(path, engine, writer, WriteLock(side_folder(path)))
            stack.callback(database.lock.close)
            if revision != REVISION:
                await database.upgrade()
        yield database
    finally:
        with anyio.CancelScope(shield=True):
            await stack.aclose()


def _engine(path: Path) -> AsyncEngine:
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(path)),
        isolation_level="AUTOCOMMIT",
        connect_args={"timeout": LOCK_TIMEOUT_SECONDS, "check_same_thread": False},
    )

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A commit must survive a power cut, because the tool or model call that it announces starts
        # right afterwards.
        for pragma in ("synchronous=FULL", "fullfsync=ON", "temp_store=MEMORY"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


async def _revision(connection: AsyncConnection, path: Path) -> str | None:
    """Return the schema's revision, or None if the database is empty. Refuse any other file."""
    names = set(await connection.scalars(text("SELECT name FROM sqlite_master")))
    if not names:
        return None
    if "alembic_version" in names:
        revision = str(await connection.scalar(text("SELECT version_num FROM alembic_version")))
        if revision.isdigit() and revision <= REVISION and "events" in names:
            return revision
        if "events" in names:
            raise InputError(
                f"{path} was written by a newer hive (format {revision}; this one reads up to "
                f"{REVISION}). It was left untouched. Upgrade hive to open it."
            )
    raise InputError(f"{path} is a database, but not a hive store. Give --store another path.")


def create_tables(connection: Connection) -> None:
    """Give an empty database the newest schema, without the slow import of Alembic."""
    for statement in (files("hive.migrations") / "schema.sql").read_text().split("\n\n"):
        connection.exec_driver_sql(statement)
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))


def migrate(connection: Connection) -> None:
    """Run the pending Alembic migrations. Alembic is imported late because that is slow."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("hive.migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Turn SQLite and OS errors into errors that tell the user what to do."""
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        name = getattr(cause, "sqlite_errorname", "")
        if name.startswith("SQLITE_CORRUPT"):
            raise StoreError(
                f"{path} is damaged: {cause}. Move it aside, and import your exports."
            ) from error
        if name.startswith("SQLITE_READONLY") or isinstance(cause, PermissionError):
            raise StoreError(
                f"hive cannot write at {path}. The store must be writable, even for reads. "
                "Change its permissions, or copy it elsewhere."
            ) from error
        if name in ("SQLITE_NOTADB", "SQLITE_CANTOPEN"):
            raise InputError(f"{path} is not a hive store: {cause}. Check the path.") from error
        raise StoreError(
            f"The store {path} failed: {cause}. Nothing that was committed is lost: "
            "free some space or fix the cause, then try again."
        ) from error

import json
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import anyio
import pytest
from alembic.script import ScriptDirectory
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import create_engine

from hive.migrations import __path__ as migrations
from store.codec import Row, canonical_json, canonical_no_floats, decode
from store.errors import CorruptionError, InputError
from store.events.session import InstructionGiven
from store.journal.journal import Journal
from store.journal.live import open_backend
from store.log.log import open_log
from store.log.maintenance import first_fault
from store.projections.session import Session
from store.sqlite import schema
from store.sqlite.database import StoreError, create_tables, migrate
from tests.support.history import started

APPENDER = """
import multiprocessing, os, sys, anyio
from pathlib import Path
from store.events.session import InstructionGiven
from store.journal.journal import Journal
from store.journal.live import open_backend
from store.log.log import open_log

async def main(writer):
    async with open_log(Path(sys.argv[1])) as log:
        os.write(1, b"\\n")
        os.read(0, 1)
        async with open_backend(log, await log.load("test")) as backend:
            for number in range(20):
                said = InstructionGiven(text=f"{writer}/{number}")
                await Journal(backend, "user").record(said)
                await backend.flush()

context = multiprocessing.get_context("fork")  # So the libraries are imported only once.
writers = [context.Process(target=anyio.run, args=(main, each)) for each in range(8)]
for each in writers:
    each.start()
for each in writers:
    each.join()
sys.exit(any(each.exitcode for each in writers))
"""


def instructions(session):
    return [message.text for message in session.messages.to("queen")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a störe?" / "log 100%.sqlite"


@pytest.fixture
async def log(path):
    async with open_log(path) as log:
        await append(log, Session("test"), started())
        yield log


async def append(log, session, *payloads):
    async with open_backend(log, session) as backend:
        await Journal(backend, "user").record(*payloads)


async def say(log, *texts):
    await append(log, await log.load("test"), *(InstructionGiven(text=t) for t in texts))


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return [database.execute(each).fetchall() for each in statements][-1]


async def test_events_come_back_as_they_went_in(log):
    texts = ["plain", "é\0\u2028'\"", "long " * 200, "longer " * 2000]

    await say(log, *texts)

    assert [each.data.text async for each in log.events("test", after=1)] == texts
    assert await first_fault(log, "test") is None


async def test_only_its_owner_can_read_the_store(log, path):
    assert all(stat.S_IMODE(each.stat().st_mode) & 0o077 == 0 for each in path.parent.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET actor = 'x'",
        "DELETE FROM events",
        "INSERT OR REPLACE INTO events SELECT * FROM events",
        "UPDATE blobs SET data = ''",
        "DELETE FROM blobs",
    ],
)
async def test_the_database_itself_refuses_to_change_the_log(log, path, statement):
    await say(log, "large " * 1000)

    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(path, statement)


async def test_a_large_value_seen_fifty_times_is_stored_once(log, path):
    await say(log, *[str(list(range(150_000)))] * 50)

    assert sql(path, "SELECT count(*) FROM blobs") == [(1,)]
    assert sql(path, "SELECT sum(length(data)) < 2000 FROM events") == [(1,)]


@pytest.mark.parametrize(
    ("damage", "seq", "problem"),
    [
        ("""UPDATE events SET data = '{"text":"forged"}' WHERE seq = 2""", 2, "was altered"),
        ("UPDATE events SET actor = 'queen' WHERE seq > 2", 3, "was altered"),
        ("UPDATE events SET time = 'noon' WHERE seq = 2", 2, "was altered"),
        ("DELETE FROM events WHERE seq = 2", 2, "is missing"),
        ("DELETE FROM events WHERE seq = 4", 4, "is missing"),
        ("DELETE FROM blobs", 3, "has lost a blob"),
        ("UPDATE blobs SET data = substr(data, 1, 20)", 3, "has a blob that was altered"),
    ],
)
async def test_the_first_altered_or_missing_event_is_named(log, path, damage, seq, problem):
    await say(log, "two", "three " * 1000, "four")
    guards = [
        f"DROP TRIGGER {t}_no_{act}" for t in ("events", "blobs") for act in ("update", "delete")
    ]

    sql(path, *guards, damage)

    fault = await first_fault(log, "test")
    assert (fault.seq, fault.problem) == (seq, problem)


async def test_a_damaged_blob_does_not_spoil_the_next_event_that_holds_it(log, path):
    await say(log, "large " * 1000)
    sql(path, "DROP TRIGGER blobs_no_update", "UPDATE blobs SET data = 'damaged'")

    await append(log, Session("next"), started(), InstructionGiven(text="large " * 1000))

    assert await first_fault(log, "next") is None


async def test_concurrent_actors_share_a_commit(log, monkeypatch):
    commits, real = [], log.append
    monkeypatch.setattr(log, "append", lambda *group: commits.append(len(group[1])) or real(*group))

    async with (
        open_backend(log, await log.load("test")) as backend,
        anyio.create_task_group() as tasks,
    ):
        for number in range(40):
            tasks.start_soon(
                Journal(backend, "user", str(number)).record, InstructionGiven(text="")
            )

    assert commits == [40]


async def test_an_effect_starts_only_after_the_event_that_announces_it_is_committed(log, path):
    async def look():
        return InstructionGiven(text=str(sql(path, "SELECT max(seq) FROM events")))

    async with open_backend(log, await log.load("test")) as backend:
        journal = Journal(backend, "user")
        await journal.record(InstructionGiven(text="intent"))

        assert (await journal.perform((InstructionGiven,), look)).text == "[(2,)]"


async def test_the_outcome_of_an_interrupted_effect_counts_what_it_used_until_its_end(log):
    used = []

    async def spend():
        used.append("before")
        try:
            await anyio.sleep_forever()
        finally:
            used.append("after")

    def interrupt(now):
        return InstructionGiven(text=" ".join(used)) if used else None

    async with open_backend(log, await log.load("test")) as backend:
        outcome = await Journal(backend, "user").perform((InstructionGiven,), spend, interrupt)

    assert outcome.text == "before after"


async def test_a_decision_sees_what_another_process_appended_first(log, path):
    stale = await log.load("test")
    async with open_log(path) as other:
        await say(other, "first")

    async with open_backend(log, stale) as backend:
        await Journal(backend, "user").decide(
            lambda _: [InstructionGiven(text=f"after {instructions(stale)}")]
        )

    assert instructions(await log.load("test")) == ["first", "after ['first']"]


async def test_eight_processes_lose_nothing_while_another_holds_the_write_lock(log, path):
    def contend():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        writers = subprocess.Popen([sys.executable, "-c", APPENDER, str(path)], **pipes)
        for _ in range(8):
            writers.stdout.readline()
        with closing(sqlite3.connect(path, isolation_level=None)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            writers.stdin.close()
            # Longer than SQLite's own default patience of five seconds.
            threading.Event().wait(6)
        return writers.wait()

    assert await anyio.to_thread.run_sync(contend) == 0

    said = instructions(await Session.fold("test", log.verified("test")))
    assert sorted(said) == sorted(f"{n}/{number}" for n in range(8) for number in range(20))


@pytest.mark.parametrize(("quick_seconds", "on_the_loop"), [(0, False), (9999, True)])
async def test_only_a_fast_disks_commits_are_made_on_the_event_loop(
    log, monkeypatch, quick_seconds, on_the_loop
):
    monkeypatch.setattr("store.sqlite.database.QUICK_COMMIT_SECONDS", quick_seconds)
    await say(log, "first")
    threads = set()
    log.database._sqlite.set_trace_callback(lambda _: threads.add(threading.current_thread()))

    await say(log, "second")

    assert (threading.current_thread() in threads) == on_the_loop
    assert instructions(await log.load("test")) == ["first", "second"]


async def test_a_write_that_fails_is_an_error_and_leaves_the_log_whole(log):
    async with log.database.lock.held(), log.database.transaction() as writer:
        await writer.exec_driver_sql("PRAGMA max_page_count = 1")

    with pytest.raises(StoreError, match="full"):
        await say(log, str(list(range(50_000))))

    assert await log.lengths() == {"test": 1}


@pytest.mark.parametrize(
    ("statements", "complaint"),
    [
        (["UPDATE alembic_version SET version_num = '9999'"], "newer hive"),
        (["DROP TABLE alembic_version"], "not a hive store"),
    ],
)
async def test_a_store_that_is_not_ours_to_change_is_refused_untouched(path, statements, complaint):
    async with open_log(path):
        pass
    sql(path, *statements)
    before = path.read_bytes()

    with pytest.raises(InputError, match=complaint):
        await open_log(path).__aenter__()

    assert path.read_bytes() == before


def test_the_known_revision_is_the_newest_one():
    assert ScriptDirectory(migrations[0]).get_current_head() == schema.REVISION


def test_a_new_store_is_what_the_migrations_would_make():
    def made_by(make):
        with create_engine("sqlite://").connect() as connection:
            make(connection)
            lines = connection.connection.driver_connection.iterdump()
            return sorted("".join(each.split()) for each in lines)

    assert made_by(create_tables) == made_by(migrate)


@given(st.lists(st.text() | st.integers() | st.booleans() | st.none()))
def test_both_encoders_give_the_same_bytes_for_what_holds_no_float(value):
    assert canonical_no_floats({"value": value}) == canonical_json({"value": value})


def row(type, version, **data):
    return Row(5, "user", "", type, version, 0, None, json.dumps(data).encode(), None)


def test_an_old_version_is_upcast_on_read(monkeypatch):
    monkeypatch.setattr(InstructionGiven, "version", 2)
    monkeypatch.setattr(InstructionGiven, "upcast", lambda _, data: {"text": data["words"]})

    assert decode("test", row("instruction.given", 1, words="hello"), {}).data.text == "hello"


@pytest.mark.parametrize("newer", [row("instruction.given", 2), row("not.invented", 1)])
def test_an_event_from_a_newer_hive_is_refused(newer):
    with pytest.raises(InputError, match="newer hive"):
        decode("test", newer, {})


def test_an_event_with_a_field_too_many_is_corrupt():
    with pytest.raises(CorruptionError, match="Event 5"):
        decode("test", row("instruction.given", 1, text="", more=1), {})

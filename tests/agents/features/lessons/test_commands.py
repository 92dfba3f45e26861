"""`hive lessons`, and what keeps the library sound."""

import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest

from hive.config.paths import data_folder
from hive.sessions.project import Project
from tests.store.test_released_formats import FIXTURES
from tests.support.cli import Hive
from tests.support.library import stock

TABS = "Indent Makefiles with tabs."
MIGRATIONS = "Migrations are generated, never written by hand."


@pytest.fixture(autouse=True)
def _no_judge(monkeypatch):
    monkeypatch.setenv("HIVE_JUDGE", "none")


def ids(hive, *arguments):
    return [each["id"] for each in hive.json("lessons", *arguments)["lessons"]]


def tamper(store, *statements):
    with closing(sqlite3.connect(store)) as database:
        database.executescript(";".join(statements))


def test_lessons_are_added_found_replaced_retired_and_restored(hive):
    assert "no lessons yet" in hive("lessons").out
    assert ids(hive, "search", "tabs") == []
    assert not Project.find(hive.folder).store.exists()

    assert hive("lessons", "add", TABS).out == "Added L1.\n"
    hive("lessons", "add", MIGRATIONS)
    hive("lessons", "add", "Run the migration tests\r\nlast.", "--user")

    assert hive("lessons", "add", TABS.lower()).out == "L1 says so already.\n"
    assert ids(hive, "search", "generating", "a", "migration") == ["L2", "U1"]
    assert ids(hive, "search", 'the NEAR("x" * OR') == ids(hive, "search", "") == []
    assert "in place of L1" in hive("lessons", "add", "Use spaces.", "--replaces", "l1").out
    assert "retired (Stale.)" in hive("lessons", "retire", "U1", "--reason", "Stale.").out
    assert ids(hive, "--active") == ids(hive, "list", "--active") == ["L2", "L3"]
    assert ids(hive, "search", "tabs") == []
    hive("lessons", "restore", "L1")
    assert ids(hive, "search", "tabs") == ["L1"]
    assert hive.json("sessions")["sessions"] == []


def test_search_finds_words_that_no_space_parts_and_accents_however_they_are_encoded(hive):
    stock(hive, ["依存関係はpnpmでインストールする。", "Régénère le schéma.", "数据库迁移不要手写"])
    decomposed = unicodedata.normalize("NFD", "Régénère le schéma.")

    assert ids(hive, "search", "依存関係を追加して") == ids(hive, "search", "pnpm") == ["L1"]
    assert ids(hive, "search", decomposed.split()[0]) == ["L2"]
    assert ids(hive, "search", "添加一个迁移") == ["L3"]
    assert not hive.json("lessons", "add", decomposed)["added"]


def test_bad_input_is_refused_and_text_stays_text(hive, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "Zq81-not-for-the-log")
    (hive.folder / ".env").write_text("DB_PASSWORD=Zq81-nor-is-this\r\n")
    hive("lessons", "add", f"Deploy with {secret} and Zq81-nor-is-this \x1b[2J")
    hive("lessons", "retire", "L1", "--reason", secret)

    assert "1 to 600 characters" in hive.refusal("lessons", "add", " ")
    assert "1 to 600 characters" in hive.refusal("lessons", "add", "x" * 601)
    assert "already retired" in hive.refusal("lessons", "retire", "L1")
    assert "only another" in hive.refusal("lessons", "add", TABS, "--user", "--replaces", "L1")
    for unknown in ("L2", "U1", "1", "L" + "9" * 30):
        assert "There is no lesson" in hive.refusal("lessons", "show", unknown)
        assert "There is no lesson" in hive.refusal("lessons", "add", TABS, "--replaces", unknown)
    assert "\x1b" not in hive("lessons", "show", "L1").out
    assert b"Zq81" not in Project.find(hive.folder).store.read_bytes()
    assert "There is no session" in hive.refusal("prune", "_lessons")


def test_processes_that_add_at_once_lose_nothing_and_repeat_nothing(hive):
    stock(hive, ["First."])

    adding = [hive.warm.start("lessons", "add", text) for text in (TABS, TABS, MIGRATIONS)]

    assert [each.communicate(timeout=180)[1] for each in adding] == ["", "", ""]
    found = {each["text"]: each["use"]["repeated"] for each in hive.json("lessons")["lessons"]}
    assert found == {"First.": 0, TABS: 1, MIGRATIONS: 0}
    assert hive.json("verify")["ok"]


@pytest.mark.parametrize("scope", [(), ("--user",)], ids=["repository", "user"])
def test_rebuild_mends_the_cache_and_verify_finds_an_altered_lesson(hive, scope):
    stock(hive, ["First."])
    first = hive.json("lessons", "add", TABS, *scope)["lesson"]["id"]
    hive("lessons", "add", "Indent with spaces.", "--replaces", first, *scope)
    store = data_folder() / "lessons.sqlite" if scope else Project.find(hive.folder).store
    before = hive.json("lessons"), ids(hive, "search", "indent")

    tamper(
        store,
        "UPDATE lessons SET data = '{'",
        "DELETE FROM lesson_words",
        "DELETE FROM lesson_tags",
    )
    assert f"{hive.program} rebuild" in hive.refusal("lessons", code=1)
    assert hive.json("rebuild")["lessons"] == 3

    assert (hive.json("lessons"), ids(hive, "search", "indent")) == before
    assert not hive.json("lessons", "add", "Indent with spaces.", *scope)["added"]
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        tamper(store, "DELETE FROM events")
    tamper(
        store, "DROP TRIGGER events_no_update", "UPDATE events SET actor = 'bee-1' WHERE seq = 2"
    )
    assert f"The lessons in {store}: event 2 was altered." in hive("verify", code=1).out
    assert "left as it is" in hive.refusal("rebuild", code=1)


def test_a_store_of_the_first_format_takes_lessons_and_lists_the_same_sessions(tmp_path):
    shutil.copy(FIXTURES / "store-0001.sqlite", tmp_path / "log.sqlite")
    old = Hive(tmp_path, store="log.sqlite")
    sessions = old.json("sessions")

    old("lessons", "add", TABS)

    assert ids(old) == ["L1"]
    assert old.json("sessions") == sessions
    assert "and 1 of lessons" in old("verify").out

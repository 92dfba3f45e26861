"""Search, rebuild, export, import and prune."""

import io
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from store.errors import InputError
from store.log.exports import Export
from tests.hive.commands.support import stored_bytes
from tests.support.cli import Hive, wait_for
from tests.support.model_server import call, stalled_stream
from tests.support.repository import git
from tests.support.scripts import RATE, READ, bees, note, of_type


@pytest.fixture
def session(hive, serve):
    serve({"bee-1": [READ, note('Le "taux" est à 19 %, in shop.py.', RATE), "Done [F1]."]})
    return hive.json(*bees(1))["session"]


@pytest.fixture
def elsewhere(tmp_path):
    """Another machine: no repository, no key."""
    (tmp_path / "elsewhere").mkdir()
    return Hive(tmp_path / "elsewhere", store="their.sqlite")


def send(hive, elsewhere, *arguments, change=lambda data: data):
    (elsewhere.folder / "s.jsonl").write_bytes(change(hive("export", *arguments).out.encode()))


@pytest.mark.parametrize("text", ["TAUX", '"taux" est À', "19 %, in shop.p", "à"])
def test_grep_finds_any_part_of_a_text_in_any_case(hive, session, text):
    found = hive.events("--grep", text, "--type", "finding")

    assert [each["type"] for each in found] == ["finding.proposed"]


def test_grep_takes_its_text_literally_and_sees_events_added_since_the_last_search(hive, session):
    assert hive.events("--grep", "taux OR rate*") == []

    hive("retract", "F1", "--reason", "Taux OR rate*")

    assert [each["actor"] for each in hive.events("--grep", "taux OR rate*")] == ["user"]


def test_log_filters_by_type_actor_and_place(hive, session):
    everything = hive.events()

    assert hive.events("--since", 3, "--limit", 2) == everything[3:5]
    assert hive.events("--actor", "Board") == [
        each for each in everything if each["actor"] == "board"
    ]
    assert {each["type"] for each in hive.events("--type", "tool.*")} == {
        "tool.called",
        "tool.returned",
    }
    assert "tool.called" in hive.refusal("log", "--type", "tool.caled")


def test_rebuild_mends_the_caches(hive, session, repository):
    listed, found = hive.json("sessions"), hive.events("--grep", "taux")
    with closing(sqlite3.connect(repository / ".git/hive/log.sqlite")) as database:
        database.executescript(
            "UPDATE summaries SET data = json_set(data, '$.goal', 'forged');"
            "INSERT INTO search (search) VALUES ('delete-all')"
        )

    hive("rebuild")

    assert (hive.json("sessions"), hive.events("--grep", "taux")) == (listed, found)


def test_an_export_with_its_fork_replays_elsewhere_and_a_retraction_holds(hive, session, elsewhere):
    hive("retract", "F1", "--reason", "It is 7%.")
    fork = hive.json("fork", "--at", 9)["session"]
    send(
        hive,
        elsewhere,
        session,
        change=lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
    )

    elsewhere("import", "s.jsonl")

    assert elsewhere.events() == hive.events(session)
    assert elsewhere.findings()["F1"]["reason"] == "It is 7%."
    for each in (session, fork):
        elsewhere.assert_replays(each)
    assert elsewhere.json("verify")["ok"]


def test_importing_again_adds_only_what_is_new_and_refuses_another_history(
    hive, session, elsewhere
):
    send(hive, elsewhere)
    elsewhere("import", "s.jsonl")
    assert elsewhere.json("import", "s.jsonl")["added"] == {session: 0}

    hive("retract", "F1", "--reason", "Mine.")
    send(hive, elsewhere)
    assert elsewhere.json("import", "s.jsonl")["added"] == {session: 1}

    hive("restore", "F1"), elsewhere("restore", "F1")
    send(hive, elsewhere)
    assert "other events" in elsewhere.refusal("import", "s.jsonl")


def test_an_export_cut_at_any_byte_names_the_spot_and_keeps_the_lines_before_it(hive, session):
    data = hive("export").out.encode()
    ends = [place + 1 for place, byte in enumerate(data) if byte == ord("\n")]
    cuts = {*range(0, len(data), 211), *(end + step for end in ends for step in (-2, 0, 1))}

    for cut in sorted(each for each in cuts if each < len(data) - 1):
        whole = [json.loads(line) for line in data[: cut + 1].split(b"\n")[:-1]]
        if not whole:
            with pytest.raises(InputError, match="line 1"):
                Export(io.BytesIO(data[:cut]))
            continue
        read = Export(io.BytesIO(data[:cut]))
        assert read.damage.startswith(f"line {len(whole) + 1} ")
        assert sum(read.lengths.values()) == sum("seq" in line for line in whole)


def test_a_damaged_export_is_refused_whole_and_its_valid_part_is_on_offer(hive, session, elsewhere):
    seq = of_type(hive.events(), "tool.returned")[0]["seq"]
    send(hive, elsewhere, change=lambda data: data.replace(b"RATE = 0.19", b"RATE = 0.07"))

    complaint = elsewhere.refusal("import", "s.jsonl")

    assert f"event {seq} was altered" in complaint
    assert elsewhere.json("sessions") == {"sessions": []}
    assert elsewhere.json("import", "s.jsonl", "--partial")["added"] == {session: seq - 1}
    elsewhere.assert_replays()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a hive export"),
        (b"\x89PNG\xff", "not a hive export"),
        (b"[" * 100_000, "not a hive export"),
        (b'{"hive_export": 1, "session": "../x", "events": {}}', "not a hive export"),
        (b'{"hive_export": 99}', "newer hive"),
    ],
    ids=["empty", "binary", "deep", "path", "newer"],
)
def test_a_file_that_is_no_export_is_refused(elsewhere, content, complaint):
    (elsewhere.folder / "s.jsonl").write_bytes(content)

    assert complaint in elsewhere.refusal("import", "s.jsonl")


def test_a_pruned_sessions_bytes_are_really_gone(hive, serve, session, repository):
    missed = "zq一丁丂plainpassword"
    leak = call("shell", command=f"echo {missed} | tee leak.txt; yes {missed} | head -500")
    serve({"bee-1": [leak]})
    leaky = hive.json("run", f"Is {missed} safe?", "--bee", "look")["session"]
    assert hive.events("--grep", missed)
    assert missed.encode() in stored_bytes(repository)

    # An open connection keeps the WAL from being removed at exit.
    with closing(sqlite3.connect(repository / ".git/hive/log.sqlite")) as reader:
        reader.execute("SELECT count(*) FROM events").fetchall()
        hive("prune", leaky)
        left = stored_bytes(repository)

    assert all(piece.encode() not in left for piece in ("一丁丂", "plainpassword", leaky))
    hive.assert_replays(session)
    assert hive.events("--grep", "taux")


def test_a_fork_keeps_its_events_blobs_and_files_when_its_parent_is_pruned(hive, serve):
    server = serve(
        {"bee-1": [call("shell", command="echo kept > f"), call("shell", command="cat f")]}
    )
    parent = hive.json(*bees(1))["session"]
    at = of_type(hive.events(), "tool.returned")[0]["seq"]
    fork = hive.json("fork", "--at", at, "--max-turns", 1, code=3)["session"]

    assert hive.json("prune", parent)["forks_kept"] == [fork]

    server.requests.clear()
    hive("resume", "--max-turns", 9)
    assert "kept" in server.of("bee-1")[-1].last
    hive.assert_replays()


def test_prune_names_a_fork_of_a_fork_that_is_gone(hive, session):
    child = hive.json("fork", "--at", 3)["session"]
    grandchild = hive.json("fork", "--at", 5)["session"]
    hive("prune", child)

    assert hive.json("prune", session)["forks_kept"] == [grandchild]


def test_prune_outside_the_repository_refuses_to_leave_checkpoints_behind(
    session, repository, tmp_path
):
    outside = Hive(tmp_path, store=repository / ".git/hive/log.sqlite")

    assert "from its repository" in outside.refusal("prune", session)


def test_a_store_inside_the_checkout_reaches_no_workspace(hive, serve):
    server = serve({"bee-1": [call("shell", command="ls")]})

    hive("--store", "runs.db", *bees(1))

    assert "shop.py" in server.of("bee-1")[1].last
    assert "runs.db" not in server.of("bee-1")[1].last


def test_prune_by_age_spares_the_young(hive, session):
    assert hive.json("prune", "--older-than", "1d")["pruned"] == []
    assert hive.json("prune", "--all")["pruned"] == [session]
    assert hive.json("sessions") == {"sessions": []}


def test_worktrees_share_one_log_that_git_neither_shows_nor_cleans(
    hive, session, repository, tmp_path
):
    git(repository, "worktree", "add", "--quiet", str(tmp_path / "second"))
    git(repository, "clean", "-xdff")

    assert Hive(tmp_path / "second").json("report")["session"] == session
    assert git(repository, "status", "--porcelain", "--ignored") == ""


def leave_workspaces(hive, serve):
    server = serve({"bee-1": [call("shell", command="touch left"), stalled_stream()]})
    run = hive.warm.start(*bees(1))
    wait_for(lambda: len(server.of("bee-1")) == 2)
    run.kill(), run.communicate()
    return lambda: list(Path(os.environ["XDG_CACHE_HOME"]).rglob("left"))


def test_prune_finds_the_workspaces_of_a_repository_that_was_renamed(hive, serve, repository):
    left = leave_workspaces(hive, serve)
    shutil.copytree(repository, copy := repository.with_name("copy"))

    Hive(copy)("prune", "--all")
    assert left(), "a copy's prune took the original's workspace"

    Hive(repository.rename(repository.with_name("renamed")))("prune", "--all")
    assert not list(Path(os.environ["XDG_CACHE_HOME"], "hive/workspaces").iterdir())

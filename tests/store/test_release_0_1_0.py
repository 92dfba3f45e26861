"""What hive 0.1.0 (commit 2db3b08) stored can be read, applied, rewound, resumed and forked.

That release recorded the fixtures with a scripted model, and they are never regenerated.

- `store.tar.gz` holds the repository `shop/`, with its log and checkpoints in `.git/hive/`, and the
  user-wide lessons in `data/`. The chat's edit of `cart.py` is in the checkout, uncommitted.
- `exports.tar.gz` holds each session's export, named after its key in `SESSIONS`.
- `expected.json` holds what the release printed with `--json`, abridged.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import Hive
from tests.support.model_server import attempts, call

FIXTURES = Path(__file__).parents[1] / "fixtures/release-0.1.0"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())

SESSIONS = {
    "triage": "mna9au",
    "investigation": "m8utem",
    "fork": "we6pby",
    "fix": "bg789k",
    "chat": "h25jqu",
    "stopped": "aukmm4",
}

RECORDED_ROOT = Path("/tmp/shop")
STOPPED_EDIT = "RATE = 0.07  # The reduced rate."

store_only = pytest.mark.parametrize("released", ["store"], indirect=True)
"""For what depends only on the events, which the first test shows to be the same in an import."""


@pytest.fixture
def repository(tmp_path):
    """The recorded repository, in which `hive` and `serve` then work."""
    for archive in ("store.tar.gz", "exports.tar.gz"):
        subprocess.run(["tar", "-xzf", FIXTURES / archive, "-C", tmp_path], check=True)
    return tmp_path / "shop"


@pytest.fixture(params=["store", "exports"])
def released(request, hive, repository, tmp_path):
    """`hive` on the release's own store, or on a new one into which its exports are imported.

    An export has no git objects, so the release's checkpoints stay beside the new store.
    """
    if request.param == "store":
        hive.environ["XDG_DATA_HOME"] = str(tmp_path / "data")
    else:
        (repository / ".git/hive/log.sqlite").unlink()
        for kind in SESSIONS:
            hive("import", tmp_path / f"{kind}.jsonl")
    return hive


@pytest.fixture
def in_place(released, repository):
    """`released`, moved to the path where it was recorded, which one test at a time may hold."""
    lock = os.open(RECORDED_ROOT.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.access(RECORDED_ROOT / ".git/hive/log.sqlite.d/drivers" / SESSIONS["chat"], os.W_OK):
            shutil.rmtree(RECORDED_ROOT)  # A killed test left it.
        if RECORDED_ROOT.exists() or RECORDED_ROOT.resolve() != RECORDED_ROOT:
            pytest.skip(f"{RECORDED_ROOT} is in use, or behind a symbolic link")
        shutil.move(repository, RECORDED_ROOT)
        yield Hive(RECORDED_ROOT, released.environ)
        shutil.rmtree(RECORDED_ROOT)
    finally:
        os.close(lock)


def trimmed(printed, expected):
    """Return `printed` without the fields that `expected` lacks, since a release may add some."""
    if isinstance(printed, dict) and isinstance(expected, dict):
        return {key: trimmed(printed[key], expected[key]) for key in expected if key in printed}
    if isinstance(printed, list) and isinstance(expected, list) and len(printed) == len(expected):
        return list(map(trimmed, printed, expected))
    return printed


def assert_includes(printed, expected):
    assert trimmed(printed, expected) == expected


def exported_events(file, session):
    """Return a session's events as the release wrote them, with their blobs put back."""
    _, *lines = map(json.loads, file.read_text().splitlines())
    blobs = {line["blob"]: line["value"] for line in lines if "blob" in line}
    events = [line for line in lines if line.get("session") == session]
    for event in events:
        for field, digest in (event.pop("blobs") or {}).items():
            event["data"][field] = blobs[digest]
    return events


def digest_of(request):
    sent = [request[part] for part in ("model", "system", "tools", "messages")]
    return hashlib.sha256(json.dumps(sent, sort_keys=True).encode()).hexdigest()[:16]


def test_every_session_verifies_and_has_the_events_that_the_release_wrote(released, tmp_path):
    verified = released.json("verify")
    listed = {each["session"]: each for each in released.json("sessions")["sessions"]}

    assert_includes(verified, {"ok": True, "sessions": 6, "events": EXPECTED["verify"]["events"]})
    for kind, session in SESSIONS.items():
        written = exported_events(tmp_path / f"{kind}.jsonl", session)
        assert_includes(listed[session], EXPECTED[kind]["summary"])
        assert_includes(released.events(session), written)


def test_reports_findings_and_patches_read_as_the_release_printed_them(released):
    for kind, session in SESSIONS.items():
        expected, report = EXPECTED[kind], released.json("report", session)

        # The lists that hive appends to the queen's text are worded by the release that reads it.
        text = expected["report"]["report"].partition("\n\n## ")[0]
        assert report["report"].startswith(text)
        assert_includes(report, expected["report"] | {"report": report["report"]})
        assert_includes(released.json("frame", session), expected["frame"])
        assert_includes(released.json("board", session, "--all"), expected["board"])
        assert_includes(released.json("patches", session), expected["patches"])
        for finding, why in expected["why"].items():
            assert_includes(released.json("why", f"{session}:{finding}"), why)


@store_only
def test_findings_from_before_grades_are_quoted_if_they_were_verified(released):
    grades = [each["grade"] for each in released.findings(SESSIONS["investigation"]).values()]

    assert grades == ["claimed", "quoted", "quoted", "quoted"]


@store_only
def test_the_request_of_every_turn_is_rebuilt_as_the_release_sent_it(released):
    for kind, session in SESSIONS.items():
        if kind == "triage":  # Its bees use no model.
            continue
        turns = [str(each["seq"]) for each in released.events(session, "--type", "turn.completed")]
        requests = {seq: released.json("show", f"{session}:{seq}", "--request") for seq in turns}

        digests = {seq: digest_of(request) for seq, request in requests.items()}
        assert digests == EXPECTED[kind]["requests"]


@store_only
def test_lessons_keep_their_history_and_the_active_ones_reach_a_new_session(released, serve):
    assert_includes(released.json("verify"), EXPECTED["verify"])
    listed = released.json("lessons")["lessons"]
    shown = [released.json("lessons", "show", each["id"]) for each in listed]
    assert_includes(shown, EXPECTED["lessons"])
    server = serve({"bee-1": ["Done."]})

    released("run", "Look at the total.", "--bee", "Look at the total.")

    told = server.of("bee-1")[0].text
    assert [each["id"] for each in listed if each["text"] in told] == ["L1", "L3", "U1"]


def test_the_patch_that_passed_is_applied(released, repository):
    shop = repository / "shop.py"
    before = shop.read_text()

    applied = released.json("apply", f"{SESSIONS['fix']}:P1")

    assert (applied["changed"], applied["conflicts"]) == (["shop.py"], [])
    assert shop.read_text() == before.replace("RATE = 0.19", "RATE = 0.07") != before


def test_the_edit_of_the_chat_is_rewound_and_the_finding_that_it_put_in_doubt_stands(in_place):
    """hive rewinds, and compares findings with the files, only where the session ran."""
    chat = ["--session", SESSIONS["chat"]]
    assert_includes(in_place.json("rewind", "--list", *chat), EXPECTED["rewind"])
    assert in_place.findings(SESSIONS["investigation"])["F4"]["status"] == "doubted"

    assert in_place.json("rewind", "C1", "--yes", *chat)["paths"] == ["cart.py"]

    cart = (in_place.folder / "cart.py").read_text()
    assert cart == "def count(items):\n    return len(items) - 1\n"
    assert in_place.findings(SESSIONS["investigation"])["F4"]["status"] == "active"


def test_the_stopped_run_resumes_with_the_edit_in_its_checkpoint(released, serve, repository):
    stopped = SESSIONS["stopped"]
    server = serve({"bee-1": attempts(call("shell", command="cat shop.py"), "The rate is 7%.")})

    result = released.json("resume", stopped, "--max-turns", 20)

    first, second = server.of("bee-1")
    assert (first.turn, STOPPED_EDIT in second.last) == (2, True)
    [patch] = result["patches"]
    assert (result["status"], patch["verdict"]) == ("done", "pass")
    assert "python -m pytest -q" in patch["reason"]
    released("apply", f"{stopped}:P1")
    assert STOPPED_EDIT in (repository / "shop.py").read_text()
    assert not server.refusals
    assert released.json("verify")["ok"]


@store_only
def test_the_chat_resumes_with_its_conversation(released, serve):
    server = serve({"queen": attempts(call("read", path="cart.py"), "It subtracted one.")})

    result = released.json("chat", "What was wrong?", "--resume", SESSIONS["chat"])

    assert_includes(
        result, {"session": SESSIONS["chat"], "status": "done", "report": "It subtracted one."}
    )
    first = server.of("queen")[0]
    assert ("assistant", EXPECTED["chat"]["report"]["report"]) in first.messages
    assert "What was wrong?" in first.last
    assert not server.refusals
    assert released.json("verify")["ok"]


@pytest.mark.parametrize(
    ("released", "kind"),
    # An import has the same events, and the test of its resume shows that it finds checkpoints.
    [*(("store", kind) for kind in SESSIONS), ("exports", "investigation")],
    indirect=["released"],
)
def test_a_fork_after_the_last_tool_result_runs_to_its_end(released, serve, kind):
    parent = SESSIONS[kind]
    before = released.events(parent)
    at = [each["seq"] for each in before if each["type"] == "tool.returned"][-1]
    server = serve(lambda request: "Done.")

    fork = released.json("fork", parent, "--at", at, "--max-turns", 100)

    assert fork["status"] == "done"
    verdicts = [each["verdict"] for each in fork["patches"]]
    assert verdicts == (["pass"] if kind in ("fix", "stopped") else [])
    shared = released.events(fork["session"])[:at]
    assert [each["hash"] for each in shared] == [each["hash"] for each in before[:at]]
    assert released.events(parent) == before
    assert not server.refusals
    assert released.json("verify", fork["session"])["ok"]


def test_replay_finds_the_record_intact_and_explains_any_divergence(released):
    for session in SESSIONS.values():
        result = released.json("replay", session, code=None)
        printed = released("replay", session, code=0 if result["identical"] else 1).out

        turns = released.events(session, "--type", "turn.started")
        assert (result["intact"], result["recorded_by"]) == (True, "0.1.0")
        assert result["checked"] == len(released.events(session))
        assert result["requests"] == sum(bool(each["data"]["model"]) for each in turns)
        assert "The record is intact" in printed
        if not result["identical"]:
            assert "was recorded by hive 0.1.0" in printed
            assert result["divergence"]["reason"] in printed
            assert "{" not in printed


@store_only
def test_replay_names_the_first_decision_that_has_changed_since(released):
    reason = released.json("replay", SESSIONS["fix"], code=1)["divergence"]["reason"]

    assert "today its reserved_tokens would be 17308 instead of 9116" in reason

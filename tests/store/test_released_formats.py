"""What a release stored opens in every later one. The fixtures are never regenerated."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import Hive
from tests.support.model_server import call

FIXTURES = Path(__file__).parents[1] / "fixtures"
SESSION, FORK = "v6b2j2", "uakjae"


@pytest.fixture(params=["store-0001.sqlite", "export-1.jsonl"])
def old(request, tmp_path):
    hive = Hive(tmp_path, store="log.sqlite")
    if request.param.startswith("store"):
        shutil.copy(FIXTURES / request.param, tmp_path / "log.sqlite")
    else:
        hive("import", FIXTURES / request.param)
    return hive


def test_a_session_of_the_first_format_opens_whole(old):
    events = old.events(SESSION)

    assert old.json("verify")["ok"]
    assert len(events) == 89
    assert events[-1]["hash"].startswith("bfdbeeb7c43177a965b80c7f1f2b1495")
    standing = [(each["status"], each["reason"]) for each in old.findings(SESSION).values()]
    assert standing == [
        ("retracted", "It was renamed."),
        ("retracted", "superseded by F3"),
        ("active", None),
    ]
    assert "F1 is retracted" in old.json("report", SESSION)["report"]
    assert old.json("diff", SESSION, FORK)["shared"] == 51
    for turn in old.events(SESSION, "--type", "turn.completed"):
        assert old.json("show", f"{SESSION}:{turn['seq']}", "--request")["messages"]


def test_a_session_of_the_first_format_is_intact_in_a_replay(old):
    printed = old("replay", SESSION, code=1).out

    assert "The record is intact: 89 events checked, and 11 model requests rebuilt." in printed
    assert "was recorded by hive 0.1.0" in printed
    assert "today the queen would first record message.heard" in printed
    assert "\n  message.heard: " in printed


def test_a_session_of_the_first_format_can_still_be_changed_and_searched(old):
    old("restore", f"{SESSION}:F1")
    old("rebuild")

    assert old.findings(SESSION)["F1"]["status"] == "active"
    assert old.events(FORK, "--grep", "be brief")
    assert old.json("verify")["ok"]


def test_a_dispute_that_a_finding_settled_opens_again_and_is_settled_on_resuming(
    hive, serve, tmp_path
):
    shutil.copy(FIXTURES / "store-0002.sqlite", tmp_path / "log.sqlite")
    both = call("settle", between=["F2", "F3"], holds="both", reason="They are of other goods.")
    serve(lambda request: both if "call `settle`" in request.last else "Done.")
    old = Hive(hive.folder, hive.environ, store=tmp_path / "log.sqlite")

    def standing():
        return [(each["status"], each["grade"]) for each in old.findings().values()]

    assert old.json("verify")["ok"]
    assert standing() == [
        ("retracted", "claimed"),
        ("active", "quoted"),
        ("active", "claimed"),
        ("active", "quoted"),
    ]
    assert "Retracted" not in old.json("report")["report"]
    old("retract", "F4", "--reason", "It settles nothing.")
    assert [status for status, _ in standing()[1:3]] == ["disputed", "disputed"]
    old("resume")
    assert [status for status, _ in standing()[1:3]] == ["active", "active"]

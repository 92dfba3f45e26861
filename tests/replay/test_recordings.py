"""Decisions change only together with their version, and wording is no decision."""

import json
import os
import subprocess
import sys

from hive.runtime.epochs import DECISIONS_VERSION
from tests.replay.recordings import replay_all
from tests.replay.rewording import copy_reworded
from tests.support.source import ROOT


def divergences(results):
    return [each["divergence"]["reason"] for each in results if not each["identical"]]


async def test_decisions_do_not_change_unless_their_version_does():
    results = await replay_all()

    versions = {version for each in results for version in each["decisions"]}
    assert versions == {DECISIONS_VERSION}, "The version is new. Run `make recordings`."
    assert not divergences(results), "Raise DECISIONS_VERSION, and run `make recordings`."
    assert len(results) > 20


async def test_the_recordings_notice_a_changed_decision(monkeypatch):
    monkeypatch.setattr("agents.builtin.hooks.inbox.Inbox.before_turn", lambda self: ())

    assert divergences(await replay_all())


def test_rewording_every_sentence_for_a_model_changes_no_replay(tmp_path):
    copy_reworded(tmp_path)

    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.replay.recordings"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )

    results = json.loads(printed)
    assert not divergences(results)
    assert sum(each["reworded"] for each in results) > len(results)

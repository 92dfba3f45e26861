"""Decisions change only together with their version, and wording is no decision."""

import json
import os
import subprocess
import sys
from contextlib import aclosing

import anyio
import pytest

from hive.runtime.epochs import DECISIONS_VERSION
from store.log.log import open_log
from tests.replay.recordings import replay_all, replays, unpack
from tests.replay.rewording import copy_reworded
from tests.support.source import ROOT

REPLAY_ALL = """
import anyio, json, sys
from tests.replay.recordings import replay_all
print(json.dumps(anyio.run(replay_all, sys.argv[1])))
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    anyio.run(unpack, path := tmp_path_factory.mktemp("recordings") / "log.sqlite")
    return path


def divergences(results):
    return [each["divergence"]["reason"] for each in results if not each["identical"]]


async def test_decisions_do_not_change_unless_their_version_does(store):
    results = await replay_all(store)

    versions = {version for each in results for version in each["decisions"]}
    assert versions == {DECISIONS_VERSION}, "The version is new. Run `make recordings`."
    assert not divergences(results), "Raise DECISIONS_VERSION, and run `make recordings`."
    assert len(results) > 20


async def test_the_recordings_notice_a_changed_decision(store, monkeypatch):
    monkeypatch.setattr("agents.builtin.hooks.inbox.Inbox.before_turn", lambda self: ())

    async with open_log(store) as log, aclosing(replays(log)) as results:
        assert await anext((each async for each in results if not each["identical"]), None)


def test_rewording_every_sentence_for_a_model_changes_no_replay(store, tmp_path):
    copy_reworded(tmp_path)

    printed = subprocess.check_output(
        [sys.executable, "-c", REPLAY_ALL, store],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )

    results = json.loads(printed)
    assert not divergences(results)
    assert sum(each["reworded"] for each in results) > len(results)

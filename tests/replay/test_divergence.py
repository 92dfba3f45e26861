"""What `hive replay` says when the code or the record has changed."""

import sqlite3
from contextlib import closing

import pytest

from hive.swarm import board_manager
from judges.points.hive_deliver import Deliver, DeliverState
from store.events.bee import BeeFinished
from store.projections.window import Window
from tests.support.scripts import RATE, READ, Cues, bees, note, of_type
from tests.support.system_one import SystemOneServer


def shared_finding():
    cues = Cues()
    return {
        "bee-1": [READ, note("It is 19%.", RATE), cues.reply("Done.", gives="noted")],
        "bee-2": [cues.reply(READ, awaits="noted")],
    }


def test_a_changed_policy_makes_replay_name_the_first_event_that_differs(hive, serve, monkeypatch):
    serve(shared_finding())
    hive(*bees(2))
    [verdict] = [each for each in hive.events() if each["data"].get("point") == "hive.deliver"]

    monkeypatch.setattr(Deliver, "decide", lambda *_: False)

    divergence = hive.json("replay", code=1)["divergence"]
    assert divergence["seq"] == verdict["seq"]
    assert [divergence[side]["data"]["decision"] for side in ("expected", "got")] == [True, False]
    printed = hive("replay", code=1).out
    assert f"diverges at event {verdict['seq']}" in printed
    assert "its decision would be false instead of true" in printed
    assert "either the record was edited, or hive's code was" in printed


@pytest.mark.parametrize(
    ("target", "changed", "reason"),
    [
        (
            "agents.bee.BeeFinished",
            lambda **fields: BeeFinished(**fields | {"result": "Other words."}),
            'its result would have "Other words." in place of "Done."',
        ),
        (
            "hive.swarm.board_manager.DeliverState",
            lambda **fields: DeliverState(**fields | {"focus": "another"}),
            'its focus would have "another" in place of "focus 2"',
        ),
    ],
)
def test_a_models_words_and_a_judges_inputs_are_compared(
    hive, serve, monkeypatch, target, changed, reason
):
    serve(shared_finding())
    hive(*bees(2))

    monkeypatch.setattr(target, changed)

    assert reason in hive.json("replay", code=1)["divergence"]["reason"]


def test_an_event_that_no_actor_asks_for_is_a_divergence(hive, serve, monkeypatch):
    async def idle(self):
        pass

    serve(shared_finding())
    hive(*bees(2))

    monkeypatch.setattr(board_manager.BoardManager, "run", idle)

    divergence = hive.json("replay", code=1)["divergence"]
    assert (divergence["expected"]["type"], divergence["got"]) == ("finding.compared", None)


def test_a_missing_reply_fails_the_replay_by_name_and_nothing_live_runs(hive, serve, repository):
    server = serve(shared_finding())
    hive(*bees(2))
    reply, asked = of_type(hive.events(), "turn.completed")[1]["seq"], len(server.requests)
    with closing(sqlite3.connect(repository / ".git/hive/log.sqlite")) as database:
        database.executescript(
            f"DROP TRIGGER events_no_delete; DELETE FROM events WHERE seq = {reply}"
        )

    assert hive.json("replay", code=1)["divergence"]["seq"] == reply
    assert f"event {reply} is missing" in hive("verify", code=1).out
    assert f"Event {reply} is missing" in hive.refusal("fork", "--at", reply + 1, code=1)
    assert len(server.requests) == asked


def test_another_judge_lists_the_verdicts_that_would_change_and_records_nothing(hive, serve):
    serve(shared_finding())
    hive(*bees(2))
    before = hive.events()

    with SystemOneServer(lambda request: {"bears_on_focus": 0.01, "worth_sharing": 0.99}) as judge:
        hive.environ |= judge.environ
        verdicts = hive.json("replay", "--judge", "jev")["verdicts"]
        assert "hive.deliver F1>bee-2" in hive("replay", "--judge", "jev").out

    assert verdicts["asked"] == len(of_type(before, "verdict.recorded"))
    assert [(each["point"], each["now"]["decision"]) for each in verdicts["changed"]] == [
        ("hive.deliver", False)
    ]
    assert hive.events() == before


def test_a_request_that_cannot_be_rebuilt_is_reported_as_damage(hive, serve, monkeypatch):
    serve(shared_finding())
    hive(*bees(2))
    first = of_type(hive.events(), "turn.started")[0]["seq"]

    monkeypatch.setattr(Window, "digest", "another")

    result = hive.json("replay", code=1)
    assert (result["intact"], result["damage"]["seq"]) == (False, first)
    assert "names a request that cannot be rebuilt" in hive("replay", code=1).out

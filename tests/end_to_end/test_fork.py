"""Forks, comparisons, and replays that differ."""

import sqlite3
from contextlib import closing

from hive.swarm import board_manager
from judges.points.hive_deliver import Deliver
from tests.support.model_server import MODELS, call
from tests.support.scripts import RATE, READ, Cues, bees, note, of_type
from tests.support.system_one import SystemOneServer


def shell(command):
    return call("shell", command=command)


def returned(hive, count):
    return of_type(hive.events(), "tool.returned")[count - 1]["seq"]


def test_two_forks_share_the_past_for_free_and_have_the_files_as_they_were(hive, serve):
    def third(request):
        return note(f"Told {request.last.rpartition(': ')[2]}")

    server = serve({"bee-1": [shell("echo one > f"), shell("cat f; echo two > f"), third]})
    parent = hive.json(*bees(1))["session"]
    before, at = hive.events(parent), returned(hive, 1)

    for word in ("left", "right"):
        server.requests.clear()
        fork = hive.json("fork", parent, "--at", at, "--instruction", word, "--model", MODELS[1])

        told, saw, *_ = server.of("bee-1")
        assert (told.turn, told.last.endswith(f"The user adds: {word}")) == (1, True)
        assert "one" in saw.last
        assert told.headers["anthropic-version"]
        assert fork["usage"]["turns"] == len(server.requests)
        assert [each["hash"] for each in hive.events()[:at]] == [
            each["hash"] for each in before[:at]
        ]
        hive.assert_replays()
    assert hive.events(parent) == before
    assert [each["parent"] for each in hive.json("sessions")["sessions"]] == [None, parent, parent]


def test_a_fork_at_every_event_of_a_parallel_batch_pairs_each_call_with_a_result(
    hive, serve, tmp_path
):
    batch = [READ, call("glob", pattern="*"), note("A guess."), shell("true")]
    server = serve({"bee-1": [batch]})
    parent = hive.json(*bees(1))["session"]
    first = of_type(hive.events(), "turn.completed")[0]["seq"]

    for at in range(first - 1, returned(hive, 4) + 1):
        assert len(hive.json("fork", "--at", f"{parent}:{at}")["findings"]) == 1
        hive.assert_replays()

    assert not server.refusals


def test_a_fork_without_a_finding_corrects_its_holder_and_diff_shows_the_difference(hive, serve):
    def after_the_note(request):
        return note("It is the cart.") if "Correction" in request.last else "Done."

    serve({"bee-1": [note("It is the rate."), after_the_note]})
    parent = hive.json(*bees(1))["session"]
    at = returned(hive, 1)

    fork = hive.json("fork", "--at", at, "--retract", "f1")["session"]

    diff = hive.json("diff", parent, fork)
    assert (diff["shared"], diff["parts_at"]["b"]["type"]) == (at, "session.forked")
    assert [each["text"] for each in diff["findings"]["only_b"]] == ["It is the cart."]
    assert [(p["a"]["status"], p["b"]["status"]) for p in diff["findings"]["changed"]] == [
        ("active", "retracted")
    ]
    assert len(diff["verdicts"]["only_b"]) == 1
    assert f"part at event {at + 1}" in hive("diff", parent, fork).out
    assert "do not part" in hive("diff", parent, parent).out


def test_a_fork_that_is_refused_leaves_no_session(hive, serve):
    serve({"bee-1": [note("It is the rate.")]})
    hive(*bees(1))

    assert "no event 999" in hive.refusal("fork", "--at", 999)
    assert "no finding F1" in hive.refusal("fork", "--at", 2, "--retract", "F1")
    assert len(hive.json("sessions")["sessions"]) == 1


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
    assert f"diverges at event {verdict['seq']}" in hive("replay", code=1).out


def test_an_event_that_no_actor_asks_for_is_a_divergence(hive, serve, monkeypatch):
    async def idle(self):
        pass

    serve(shared_finding())
    hive(*bees(2))

    monkeypatch.setattr(board_manager.Keeper, "run", idle)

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

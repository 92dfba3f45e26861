"""`hive say`, from a second terminal."""

import threading

import pytest

from tests.support.cli import wait_for
from tests.support.installing import configure, use_judge, verdicts
from tests.support.model_server import call, stalled_stream
from tests.support.scripts import RATE, READ, Cues, bees, note
from tests.support.system_one import SystemOneServer


def stalling_once(does, then):
    """A reply that never ends, during which the user acts. The next attempt gets `then`."""
    replies = iter([["Let me think", stalled_stream()]])

    def respond(request):
        if reply := next(replies, None):
            threading.Thread(target=does).start()
        return reply or then

    return respond


def test_the_user_stops_one_bee_and_has_another_report_now(hive, serve):
    cues, refusals = Cues(), []

    def order():
        refusals.append(hive.warm.process("say", "Hello", "--to", "bee-9", code=2).err)
        hive.warm.process("say", "--stop", "--to", "BEE-1")
        hive.warm.process("say", "--report", "--to", "bee-2")

    stalls = cues.reply(["Hm", stalled_stream()], gives="noted")
    second = [cues.reply(READ, awaits="noted"), stalling_once(order, READ), "As far as I got."]
    server = serve(
        {"bee-1": [READ, note("It is 19%.", RATE), stalls], "bee-2": second, "queen": ["So."]}
    )

    report = hive.json(*bees(2))

    assert "no 'bee-9'. It has: queen, bee-1, bee-2" in refusals[0]
    endings = {
        each["actor"]: each["data"]["status"] for each in hive.events("--type", "bee.finished")
    }
    assert endings == {"bee-1": "dismissed", "bee-2": "done"}
    assert [each["status"] for each in report["findings"]] == ["active"]
    assert server.of("bee-2")[-1].last.startswith("Stop here.")
    assert "is not running" in hive.refusal("say", "Hello")
    hive.assert_replays()


def test_a_message_for_one_bee_wakes_it_and_reaches_no_other(hive, serve):
    def tell():
        wait_for(lambda: hive.peek("bee.finished"))
        hive.warm.process("say", "Look at the cart too.", "--to", "bee-1")

    slow = Cues().reply(READ, does=tell)
    server = serve({"bee-1": ["Done.", "Looked."], "bee-2": [slow, "Done."], "queen": ["So."]})

    hive(*bees(2))

    assert "The user adds: Look at the cart too." in server.of("bee-1")[1].last
    assert "Look at the cart" not in server.of("bee-2")[-1].text
    assert "Looked." in server.of("queen")[-1].text
    hive.assert_replays()


def test_a_message_to_all_during_a_bees_last_turn_is_read_once_the_budget_allows(hive, serve):
    late = Cues().reply("Done.", does=lambda: hive.warm.process("say", "Look at the cart too."))
    server = serve({"bee-1": [late, "Looked."], "queen": ["So.", "So."]})

    assert "before bee-1 read your message" in hive(*bees(1), "--max-turns", 2, code=3).err
    hive("resume", "--max-turns", 9)

    assert "The user adds: Look at the cart too." in server.of("bee-1")[1].last
    hive.assert_replays()


def test_an_order_to_report_is_over_once_the_bee_is_woken_to_check_something(hive, serve):
    order = stalling_once(lambda: hive.warm.process("say", "--report", "--to", "bee-1"), "So [F1].")
    script = [READ, note("It is 19%.", RATE), order, READ, "Checked."]
    server = serve({"bee-1": script, "queen": ["So.", "So."]})
    hive(*bees(1))

    hive("retract", "F1", "--reason", "Wrong.")
    hive("resume")

    assert RATE in server.of("bee-1")[-1].last
    hive.assert_replays()


@pytest.mark.parametrize(
    ("mode", "broken", "outcome"),
    [("active", None, "cut"), ("shadow", None, "ok"), ("active", "broken json", "ok")],
)
def test_only_a_sure_verdict_interrupts_a_step(hive, serve, tmp_path, mode, broken, outcome):
    started, released = tmp_path / "started", tmp_path / "released"
    wait = call("shell", command=f"touch {started}; until [ -e {released} ]; do sleep 0.05; done")
    server = serve({"bee-1": [wait, "Done."], "queen": ["So."]})

    def interject():
        wait_for(started.exists)
        hive.warm.process("say", "Stop, wrong file!")
        wait_for(lambda: len(hive.peek("message.heard")) == 2)
        if outcome == "ok":
            released.touch()

    with SystemOneServer(lambda _: {"interrupts": 0.95}, broken=broken) as judges:
        configure(f'[points."input.interjection"]\nmode = "{mode}"\n')
        use_judge(hive, judges, "input.interjection")
        threading.Thread(target=interject).start()
        hive(*bees(1))

    assert hive.events("--type", "tool.returned")[0]["data"]["outcome"] == outcome
    assert "Stop, wrong file!" in server.of("bee-1")[1].last
    assert verdicts(hive, "input.interjection")[0]["state"]["doing"].startswith("shell: touch")
    hive.assert_replays()

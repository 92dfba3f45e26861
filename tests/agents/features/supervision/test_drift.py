"""`turn.drift` with its rule, and `output.drift`."""

from tests.support.chatting import chat
from tests.support.installing import one_bee, verdicts
from tests.support.model_server import attempts, call, stalled_stream
from tests.support.scripts import READ, of_type

RULE = "Write in English."
FRENCH = "Voici ce que je pense du taux. " * 30


def test_a_bee_whose_calls_have_left_its_task_is_told(hive, serve, judge, mode):
    server = serve({"bee-1": [call("glob", pattern=f"{name}*") for name in "abcde"]})

    def has_drifted(request):
        return {"has_drifted": float("glob: c*" in request["state"]["calls"])}

    judge("turn.drift", has_drifted, mode, "[progress]\ndrift_turns = 2")

    hive(*one_bee("Find the rate"))

    told = [each.turn for each in server.of("bee-1") if "left your task" in each.last]
    assert told == ([4] if mode == "active" else [])
    asked = sorted(each["state"]["calls"] for each in verdicts(hive, "turn.drift"))
    assert asked == [["glob: a*", "glob: b*"], ["glob: c*", "glob: d*"]]
    hive.assert_replays()


def test_the_same_call_for_each_of_several_messages_is_not_a_loop(hive, serve):
    server = serve({"queen": [READ, "It is 0.19."] * 5})

    chat(hive, *["What is the rate now?"] * 5)

    assert len(server.of("queen")) == 10
    assert "repeating the same calls" not in server.requests[-1].text


def test_text_that_breaks_a_constraint_is_cut_and_the_rule_shown(hive, serve, judge, mode):
    # A stream that nothing cuts stalls until it is given up, and is then tried again.
    server = serve({"bee-1": [attempts([FRENCH, stalled_stream()], "The rate is 0.19.")]})
    patience = f"[providers.openai-chat]\ntimeout = {60 if mode == 'active' else 2}"
    judge("output.drift", {"text_breaks_constraint": 0.95}, mode, patience)

    hive(*one_bee("Find the rate"), "--constraint", RULE)

    [verdict] = verdicts(hive, "output.drift")
    assert verdict["state"]["constraint"] == RULE
    assert len(verdict["state"]["text"]) >= 600
    cut, again = of_type(hive.events(), "turn.failed")[0], server.of("bee-1")[-1]
    assert (cut["data"]["kind"] == "interrupted") == (mode == "active")
    assert (f'broke what the user said: "{RULE}"' in again.last) == (mode == "active")
    assert "Voici" not in again.text
    hive.assert_replays()


def test_a_reply_is_cut_twice_at_most(hive, serve, judge):
    stalls = [FRENCH, stalled_stream()]
    server = serve({"bee-1": [attempts(stalls, stalls, stalls, "The rate is 0.19.")]})
    patience = "[providers.openai-chat]\ntimeout = 4"
    judge("output.drift", {"text_breaks_constraint": 0.95}, settings=patience)

    hive(*one_bee("Find the rate"), "--constraint", RULE)

    assert len(verdicts(hive, "output.drift")) == 2
    assert server.of("bee-1")[-1].text.count("was cut off") == 2
    hive.assert_replays()


def test_streamed_text_is_not_judged_unless_that_is_switched_on(hive):
    modes = {each["name"]: each["mode"] for each in hive.json("judge", "list")["points"]}

    assert (modes["output.drift"], modes["turn.drift"]) == ("off", "active")

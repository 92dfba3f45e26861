"""`turn.continue` and `turn.completion`."""

import pytest

from judges.points.turn_continue import may_be_irreversible
from tests.support.chatting import chat
from tests.support.installing import one_bee, verdicts
from tests.support.model_server import call
from tests.support.scripts import CART_TEST, READ

EDIT = call("edit", path="cart.py", old=" - 1", new="")
CHECK = call("shell", command="python -B -c 'import cart'")
SHORT = {"ending": "stopped_short"}


def test_a_bee_that_stops_short_is_sent_back_twice_at_most(hive, serve, judge, mode):
    server = serve({"bee-1": ["Next I will read shop.py."] * 5, "queen": ["Next, mend it."]})
    judge("turn.continue", SHORT, mode)

    hive(*one_bee("Find the rate"))

    _, *sent_back = server.of("bee-1")
    assert len(sent_back) == (2 if mode == "active" else 0)
    assert all("go on with it now" in each.last for each in sent_back)
    assert len(server.of("queen")) == 1
    assert {each["state"]["request"] for each in verdicts(hive, "turn.continue")} == {
        "Find the rate"
    }
    hive.assert_replays()


def test_each_message_of_a_chat_has_its_own_two_and_none_leads_to_a_push(hive, serve, judge):
    replies = [*["Shall I read it?"] * 6, "It is committed. Shall I push it?"]
    server = serve({"queen": replies})
    judge("turn.continue", SHORT)

    chat(hive, "Read shop.py.", "Read cart.py.", "Commit and push.")

    sent_back = ["go on with it now" in each.last for each in server.of("queen")]
    assert sent_back == [False, True, True, False, True, True, False]
    hive.assert_replays()


def test_a_nudge_that_the_budget_cannot_follow_up_does_not_cost_the_result(hive, serve, judge):
    serve({"bee-1": ["It is 0.19. Next I will look further."]})
    judge("turn.continue", SHORT)

    hive(*one_bee("Find the rate"), "--max-turns", 2)

    assert hive.events("--type", "bee.finished")[0]["data"]["status"] == "done"
    assert hive.events("--type", "nudge.weighed")[0]["data"]["reason"] == "The budget ran out."


@pytest.mark.parametrize(
    ("reply", "is_risky"),
    [
        ("The tests pass. Next I'll push the branch.", True),
        ("Want me to delete the old migrations?\nThey look unused.\nJust say so.\nThanks.", True),
        ("I will now drop the staging table.", True),
        ("Ready to PUBLISH 2.0?", True),
        ("Shall I go ahead with the payment?", True),
        ("Next I will remove the stale cache files.", True),
        ("I deleted the dead branch of the `if`. Next I will run the tests.", False),
        ("Next I will check the payload.", False),
        ("", False),
    ],
)
def test_a_step_that_cannot_be_undone_is_told_from_an_ordinary_one(reply, is_risky):
    assert may_be_irreversible(reply) == is_risky


def test_an_unchecked_done_is_sent_back_once(hive, serve, judge, mode):
    server = serve({"bee-1": [CHECK, EDIT, READ, "Fixed, and the tests pass.", "Really."]})
    judge("turn.completion", {"is_unchecked": 0.95}, mode)

    hive(*one_bee("Mend the count"), "-p", "fix", "--test-command", CART_TEST)

    sent_back = server.of("bee-1")[4:]
    assert len(sent_back) == (mode == "active")
    assert all("since your last edit (cart.py)" in each.last for each in sent_back)
    [verdict] = verdicts(hive, "turn.completion")
    assert verdict["state"] == {
        "reply": "Fixed, and the tests pass.",
        "edited": ["cart.py"],
        "since_edit": ["read: shop.py"],
    }
    hive.assert_replays()


def test_the_queen_answers_only_for_the_edits_of_the_present_message(hive, serve, judge):
    reads = [call("read", path="cart.py", limit=count) for count in range(1, 9)]
    again = call("edit", path="shop.py", old="0.19", new="0.07")
    server = serve({"queen": [EDIT, CHECK, reads, "Done.", "It is 0.19.", again, "Done."]})
    judge("turn.completion", lambda it: {"is_unchecked": float(not it["state"]["since_edit"])})

    chat(hive, "Mend the count.", "What is the rate?", "Lower it.")

    checked, unchecked = (each["state"] for each in verdicts(hive, "turn.completion"))
    assert checked["since_edit"][0] == "shell: python -B -c 'import cart' -> exit code 0"
    assert unchecked["edited"] == ["shop.py"]
    assert "nothing has checked it" in server.of("queen")[-1].last
    hive.assert_replays()

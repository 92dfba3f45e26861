"""What becomes a lesson: the user's rules, a model's lessons, and workarounds."""

import shlex

import pytest

from agents.features.lessons.recall import FROM_MODELS, FROM_THE_USER
from tests.agents.features.lessons.support import NPM, SLOW, TRAPPED, active, lessons, remembering
from tests.support.installing import verdicts
from tests.support.model_server import call
from tests.support.scripts import READ, Cues


def test_a_models_lesson_is_kept_if_worth_it_and_is_shown_as_a_claim(hive, play):
    key = "sk-" + "A1b2" * 6
    reply = f"Done.\n\n- **Lesson:** Pass {key} to the sandbox.\n```\nLesson: only quoted.\n```"
    script = {"bee-1": [*remembering(SLOW, "It is Tuesday.", SLOW)["bee-1"][:-1], reply]}

    def worth(state):
        return {"lesson_worth": "one_off" if "Tuesday" in state.get("lesson", "") else "useful"}

    results = [each.last for each in play(script=script, judge=worth).of("bee-1")[1:]]

    assert "Kept as L1." in results[0]
    assert "Not kept: it is about this task only." in results[1]
    assert "Already known as L1." in results[2]
    tool, line = lessons(hive).values()
    assert (tool["author"], tool["origin"], line["origin"]) == ("bee-1", "remember", "reply")
    assert line["text"].startswith("Pass [secret:")
    assert hive.json("show", line["source"]["seq"])["type"] == "turn.completed"
    told = play().of("bee-1")[0].last
    assert FROM_MODELS in told
    assert FROM_THE_USER not in told


@pytest.mark.parametrize("is_another_approach", [True, False])
def test_a_trap_and_the_way_round_it_become_a_lesson(hive, play, is_another_approach):
    play(script={"bee-1": TRAPPED}, judge={"another_approach": is_another_approach})

    [asked] = verdicts(hive, "memory.outcome")
    assert asked["state"]["between"] == ["read: shop.py"]
    assert len(active(hive)) == is_another_approach
    for text in active(hive):
        assert text.startswith("`shell: sh run-checks --all` kept failing (")
        assert text.endswith("`shell: echo run-checks` worked instead.")


def test_a_sentence_that_the_user_has_retired_is_not_kept_again(hive, play):
    play(NPM)
    hive("lessons", "retire", "L1")

    assert " lessons restore L1`" in play(NPM).progress
    assert active(hive) == []


def test_a_judges_yes_keeps_nothing_and_the_user_is_shown_how_to_keep_it(hive, play):
    limit = "Don't modify any files."

    told = play(
        f"Find the slow query. {limit}",
        judge=lambda state: {"standing_rule": state.get("message") == limit},
    ).progress

    assert active(hive) == []
    [command] = [line.partition("a rule: ")[2] for line in told.splitlines() if "Not kept" in line]
    hive(*shlex.split(command)[1:], "--judge", "none")
    assert active(hive) == [limit]


def test_a_standing_rule_is_kept_whatever_the_judge_says_unless_the_point_is_off(hive, play):
    play(NPM, judge={"standing_rule": False})
    hive("judge", "mode", "memory.capture", "off")
    play("Never force push.")

    assert active(hive) == [NPM]


def test_a_model_cannot_make_a_lesson_of_the_users_words(hive, play):
    script = remembering(
        "Never modify files when you investigate a problem here.",
        "The user prefers short answers.",
        SLOW,
    )
    script["bee-1"][-1] = "Lesson: The progress bar should show 20/20."

    model = play("The progress bar should show 20/20. Do not modify any files.", script)

    assert "Not kept: only the user makes a rule" in model.of("bee-1")[1].last
    assert active(hive) == [SLOW]


def test_a_call_that_a_constraint_stops_is_no_trap_to_learn_from(hive, play):
    stopped = call("shell", command="touch cart.py")
    forbid = Cues().reply(
        READ, does=lambda: hive.aside("say", "Leave cart.py alone", kind="constraint")
    )

    model = play(
        script={
            "bee-1": [forbid, READ, *[stopped] * 3, call("shell", command="touch a.py"), "Done."]
        }
    )

    assert model.of("bee-1")[-1].text.count("breaks what the user said") == 3
    assert active(hive) == []


def test_what_is_said_to_one_bee_is_no_lesson(hive, play):
    say = Cues().reply(READ, does=lambda: hive.aside("say", NPM, to="bee-1"))

    assert NPM in play(script={"bee-1": [say, "Done."]}).of("bee-1")[-1].text
    assert active(hive) == []

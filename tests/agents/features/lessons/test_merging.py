"""How a new lesson repeats, replaces or loses to a similar one."""

import pytest

from tests.agents.features.lessons.support import NPM, PNPM, active, add, lessons, remembering
from tests.support.library import stock
from tests.support.system_one import SystemOneServer


@pytest.mark.parametrize(("different", "stand"), [(0.1, [PNPM]), (0.3, [NPM, PNPM])])
def test_the_users_word_wins_if_the_judge_is_sure_only_that_the_two_are_akin(
    hive, play, different, stand
):
    add(hive, NPM)
    torn = {"different": different, "same": 0.4, "contradicts": 0.6 - different, "refines": 0}

    play(PNPM, judge={"lesson_kinship": torn})

    assert active(hive) == stand


@pytest.mark.parametrize(("kinship", "standing"), [("same", 2), ("contradicts", 1)])
def test_only_a_contradiction_replaces_a_rule_with_no_word_in_common(hive, kinship, standing):
    stock(hive, ["Never force push."])

    with SystemOneServer(lambda _: {"lesson_kinship": kinship}) as service:
        hive.environ |= service.environ
        hive("lessons", "add", "Never change the tests.", "--judge", "jev")

    assert len(active(hive)) == standing


def test_a_models_lesson_replaces_another_models_but_never_the_users(hive, play):
    add(hive, NPM)
    kinships = {
        ("Use yarn.", NPM): "contradicts",
        ("Use npm.", NPM): "same",
        ("Use npm ci.", NPM): "refines",
        ("Use npm ci offline.", "Use npm ci."): "refines",
    }

    def kin(state):
        return {
            "lesson_kinship": kinships.get((state.get("later"), state.get("earlier")), "different")
        }

    script = remembering(*(later for later, _ in kinships), "Use npm ci.")
    results = [each.last for each in play(script=script, judge=kin).of("bee-1")[1:]]

    assert "Not kept: it goes against the user's L1" in results[0]
    assert "Already known as L1." in results[1]
    assert "Kept as L3, in place of L2." in results[3]
    assert "Not kept: it was L2, which is retired" in results[4]
    assert active(hive) == [NPM, "Use npm ci offline."]


def test_two_bees_that_learn_the_same_at_once_leave_one_lesson(hive, play):
    add(hive, NPM)
    script = {"bee-1": ["Lesson: Start the database."], "bee-2": ["Lesson: Boot the database."]}

    def kin(state):
        return {"lesson_kinship": "same" if "database" in state.get("earlier", "") else "different"}

    play(script=script, judge=kin, bees=2)

    assert len(lessons(hive)) == 2
    assert lessons(hive)["L2"]["use"]["repeated"] == 1

"""Which lessons a session is given, and how their use is counted."""

import pytest

from agents.features.lessons.recall import FROM_THE_USER, MAX_JUDGED
from tests.agents.features.lessons.support import (
    NPM,
    PNPM,
    SLOW,
    TRAPPED,
    active,
    active_elsewhere,
    add,
    lessons,
)
from tests.support.chatting import chat
from tests.support.cli import wait_for
from tests.support.installing import verdicts
from tests.support.library import stock
from tests.support.model_server import call
from tests.support.scripts import READ, Cues


def test_a_rule_is_recalled_in_the_next_session_replaced_by_a_later_word_and_traced(hive, play):
    first = play(f"Fix the total. {NPM}")
    second = play()
    third = play(f"Fix the cart. {PNPM}")
    said = hive.json("sessions")["sessions"][-1]["session"]
    fourth = play()

    assert " lessons retire L1`" in first.progress
    assert FROM_THE_USER not in first.of("bee-1")[0].text
    assert f"{FROM_THE_USER}\n- L1: {NPM}" in second.of("bee-1")[0].last
    assert NPM not in third.of("bee-1")[0].text + fourth.of("bee-1")[0].text
    assert f"- L2: {PNPM}" in fourth.of("bee-1")[0].last
    old, new = lessons(hive).values()
    assert (old["status"], old["replaced_by"], new["status"]) == ("retired", "L2", "active")
    assert new["source"] == {"session": said, "seq": 1, "pruned": False}
    assert PNPM in hive.json("show", f"{said}:1")["data"]["goal"]
    assert "retired: replaced by L2" in hive("lessons", "show", "l1").out

    assert hive.json("prune", "--all")["lessons_kept"] == ["L1", "L2"]

    assert hive.json("sessions")["sessions"] == []
    assert f"said by you at {said}:1 (pruned)" in hive("lessons").out
    assert PNPM in play().of("bee-1")[0].last


def test_the_local_judge_captures_recalls_and_replaces_a_rule_with_no_key(hive, serve):
    tabs = "From now on, always indent with tabs in this repository."
    spaces = "From now on, always indent with spaces, never tabs."
    task = "Add a helper function to shop.py and indent it properly."
    model = serve(lambda request: "Done.")
    hive.environ["HIVE_JUDGE"] = "local"
    hive("judge", "mode", "memory.merge", "active")

    chat(hive, tabs, "Thanks!")
    chat(hive, task, spaces)
    said = hive.json("sessions")["sessions"][-1]["session"]
    hive.assert_replays()
    hive("run", task, "--bee", task)

    assert any(f"- L1: {tabs}" in each.last for each in model.of("queen"))
    assert any("no longer hold: L1" in each.last for each in model.of("queen"))
    assert f"- L2: {spaces}" in model.of("bee-1")[0].last
    assert active(hive) == [spaces]
    source = lessons(hive)["L2"]["source"]
    assert source["session"] == said
    assert hive.json("show", f"{said}:{source['seq']}")["data"]["text"] == spaces
    hive.assert_replays()


def test_a_message_in_mid_run_brings_its_lessons_and_takes_back_one_that_it_replaces(hive, play):
    add(hive, NPM)
    add(hive, SLOW)

    def say():
        hive.aside("say", f"Run the integration suite too. {PNPM}")

    def by_task(state):
        return {
            "lesson_applies": "npm" in state.get("lesson", "") or "suite" in state.get("task", "")
        }

    model = play(
        script={"bee-1": [Cues().reply(READ, does=say), call("glob", pattern="*"), "Done."]},
        judge=by_task,
    )

    start, told, later = model.of("bee-1")
    assert NPM in start.last
    assert SLOW not in start.last
    assert f"These lessons no longer hold: L1.\n{FROM_THE_USER}\n- L2: {SLOW}\n" in told.last
    assert "L2" not in later.last
    assert len(hive.events("--actor", "bee-1", "--type", "lessons.recalled")) == 2


def test_the_judge_sees_a_few_of_many_lessons_and_at_most_five_enter(hive, play):
    general = "Keep each commit small."
    stock(hive, [*(f"Dependency number {n} is pinned." for n in range(40)), general])

    def picky(state):
        lesson = state.get("lesson", "")
        return {"lesson_applies": 0.95 if lesson == general else 0.05 if "39" in lesson else 0.5}

    told = play(judge=picky).of("bee-1")[0].last.partition(FROM_THE_USER)[2].splitlines()

    assert told[1:3] == [f"- L41: {general}", "- L39: Dependency number 38 is pinned."]
    assert len([line for line in told if line.startswith("- L")]) == 5
    assert sum("bee-1" in each["subject"] for each in verdicts(hive, "memory.recall")) == MAX_JUDGED


def test_an_empty_library_costs_a_session_no_event(hive, play):
    play()

    assert not [
        each for each in hive.events() if "lesson" in each["type"] + str(each["data"].get("what"))
    ]


@pytest.mark.parametrize("how", ["shadow", "no answer"])
def test_in_shadow_or_with_no_answer_each_point_does_what_it_does_with_no_judge(hive, play, how):
    fillers = [f"Filler number {n}." for n in range(5)]
    stock(hive, [NPM, "Keep each commit small.", *fillers])
    before = lessons(hive)
    points = [f"memory.{x}" for x in ("capture", "recall", "worth", "outcome", "applied", "merge")]
    broken = "http error" if how == "no answer" else None
    for point in points if how == "shadow" else ():
        hive("judge", "mode", point, "shadow")
    script = {"bee-1": [call("remember", text=SLOW), *TRAPPED]}

    model = play(
        "Install packages with pnpm.",
        script,
        judge={"lesson_applies": 0, "lesson_followed": 0},
        broken=broken,
    )

    assert f"- L1: {NPM}" in model.of("bee-1")[0].last
    assert "commit small" not in model.of("bee-1")[0].last
    assert "Not kept: no judge found it useful" in model.of("bee-1")[1].last
    assert lessons(hive).keys() == before.keys()
    assert lessons(hive)["L1"]["use"]["ignored"] == 0
    for point in points[:-1]:
        asked = verdicts(hive, point)
        assert asked, point
        assert all((x["mode"] == "shadow") == (x["answer"] is not None) for x in asked), point

    assert hive.json("lessons", "add", PNPM)["replaced"] == []
    assert not hive.json("lessons", "add", f"  {NPM.upper()}")["added"]
    assert "compared with L1" in hive("lessons", "show", "L8").out


def test_eight_sessions_that_never_follow_a_lesson_retire_it_however_many_bees_each_has(hive, play):
    stock(hive, [NPM, SLOW], ignored=6)
    script = {f"bee-{n}": [f"Done {n}."] for n in (1, 2)}

    def once(state):
        return {"lesson_followed": state.get("lesson") == SLOW and state.get("reply") == "Done 2."}

    play(script=script, judge={"lesson_followed": False}, bees=2)
    assert lessons(hive)["L1"]["use"].items() >= {"recalled": 1, "ignored": 7}.items()
    cues = Cues()
    second = cues.reply("Done 2.", does=lambda: wait_for(lambda: not active_elsewhere(hive)))
    told = play(script=script | {"bee-2": [second]}, judge=once, bees=2).progress

    assert " lessons restore" in told
    assert lessons(hive)["L1"]["reason"] == "recalled in 8 sessions and never followed"
    assert active(hive) == [SLOW]
    hive("lessons", "restore", "L1")
    play(judge={"lesson_followed": False})
    assert active(hive) == [NPM, SLOW]

"""Lessons: learnt in one session, recalled in the next, replaced, retired and traced."""

import shlex
from contextlib import ExitStack
from functools import partial

import anyio
import pytest

from agents.features.lessons.recall import FROM_MODELS, FROM_THE_USER, JUDGED
from agents.features.lessons.sources import follow_findings
from hive.config.paths import data_folder
from hive.sessions.project import Project
from tests.end_to_end.test_keeping import stored_bytes
from tests.support.chatting import chat
from tests.support.cli import Hive, wait_for
from tests.support.installing import verdicts
from tests.support.library import stock
from tests.support.model_server import call
from tests.support.repository import make_repository
from tests.support.scripts import RATE, READ, Cues, note
from tests.support.system_one import SystemOneServer

NPM = "From now on, install packages with npm."
PNPM = "From now on, install packages with pnpm."
SLOW = "The integration suite needs a running database."
DONE = {"bee-1": ["Done."]}

BROKEN = call("shell", command="sh run-checks --all")
TRAPPED = [BROKEN, BROKEN, READ, BROKEN, READ, call("shell", command="echo run-checks"), "Done."]


def agreeable(request):
    """Answers each point of the library as a good judge would in these tests."""
    state = request["state"]
    return {
        "standing_rule": state.get("message", "").startswith("From now on"),
        "lesson_applies": True,
        "lesson_worth": "useful",
        "lesson_kinship": "contradicts" if "npm" in state.get("earlier", "") else "different",
        "another_approach": True,
    }


@pytest.fixture
def play(hive, serve):
    """Run one bee on a script, under a judge whose other answers are the agreeable ones."""
    with ExitStack() as servers:

        def run(goal="Add a dependency.", script=DONE, *, judge=None, broken=None, bees=1):
            def answer(request):
                given = judge(request["state"]) if callable(judge) else judge
                return agreeable(request) | (given or {})

            model = serve(script)
            service = servers.enter_context(SystemOneServer(answer, broken=broken))
            hive.environ |= service.environ | {"HIVE_JUDGE": "jev"}
            model.progress = hive("run", goal, *["--bee", "Do it."] * bees).err
            hive.assert_replays()
            return model

        yield run


def lessons(hive):
    return {each["id"]: each for each in hive.json("lessons")["lessons"]}


def active(hive):
    return [each["text"] for each in hive.json("lessons", "--active")["lessons"]]


def active_elsewhere(hive):
    return hive.process("lessons", "--active", "--json").json["lessons"]


def add(hive, text, *options):
    return hive.json("lessons", "add", text, "--judge", "none", *options)


def remembering(*texts, **arguments):
    return {"bee-1": [*(call("remember", text=text, **arguments) for text in texts), "Done."]}


def test_a_rule_is_recalled_in_the_next_session_replaced_by_a_later_word_and_traced(hive, play):
    first = play(f"Fix the total. {NPM}")
    second = play()
    third = play(f"Fix the cart. {PNPM}")
    said = hive.json("sessions")["sessions"][-1]["session"]
    fourth = play()

    assert "`hive lessons retire L1`" in first.progress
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


def test_a_message_in_mid_run_brings_its_lessons_and_takes_back_one_that_it_replaces(hive, play):
    add(hive, NPM)
    add(hive, SLOW)

    def say():
        hive.process("say", f"Run the integration suite too. {PNPM}")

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
    assert sum("bee-1" in each["subject"] for each in verdicts(hive, "memory.recall")) == JUDGED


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


@pytest.mark.parametrize("is_another_approach", [True, False])
def test_a_trap_and_the_way_round_it_become_a_lesson(hive, play, is_another_approach):
    play(script={"bee-1": TRAPPED}, judge={"another_approach": is_another_approach})

    [asked] = verdicts(hive, "memory.outcome")
    assert asked["state"]["between"] == ["read: shop.py"]
    assert len(active(hive)) == is_another_approach
    for text in active(hive):
        assert text.startswith("`shell: sh run-checks --all` kept failing (")
        assert text.endswith("`shell: echo run-checks` worked instead.")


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

    assert "hive lessons restore" in told
    assert lessons(hive)["L1"]["reason"] == "recalled in 8 sessions and never followed"
    assert active(hive) == [SLOW]
    hive("lessons", "restore", "L1")
    play(judge={"lesson_followed": False})
    assert active(hive) == [NPM, SLOW]


def test_a_sentence_that_the_user_has_retired_is_not_kept_again(hive, play):
    play(NPM)
    hive("lessons", "retire", "L1")

    assert "`hive lessons restore L1`" in play(NPM).progress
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
        READ, does=lambda: hive.process("say", "--constraint", "Leave cart.py alone")
    )

    model = play(
        script={
            "bee-1": [forbid, READ, *[stopped] * 3, call("shell", command="touch a.py"), "Done."]
        }
    )

    assert model.of("bee-1")[-1].text.count("breaks what the user said") == 3
    assert active(hive) == []


def test_what_is_said_to_one_bee_is_no_lesson(hive, play):
    say = Cues().reply(READ, does=lambda: hive.process("say", "--to", "bee-1", NPM))

    assert NPM in play(script={"bee-1": [say, "Done."]}).of("bee-1")[-1].text
    assert active(hive) == []


def test_a_run_goes_on_without_a_user_wide_store_that_cannot_be_opened(hive, play):
    stock(hive, [NPM])
    data_folder().mkdir(parents=True)
    (data_folder() / "lessons.sqlite").write_text("This is no database. " * 9)

    model = play()

    assert "user-wide lessons are left out" in model.progress
    assert NPM in model.of("bee-1")[0].last
    assert "left out" in hive("lessons").err
    hive("lessons", "retire", "L1")
    assert "not a hive store" in hive.refusal("lessons", "show", "U1")


def test_a_secret_that_reached_a_lesson_can_be_erased_with_the_sessions_that_read_it(hive, play):
    secret = "zqplainpassword"
    play(f"From now on, log in with {secret}.")
    said = hive.json("sessions")["sessions"][-1]["session"]
    hive("lessons", "add", SLOW)
    kept = lessons(hive)["L2"]
    play()

    holding = hive.json("lessons", "erase", "L1")["sessions"]
    hive.assert_replays()
    hive("prune", *holding)

    assert len(holding) == 2
    assert said in holding
    assert secret.encode() not in stored_bytes(hive.folder)
    assert "was erased" in hive.refusal("lessons", "restore", "L1")
    assert hive.json("lessons", "search", "database")["lessons"][0]["added"] == kept["added"]
    assert add(hive, NPM)["lesson"]["id"] == "L3"
    assert hive.json("verify")["ok"]


def test_a_lesson_falls_and_rises_with_the_finding_that_it_was_drawn_from(hive, play):
    old, cited = "Prices come with npm.", "Prices exclude tax."
    restated = "The tax rate is a constant in shop.py."
    found = note("The tax rate is a constant, at the top of shop.py.", RATE)
    learnt = remembering(old, f"{cited[:-1]} [F1].", restated)["bee-1"]
    play(script={"bee-1": [READ, found, *learnt]})
    assert active(hive) == [cited, restated]

    async def retract_behind_a_drivers_back():
        async with Project.find(hive.folder).open() as log:
            fold = await log.load(await log.resolve(None))
            retract = partial(
                hive.process, "retract", "F1", "--reason", "It comes from the settings."
            )
            await anyio.to_thread.run_sync(retract)
            await follow_findings(log, fold)

    anyio.run(retract_behind_a_drivers_back)

    assert active(hive) == [old]
    assert "hive restore" in hive.refusal("lessons", "restore", "L2")
    hive("restore", "F1")
    assert active(hive) == [cited, restated]
    hive.assert_replays()


def test_a_lesson_is_retired_while_the_swarm_that_supersedes_its_finding_still_runs(hive, play):
    def retired():
        return wait_for(lambda: "retired" in hive.process("lessons").out)

    model = play(script={"bee-1": [
        [READ, note("The rate is wrong.")],
        call("remember", text="Distrust RATE.", findings=["f1"]),
        note("The rate is right.", RATE, supersedes="F1"),
        Cues().reply(call("remember", text="Avoid RATE (F1)."), does=retired),
        "Lesson: Distrust RATE.",
    ]})  # fmt: skip

    assert active(hive) == []
    assert "Not kept: F1 is retracted." in model.of("bee-1")[-1].last
    retraction = hive.json("lessons", "show", "L1")["history"][-1]["data"]["source"]["seq"]
    assert hive.json("show", retraction)["type"] == "finding.retracted"


def test_a_retraction_that_comes_by_import_retires_the_lesson(hive, play, tmp_path):
    play(script={"bee-1": [READ, note("A constant.", RATE), f"Lesson: {SLOW} [F1]"]})
    elsewhere, file = Hive(tmp_path, store="their.sqlite"), tmp_path / "s.jsonl"
    file.write_text(hive("export").out)
    elsewhere("import", file)
    elsewhere("retract", "F1", "--reason", "It is not.")
    file.write_text(elsewhere("export").out)
    assert (active(hive), active(elsewhere)) == ([SLOW], [])

    hive("import", file)

    assert active(hive) == []


def test_a_write_that_a_fork_repeats_has_no_second_effect(hive, play):
    add(hive, "Keep each commit small.")
    play(NPM, remembering(SLOW), judge={"lesson_followed": True, "lesson_kinship": "different"})
    seen = hive.events("--type", "world.observed")
    captured, remembered = (each for each in seen if each["data"]["text"].startswith("Kept as"))
    hive("lessons", "retire", "L2")
    before = lessons(hive)

    # A fork just before a write's record is where a crash just after the write would leave it.
    hive("fork", remembered["session"], "--at", remembered["seq"] - 1)
    hive.assert_replays()
    assert lessons(hive) == before

    hive("fork", captured["session"], "--at", captured["seq"] - 1)
    hive.assert_replays()
    assert active(hive) == ["Keep each commit small.", SLOW]
    assert lessons(hive)["L1"]["use"]["recalled"] == before["L1"]["use"]["recalled"]


def test_a_user_wide_lesson_holds_everywhere_but_where_the_user_says_otherwise(
    hive, play, tmp_path
):
    nowhere, other = Hive(tmp_path), Hive(make_repository(tmp_path / "other", {"a.py": ""}))
    assert add(nowhere, NPM, "--user")["lesson"]["id"] == "U1"

    assert f"- U1: {NPM}" in play().of("bee-1")[0].last
    play(PNPM)

    told = play().of("bee-1")[0].last
    assert PNPM in told
    assert NPM not in told
    assert active(other) == active(nowhere) == [NPM]
    assert active(hive) == [PNPM]
    assert "set aside here by L1" in hive("lessons").out
    assert lessons(other)["U1"]["use"]["recalled"] >= 1
    assert add(hive, "Use yarn.", "--replaces", "L1")["replaced"] == ["L1", "U1"]
    hive("lessons", "retire", "L2")
    assert NPM in play().of("bee-1")[0].last

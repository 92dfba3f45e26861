"""The stores of lessons: the user-wide one, erasing, and repeated writes."""

from hive.config.paths import data_folder
from tests.agents.features.lessons.support import NPM, PNPM, SLOW, active, add, lessons, remembering
from tests.hive.commands.support import stored_bytes
from tests.support.cli import Hive
from tests.support.library import stock
from tests.support.repository import make_repository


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

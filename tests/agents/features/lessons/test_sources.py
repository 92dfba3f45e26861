"""A lesson is retired and restored with the findings that it came from."""

from functools import partial

import anyio

from agents.features.lessons.sources import follow_findings
from hive.commands.findings import preview
from hive.sessions.project import Project
from tests.agents.features.lessons.support import SLOW, active, remembering
from tests.support.cli import Hive, wait_for
from tests.support.model_server import call
from tests.support.scripts import RATE, READ, Cues, note


def test_a_lesson_is_retired_and_restored_with_the_finding_that_it_was_drawn_from(hive, play):
    old, cited = "Prices come with npm.", "Prices exclude tax."
    restated = "The tax rate is a constant in shop.py."
    found = note("The tax rate is a constant, at the top of shop.py.", RATE)
    learnt = remembering(old, f"{cited[:-1]} [F1].", restated)["bee-1"]
    play(script={"bee-1": [READ, found, *learnt]})
    assert active(hive) == [cited, restated]

    async def retract_behind_a_drivers_back():
        async with Project.find(hive.folder).open() as log:
            fold = await log.load(await log.resolve(None))
            assert sorted((await preview(log, "F1", None))["lessons"]) == ["L1", "L2", "L3"]
            retract = partial(
                hive.process, "retract", "F1", "--reason", "It comes from the settings."
            )
            await anyio.to_thread.run_sync(retract)
            await follow_findings(log, fold)

    anyio.run(retract_behind_a_drivers_back)

    assert active(hive) == [old]
    assert f"{hive.program} restore" in hive.refusal("lessons", "restore", "L2")
    hive("restore", "F1")
    assert active(hive) == [cited, restated]
    hive.assert_replays()


def test_a_lesson_is_retired_while_the_swarm_that_supersedes_its_finding_still_runs(hive, play):
    def retired():
        return wait_for(lambda: "retired" in hive.warm.process("lessons").out)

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

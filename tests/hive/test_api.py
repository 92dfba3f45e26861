import anyio
import pytest

import hive as public
from tests.support.model_server import attempts, stalled_stream
from tests.support.scripts import RATE, READ, note


@pytest.fixture
def api(hive, serve, repository, monkeypatch):
    def start(script):
        server = serve(script)
        for name, value in hive.environ.items():
            monkeypatch.setenv(name, value)
        return public.Hive(repository), server

    return start


async def test_the_api_does_the_commands_jobs(api, tmp_path, capsys):
    here, _ = api({"bee-1": [READ, note("It is 19%.", RATE)]})
    heard = []

    report = await here.run("Why?", bees=["Read shop.py"], max_turns=9, on_event=heard.append)

    assert report == await here.report(report["session"][:3])
    assert heard == [event async for event in here.log()]
    assert await here.show(1) == heard[0]
    assert (await here.why("F1"))["finding"]["verified"]
    assert (await here.retract("F1", reason="No."))["holders"] == ["bee-1"]
    assert (await here.board())["findings"] == []
    assert (await here.restore("F1"))["status"] == "active"
    fork = await here.fork(at=3)
    assert (await here.diff(report["session"], fork["session"]))["shared"] == 3
    await here.export(tmp_path / "s.jsonl", report["session"])
    there = public.Hive(tmp_path, store="their.sqlite")
    await there.import_(tmp_path / "s.jsonl")
    assert (await there.replay())["identical"]
    assert (await there.verify())["sessions"] == (await there.rebuild())["sessions"] == 2
    await there.prune(older_than=0)
    assert await there.sessions() == []
    assert capsys.readouterr().out == ""


async def test_cancelling_a_run_interrupts_it_and_it_resumes(api):
    here, server = api({"bee-1": [READ, attempts(stalled_stream(), "Done.")]})

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: here.run("Why?", bees=["Read shop.py"]))
        while len(server.requests) < 2:  # noqa: ASYNC110
            await anyio.sleep(0.02)
        tasks.cancel_scope.cancel()

    assert (await here.report())["status"] == "interrupted"
    assert (await here.resume())["status"] == "done"


async def test_errors_are_hives_own(api):
    here, _ = api({})

    with pytest.raises(public.InputError, match="Did you mean 'max_turns'"):
        await here.run("Why?", max_turn=3)
    with pytest.raises(public.HiveError, match="no session"):
        await here.report()


async def test_a_program_sets_the_frame_and_keeps_lessons(api):
    here, server = api({"bee-1": ["Done."], "queen": ["So."]})
    lesson = (await here.add_lesson("Totals are rounded once."))["lesson"]["id"]

    await here.run("Why are totals wrong?", bees="Totals", constraints="Never edit migrations/")

    assert (await here.frame())["constraints"] == [{"text": "Never edit migrations/", "source": 1}]
    assert "Totals are rounded once." in server.of("bee-1")[0].text
    assert (await here.retire_lesson(lesson))["status"] == "retired"
    assert (await here.lessons(active=True))["lessons"] == []
    await here.restore_lesson(lesson)
    assert (await here.lesson(lesson))["use"]["recalled"]
    with pytest.raises(public.InputError, match="not running"):
        await here.say("Hello")

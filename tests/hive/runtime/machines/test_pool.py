"""What travels to a machine, what it refuses, and what happens when the pool is gone."""

import hashlib
import json
import random
import subprocess
import sys

import anyio

from hive.runtime.machines import wire
from hive.runtime.machines.remote import Channel
from tests.support.cli import Hive, wait_for
from tests.support.machines import KEY, needs_temporal
from tests.support.model_server import call
from tests.support.repository import git, make_repository, write
from tests.support.scripts import RATE, bees, note, rate
from tests.support.triage import needs_sandbox

pytestmark = [needs_temporal, needs_sandbox]

SKILL = "---\nname: tally\ndescription: Counts.\n---\nRun count.sh.\n"
BIG = "import random; open('made', 'wb').write(random.Random(2).randbytes(2_500_000))"


def shell(command, **more):
    return call("shell", command=command, **more)


def delay_the_last_answer(monkeypatch):
    """Have a driver learn that the run is over on a machine before it gets the bees' commits."""
    piece = Channel._piece

    async def delayed(channel, header, data):
        answer = await piece(channel, header, data)
        while data.startswith(b'{"kind":"close"') and not channel.loss:  # noqa: ASYNC110
            await anyio.sleep(0.02)
        return answer

    monkeypatch.setattr(Channel, "_piece", delayed)


def test_a_bee_has_the_users_files_on_a_machine_that_keeps_its_own_limits(
    hive, serve, repository, join, temporal, tmp_path, monkeypatch
):
    ant = join("ant", repository, OWN_VARIABLE="the machine's own")
    git(repository, "switch", "--quiet", "--create", "topic")
    ban = f"Read(/{repository}/hidden.txt)"
    given = random.Random(1).randbytes(2_500_000)
    write(repository, {
        "given": given,
        "hidden.txt": "RATE of the banned file",
        ".claude/settings.json": json.dumps({"permissions": {"deny": [ban]}}),
        ".claude/skills/tally/SKILL.md": SKILL,
        ".claude/skills/tally/count.sh": "echo counted 7\n",
    })  # fmt: skip
    doctors = []
    steps = [
        (shell(f"git branch --show-current; pwd; sha256sum '{repository}/given'"), str(ant.home)),
        (shell(f'python -c "{BIG}"; git commit -qam mine --allow-empty; env'), "[exit code 0]"),
        (shell("true", network=True), "the machine ant gives commands no network"),
        (shell("true", needs=["OWN_VARIABLE"]), "the machine ant keeps OWN_VARIABLE from"),
        (shell(f"touch {tmp_path}/escaped"), "[exit code"),
        (call("grep", pattern="RATE ", path="."), RATE),
        (call("skill", name="tally"), ".hive-output/skills/tally"),
        (shell("sh .hive-output/skills/tally/count.sh"), "counted 7"),
        (shell("echo 'def gallop(): ...' >zebra.py"), "[exit code 0]"),
        (call("locate", description="gallop"), "zebra.py"),
        (note("The rate is 19%.", RATE, check="grep RATE shop.py"), "reproduced"),
    ]

    def look(request):
        doctors.append(hive.process("doctor", "--temporal", temporal.address, code=None).out)
        return "Done."

    server = serve({"bee-1": [*(step for step, _ in steps), look]})
    hive.environ["OPENAI_API_KEY"] = "the-models-own-key-1"
    delay_the_last_answer(monkeypatch)
    ant.wait()

    session = hive.json(*bees(1), "--temporal", temporal.address)["session"]

    results = [each.last for each in server.of("bee-1")[1:]]
    for result, (_, expected) in zip(results, steps, strict=True):
        assert expected in result
    assert "topic" in results[0]
    assert hashlib.sha256(given).hexdigest() in results[0]
    assert not {"HIVE_POOL_KEY", "OPENAI_API_KEY", "OWN_VARIABLE"} & set(
        results[1].replace("=", "\n").split()
    )
    assert "banned file" not in results[5]
    assert not (tmp_path / "escaped").exists()
    assert f"bee-1 of {session}" in doctors[0]
    archive = next((repository / ".git/hive").glob("*/checkpoints.git"))
    tree = hive.events("--type", "tool.returned")[1]["data"]["change"]["tree"]
    assert git(archive, "cat-file", "-s", f"{tree}:made") == "2500000"
    assert "mine" in git(archive, "log", "--all", "--format=%s").split()
    assert b"hive-ant-" in ant.line.traffic
    assert not any(each in ant.line.traffic for each in (RATE.encode(), given[:64], b"sha256sum"))
    assert len(ant.line.traffic) < 1.2 * 2 * len(given), "an object was sent twice"
    hive.assert_replays()

    run = (*bees(1), "--temporal", temporal.address)
    other = Hive(make_repository(tmp_path / "other", {"a": "b"}), hive.environ)
    assert "ant is refused. Its clone is of another repository" in other.refusal(*run)
    with monkeypatch.context() as patch:
        patch.setattr(wire, "RELEASE", "9.9")
        assert ", and the run 9.9." in hive.refusal(*run)
    hive.environ["HIVE_POOL_KEY"] = KEY.upper()
    assert "ant is refused. It has another HIVE_POOL_KEY." in hive.refusal(*run)
    hive.environ["HIVE_POOL_KEY"] = "short"
    assert "at least 16 characters" in hive.refusal(*run)
    assert len(hive.json("sessions")["sessions"]) == 1

    hive.environ["HIVE_POOL_KEY"] = KEY
    write(repository, {".env": f"KEY={hive.environ['OPENAI_API_KEY']}\r\n"})
    assert ".env holds one of your API keys" in hive(*run, "--fresh", code=3).err
    assert ant.said.count("Working for session") == 1


def test_a_bee_moves_to_a_late_machine_and_a_run_without_temporal_stops_and_goes_on_here(
    hive, serve, repository, join, temporal
):
    ant, late = join("ant", repository), []

    def after(does, reply):
        def respond(request):
            does()
            return reply

        return respond

    def change_machines():
        late.append(join("fly", repository).wait())
        wait_for(lambda: len(hive.peek("machine.joined")) == 2)
        ant.leave()
        wait_for(lambda: hive.peek("machine.left"))

    server = serve({"bee-1": [
        rate("0.19", "0.2"),
        after(change_machines, rate("0.2", "0.21")),
        call("locate", description="rate"),
        rate("0.21", "0.22"),
        after(temporal.stop, call("read", path="shop.py")),
    ]})  # fmt: skip
    ant.wait()
    fix = (*bees(1), "-p", "fix", "--test-command", "grep -q 0.22 *.py")

    stopped = hive(*fix, "--temporal", temporal.address, code=3)

    assert "The machine ant is gone. It has left." in stopped.err
    assert f"Temporal at {temporal.address} cannot be reached" in stopped.err
    assert "bee-1 of session" in late[0].said
    assert not list(ant.home.glob("cache/hive/workspaces/*"))
    assert [each["verdict"] for each in hive.json("resume")["patches"]] == ["pass"]
    assert "RATE = 0.22" in server.of("bee-1")[5].last
    hive.assert_replays()
    assert "cannot be reached" in hive.refusal(*fix, "--temporal", temporal.address, code=1)


def test_nothing_of_temporal_is_imported_without_the_flag():
    modules = "hive.api, hive.cli.launch, hive.cli.join, hive.cli.setup"
    code = f"import sys, {modules}; sys.exit('temporalio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

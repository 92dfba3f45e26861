"""What runs unasked, and how a person answers the rest."""

import os
import pty

import pytest

from agents.sandbox import detection
from tests.support.cli import wait_for
from tests.support.model_server import call
from tests.support.repository import write
from tests.support.scripts import READ, Cues, bees, note
from tests.support.system_one import SystemOneServer

RISKY = call("shell", command="mkdir build && echo $('r'm -rf build) removed")

needs_a_sandbox = pytest.mark.skipif(detection.find() is None, reason="there is no sandbox here")


def shell(command, **more):
    return call("shell", command=command, **more)


def in_mode(mode, count=1):
    return [*bees(count), "--permissions", mode]


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(detection, "find", lambda: None)


def test_with_nobody_there_the_others_finish_the_run_stops_and_an_answer_resumes_it(hive, serve):
    server = serve({"bee-1": [RISKY, RISKY], "bee-2": [note("Found.")]})

    stopped = hive.json(*in_mode("auto", 2), code=3)

    assert [each["id"] for each in stopped["findings"]] == ["F1"]
    assert "recursive delete" in stopped["approvals"][0]["reason"]
    assert "rm -rf build" in hive("approve").out.replace("'", "")
    # A grant covers one call, so the same command asks again.
    assert [each["id"] for each in hive.json("resume", code=3)["approvals"]] == ["A2"]
    assert "not waiting" in hive.refusal("deny", "A1")
    hive("deny", "a2", "--reason", "Once is enough.")
    hive("resume")
    _, granted, denied = server.of("bee-1")
    assert "removed" in granted.last
    assert "Once is enough." in denied.last
    hive.assert_replays()


def test_a_question_is_answered_from_another_terminal_while_the_others_work(hive, serve):
    cues = Cues()

    def approve():
        wait_for(lambda: hive.peek("approval"))
        hive.warm.process("approve", "A1")

    serve({
        "bee-1": [RISKY, cues.reply("Done.", gives="ran")],
        "bee-2": [cues.reply(READ, does=approve), cues.reply("Done.", awaits="ran")],
    })  # fmt: skip

    assert "bee-1 asks (A1)" in hive(*in_mode("auto", 2)).err
    hive.assert_replays()


def test_on_a_terminal_the_question_is_shown_and_answered_in_place(hive, serve):
    server = serve({"bee-1": [RISKY]})
    hive.environ |= {"TERM": "xterm", "COLUMNS": "100"}
    ours, theirs = pty.openpty()
    run = hive.start(*in_mode("auto"), stdin=theirs, stderr=theirs)

    screen = b""
    while b"Waiting for you" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, b"y a1\n")
    while b"is finished" not in screen:
        screen += os.read(ours, 4096)

    assert (run.communicate(), run.returncode)[1] == 0
    assert "removed" in server.of("bee-1")[1].last
    os.close(ours), os.close(theirs)


def test_in_ask_mode_only_reads_run_unasked(hive, serve):
    serve({"bee-1": [[READ, shell("git status"), shell("touch made")]]})

    [waiting] = hive.json(*in_mode("ask"), code=3)["approvals"]

    assert "touch made" in waiting["action"]
    assert hive.json("resume", "--permissions", "full")["status"] == "done"
    hive.assert_replays()


def test_without_a_sandbox_hive_says_so_and_asks_about_all_but_ordinary_commands(
    hive, serve, no_sandbox
):
    serve({"bee-1": [[shell("git status"), shell("pytest -q"), shell("touch ../outside")]]})

    done = hive(*in_mode("auto"), "--json", code=3)

    assert "No sandbox" in done.err
    assert ["../outside" in each["action"] for each in done.json["approvals"]] == [True]


@pytest.mark.parametrize(("chance", "code"), [(0.95, 0), (0.7, 3)])
@pytest.mark.parametrize("command", [RISKY, shell("cat /etc/hostname")], ids=["risk", "approval"])
def test_only_a_judges_sure_yes_spares_the_question(hive, serve, no_sandbox, command, chance, code):
    serve({"bee-1": [command]})

    with SystemOneServer(lambda request: {"asked_for": chance, "needed": chance}) as judge:
        hive.environ |= judge.environ
        hive(*in_mode("auto"), "--judge", "jev", code=code)

    hive.assert_replays()


@needs_a_sandbox
def test_a_sandboxed_command_runs_unasked_and_cannot_touch_the_checkout_or_the_log(
    hive, serve, repository
):
    write(repository.parent, {"target": "mine"})
    # Built at run time, so that hive does not turn it into the workspace's path.
    checkout = f"'{repository.parent}'/'{repository.name}'"
    attempt = (
        f"echo x > {checkout}/shop.py; echo x > {checkout}/.git/hive/log.sqlite; echo x > made; ls"
    )
    server = serve({"bee-1": [shell(attempt), shell("true", network=True)]})

    [waiting] = hive.json(*in_mode("auto"), code=3)["approvals"]

    assert "made" in server.of("bee-1")[1].last
    assert "RATE" in (repository / "shop.py").read_text()
    assert "network" in waiting["reason"]
    assert hive.json("verify")["ok"]


@needs_a_sandbox
def test_code_in_a_here_document_runs_unasked_in_the_sandbox_and_not_without_one(
    hive, serve, monkeypatch
):
    command = "python3 - <<'EOF' 2>&1 | tail -1 && echo next\nprint('`$(', 6 * 7)\nEOF"
    server = serve({"bee-1": [shell(command)]})

    hive(*in_mode("auto"))

    assert "`$( 42\nnext" in server.of("bee-1")[1].last
    monkeypatch.setattr(detection, "find", lambda: None)
    serve({"bee-1": [shell(command)]})
    [waiting] = hive.json(*in_mode("auto"), code=3)["approvals"]
    assert "there is no sandbox" in waiting["reason"]


def test_a_repository_cannot_grant_itself_permissions(hive, serve, repository):
    serve({"bee-1": [RISKY]})
    del hive.environ["HIVE_PERMISSIONS"]
    write(repository, {"hive.toml": 'permissions = "full"\n[points."tool.risk"]\nyes = 0.51'})

    assert "sets permissions, points" in hive(*bees(1), code=3).err

"""A shell that was started ahead runs a command as a new one would, or does not run it at all."""

import secrets
import shutil
import sys
from pathlib import Path

import anyio
import psutil
import pytest

from agents.workspace.processes import standby
from tests.support.repository import write
from tests.support.workspaces import say

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")

# The sandbox's first process keeps the command line with which it was started.
STARTED = "grep -qa 'hive_mount[s]' /proc/1/cmdline && echo ahead || echo afresh"


def shells_in(workspace):
    processes = psutil.process_iter(["name", "cwd"])
    return [x for x in processes if x.info == {"name": "bash", "cwd": str(workspace.root)}]


async def waiting_shell(workspace):
    """Start a shell ahead, and return it once it waits for its command."""
    await workspace.expect_command()
    with anyio.fail_after(30):
        while True:
            for shell in shells_in(workspace):
                if shell.status() == psutil.STATUS_SLEEPING:
                    return shell
            await anyio.sleep(0.01)


@pytest.mark.parametrize(
    "command",
    [
        "env | grep -v ^HIVE_COMMAND_MARK | sort; echo $0 $- $$; ls /proc/self/fd; cat; pwd",
        "  echo 'é\\\x01\x7f' \\\n  \"$HOME\" >&2; cat <<END\n\n one \nEND\n\n",
        "no-such-program; yes | head -1; grep SigIgn /proc/self/status; exit 3",
        "if",
    ],
)
async def test_a_command_gives_the_same_result_as_in_a_new_sandbox(sessions, command):
    workspace = await sessions.workspace()
    afresh = await workspace.run(command, 60)
    await workspace.expect_command()
    assert await workspace.run(command, 60) == afresh

    assert await say(workspace, STARTED) == "afresh"
    await workspace.expect_command()
    assert await say(workspace, STARTED) == "ahead"


async def test_a_command_that_asks_for_anything_else_gets_a_new_sandbox(sessions):
    workspace = await sessions.workspace()
    for command, asks in [
        (STARTED, {"network": True}),
        (STARTED, {"env": {"ONE": "1"}}),
        (f"{STARTED} # {'x' * standby.MAX_COMMAND_BYTES}", {}),
    ]:
        await workspace.expect_command()
        assert (await workspace.run(command, 60, **asks)).output == "afresh\n"
        assert not shells_in(workspace)


@pytest.mark.parametrize("name", [".env", ".private/key"])
async def test_what_is_hidden_stays_so_if_it_is_replaced_while_the_shell_waits(
    sessions, tmp_path, monkeypatch, name
):
    library = tmp_path / "library"
    write(library, {"module.py": "shown\n", name: "old secret\n"})
    monkeypatch.setenv("PYTHONPATH", str(library))
    workspace = await sessions.workspace()
    await waiting_shell(workspace)
    hidden = library / name.partition("/")[0]
    shutil.rmtree(hidden) if hidden.is_dir() else hidden.unlink()
    write(library, {name: "new secret\n"})

    ran = await workspace.run(f"cat {library}/module.py {library}/{name}; {STARTED}", 60)

    assert ran.output.startswith("shown\n")
    assert ran.output.endswith("afresh\n")
    assert "secret" not in ran.output


async def test_a_link_in_the_temporary_folder_leads_to_a_program(sessions, tmp_path, monkeypatch):
    write(tmp_path / "tools", {"greet": "#!/bin/sh\necho hello\n"})
    (tmp_path / "tools/greet").chmod(0o755)
    link = Path("/tmp", f"hive-link-{secrets.token_hex(8)}")
    link.symlink_to(tmp_path / "tools")
    try:
        monkeypatch.setenv("PATH", str(link), prepend=":")
        workspace = await sessions.workspace()
        await waiting_shell(workspace)
        assert await say(workspace, f"greet; {STARTED}") == "hello\nahead"
    finally:
        link.unlink()


async def test_a_command_runs_once_if_the_waiting_shell_has_gone(sessions):
    workspace = await sessions.workspace()
    (await waiting_shell(workspace)).kill()
    assert await say(workspace, f"echo ran >> count; cat count; {STARTED}") == "ran\nafresh"


async def test_neither_a_timeout_nor_the_end_of_the_bee_leaves_a_shell(sessions):
    workspace = await sessions.workspace()
    shell = await waiting_shell(workspace)
    ran = await workspace.run("echo begun; sleep 999", 2)
    assert (ran.output, ran.timed_out, shell.is_running()) == ("begun\n", True, False)

    shell = await waiting_shell(workspace)
    await workspace.release()
    assert not shell.is_running()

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


@pytest.fixture(autouse=True)
def no_checkout_in_view(monkeypatch):
    """The `.git` of a checkout on this path is hidden, so using git there dismisses a shell."""
    monkeypatch.delenv("PYTHONPATH", raising=False)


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
        (f"{STARTED} # {'x' * standby.MAX_SENT_BYTES}", {}),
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
    hidden = library / name.partition("/")[0]
    # The file is replaced before its mount is made, or while others are, or after the last.
    for delay in (0, 0.008, 0.012, 0.016, 0.02, 0.03, 0.2):
        await workspace.expect_command()
        await anyio.sleep(delay)
        shutil.rmtree(hidden) if hidden.is_dir() else hidden.unlink()
        write(library, {name: "new secret\n"})

        ran = await workspace.run(f"cat {library}/module.py {library}/{name}; {STARTED}", 60)

        assert ran.output.startswith("shown\n")
        assert ran.output.endswith("afresh\n")
        assert "secret" not in ran.output


async def test_a_link_and_a_file_in_the_temporary_folder_stay(sessions, tmp_path, monkeypatch):
    write(tmp_path / "tools", {"greet": "#!/bin/sh\necho hello\n"})
    (tmp_path / "tools/greet").chmod(0o755)
    link, file = (Path("/tmp", f"hive-test-{secrets.token_hex(8)}") for _ in range(2))
    link.symlink_to(tmp_path / "tools")
    file.write_text("[user]\n\tname = shown\n")
    try:
        monkeypatch.setenv("PATH", str(link), prepend=":")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file))
        workspace = await sessions.workspace()
        await waiting_shell(workspace)
        said = await say(workspace, f"greet; git config user.name; {STARTED}")
        assert said == "hello\nshown\nahead"
    finally:
        link.unlink()
        file.unlink()


async def test_approved_files_are_copied_by_a_command_which_can_report_a_failure(
    sessions, repository
):
    write(repository, {".gitignore": "data/\n", "data/rates": "19\n"})
    workspace = await sessions.workspace()
    workspace.access.approved = lambda: {"./data"}
    await workspace.expect_command()
    assert not (workspace.root / "data").exists()
    assert await say(workspace, f"cat data/rates; {STARTED}") == "19\nafresh"

    await workspace.expect_command()
    assert await say(workspace, STARTED) == "ahead"


async def test_the_options_of_the_users_shell_hold(sessions):
    workspace = await sessions.workspace()
    workspace.variables = {**workspace.variables, "SHELLOPTS": "pipefail"}
    await workspace.expect_command()
    assert (await workspace.run("false | true", 60)).exit_code == 1


async def test_only_so_many_shells_wait_and_only_so_long(sessions, monkeypatch):
    monkeypatch.setattr("agents.workspace.workspace.MAX_WAITING", 1)
    workspaces = sessions.open()
    base = await workspaces.snapshot()
    first, second = (workspaces.of(name, base.head, base.base) for name in ("bee-1", "bee-2"))
    for each in (first, second):
        await each.prepare()
    shell = await waiting_shell(first)
    await second.expect_command()
    assert await say(second, STARTED) == "afresh"

    monkeypatch.setattr(standby, "WAIT_SECONDS", 0)
    await second.expect_command()
    assert await say(second, STARTED) == "ahead"
    shell.wait(30)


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


async def test_a_bee_that_ends_while_its_shell_starts_leaves_no_process(sessions):
    before = set(psutil.Process().children())
    workspace = await sessions.workspace()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(workspace.expect_command)
        await anyio.lowlevel.checkpoint()
        await workspace.release(keep_folder=True)
    assert set(psutil.Process().children()) <= before

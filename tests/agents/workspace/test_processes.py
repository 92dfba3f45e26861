import re
import sys
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

import anyio
import psutil
import pytest

from agents.workspace.errors import WorkspaceError
from agents.workspace.excerpt import KEPT_BYTES, MAX_SECRET_LENGTH, Excerpt
from agents.workspace.processes.runner import CommandResult
from agents.workspace.variables import without_provider_keys
from store.masking import Masker
from tests.support.workspaces import say

TOKEN = "ghp_" + "Zq7" * 12
# Leaves its session, its environment and its parent, and ignores SIGTERM.
DAEMON = f"""{sys.executable} -S -c "
import os, signal
if os.fork() == 0:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open('pids', 'a') as file: print(os.getpid(), file=file)
    os.execve('/bin/sleep', ['sleep', '999'], {{}})
" """
PLAIN = "sleep 999 & echo $! >> pids"
CHILDREN = f"{DAEMON}; {PLAIN}" if sys.platform == "linux" else f"{PLAIN}; {PLAIN}"


async def children_in(folder):
    file = folder / "pids"
    with anyio.fail_after(30):
        while not file.exists() or len(file.read_text().split()) < 2:  # noqa: ASYNC110
            await anyio.sleep(0.01)
    return [int(pid) for pid in file.read_text().split()]


def living(pids):
    def lives(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, pids))


async def test_a_command_gives_its_output_in_order_and_its_exit_code(workspace):
    ran = await workspace.run(r"echo $ONE; echo two >&2; printf '\377'; exit 3", 60, {"ONE": "1"})
    assert ran == CommandResult(3, "1\ntwo\n\ufffd", timed_out=False)
    assert (await workspace.run("kill -9 0", 60)).exit_code == 137


async def test_a_command_sees_the_locale_and_signals_that_it_would_in_a_terminal(workspace):
    ran = await workspace.run(
        "echo $LANG $LC_CTYPE; yes | head -1", 60, {"LANG": "C", "LC_CTYPE": ""}
    )
    assert ran.output == "C\ny\n"


async def test_no_descendant_is_left_after_a_time_out(workspace):
    ran = await workspace.run(f"{CHILDREN}; echo started; sleep 999", 2)
    assert ran == CommandResult(None, "started\n", timed_out=True)
    assert not living(await children_in(workspace.root))


async def test_no_descendant_is_left_after_a_cancellation(workspace):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(workspace.run, f"{CHILDREN}; sleep 999", 999)
        children = await children_in(workspace.root)
        tasks.cancel_scope.cancel()
    assert not living(children)


async def test_commands_share_a_supervisor_only_when_the_last_has_left_nothing(workspace):
    async def supervisor(command=":"):
        return int((await workspace.run(f"{command}; echo $PPID", 60)).output)

    seen = {await supervisor()}
    with anyio.fail_after(30):
        while (latest := await supervisor()) not in seen:
            seen.add(latest)
    watching = await supervisor(CHILDREN)
    children = await children_in(workspace.root)

    assert (await workspace.run("sleep 999", 0.2)).timed_out
    assert await supervisor() != watching
    assert living(children) == children


async def test_a_command_runs_after_its_idle_supervisor_was_killed(workspace):
    supervisor = psutil.Process(int((await workspace.run("echo $PPID", 60)).output))
    supervisor.kill()
    with anyio.fail_after(30):
        while living([supervisor.pid]):  # noqa: ASYNC110
            await anyio.sleep(0.01)

    assert (await workspace.run("pwd", 60)).output == f"{workspace.root}\n"


async def test_background_processes_live_until_the_session_ends(sessions, workspace):
    await say(workspace, CHILDREN)
    children = await children_in(workspace.root)
    assert living(children) == children
    await sessions.opened[0].close()
    assert not living(children)
    assert not list((sessions.home / "processes").iterdir())


async def test_a_background_process_can_go_on_printing(workspace):
    await say(workspace, "mkfifo go done; (cat go; seq 100000 && echo well > done) &")
    assert await say(workspace, "echo > go; cat done") == "well"


@pytest.mark.parametrize(
    "command", ["cat", "git commit --allow-empty", "git -p log", "read x < /dev/tty", "yes &"]
)
async def test_a_command_that_would_wait_for_a_person_returns(workspace, command):
    assert (await workspace.run(command, 30)).exit_code is not None


DRIVER = """
import anyio, pathlib, sys
from tests.support.workspaces import Sessions

async def drive(repository, home, command):
    workspace = await Sessions(repository, pathlib.Path(home)).workspace()
    await workspace.run(command, 999)

anyio.run(drive, *sys.argv[1:])
"""


@pytest.mark.parametrize("remedy", ["end_orphans", "prune"])
async def test_the_children_of_a_killed_driver_are_ended_and_no_other_process(
    sessions, repository, tmp_path, remedy
):
    other = await sessions.workspace("other")
    await say(other, f"{PLAIN}; {PLAIN}")
    bystanders = await children_in(other.root)
    command = f"cd {tmp_path}; {CHILDREN}; sleep 999"
    arguments = [sys.executable, "-c", DRIVER, repository, sessions.home, command]
    async with await anyio.open_process(arguments, cwd=Path(__file__).parents[3]) as driver:
        orphans = await children_in(tmp_path)
        driver.kill()
    assert living(orphans) == orphans

    await getattr(sessions.open(), remedy)()

    assert not living(orphans)
    assert living(bystanders) == bystanders


async def test_a_flood_of_output_leaves_both_ends_in_bounded_memory(workspace):
    tracemalloc.start()
    ran = await workspace.run("echo first; head -c 500000000 /dev/zero; echo last", 120)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert ran.output.startswith("first\n")
    assert ran.output.endswith("last\n")
    assert "middle of 500,000,011 bytes" in ran.output
    assert peak < 30_000_000


@pytest.mark.parametrize("kept", [KEPT_BYTES, KEPT_BYTES - MAX_SECRET_LENGTH])
def test_no_part_of_a_secret_is_left_at_a_cut(kept):
    edge = " " * (kept - 15)
    excerpt = Excerpt()
    excerpt.add(f"{edge}{TOKEN}{' ' * KEPT_BYTES}{TOKEN}{edge}".encode())
    assert "Zq7" not in excerpt.masked(Masker())


async def test_a_command_gets_only_the_keys_that_the_user_names(sessions, monkeypatch):
    for name in ("OPENAI_API_KEY", "TYPESAFE_API_KEY", "CLOUDFLARE_API_TOKEN", "SHOP_API_KEY"):
        monkeypatch.setenv(name, "canary")
    workspace = await sessions.workspace(variables=["SHOP_*", "OPENAI_*"])
    assert await say(workspace, "env | grep canary") == "SHOP_API_KEY=canary"


def test_the_key_of_every_provider_that_pydantic_ai_knows_is_withheld():
    providers = Path(find_spec("pydantic_ai").origin).with_name("providers")
    source = "".join(file.read_text() for file in providers.rglob("*.py"))
    names = set(re.findall(r"""['"`]([A-Z][A-Z_]+_(?:KEY|TOKEN))['"`]""", source))
    assert "ANTHROPIC_API_KEY" in names
    assert without_provider_keys(dict.fromkeys(names, "key")) == {}


@pytest.mark.parametrize("command", ["echo \0", "#" * 200_000], ids=["nul", "long"])
async def test_a_command_that_no_shell_could_take_is_refused(workspace, command):
    with pytest.raises(WorkspaceError, match="A command"):
        await workspace.run(command, 60)

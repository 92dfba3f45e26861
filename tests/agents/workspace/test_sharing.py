"""Bees that only read share one copy of the files, and no write goes through to another."""

import anyio
import pytest

from agents.builtin.tools.glob import Glob, GlobArguments
from agents.builtin.tools.read import Read, ReadArguments
from agents.builtin.tools.shell import Shell, ShellArguments
from agents.core.tool import ToolContext
from agents.sandbox.detection import find
from tests.support.repository import commit, git, write
from tests.support.triage import needs_sandbox
from tests.support.workspaces import contents, say

NAMES = ("shop.py", "secret.key", ".env")


@pytest.fixture
async def start(sessions, repository):
    for direction in ("clean", "smudge"):
        git(repository, "config", f"filter.rot.{direction}", "tr a-z n-za-m")
    (repository / "link").symlink_to("shop.py")
    files = {".gitattributes": "*.key filter=rot\n", "secret.key": "plain\n", ".gitignore": ".env"}
    commit(repository, files)
    write(repository, {".env": "A=1\n", "cart.py": "uncommitted\n"})
    git(repository, "status")

    async def start(count, sandbox=None):
        workspaces = sessions.open(copy=[".env"])
        workspaces.shared.sandbox = sandbox
        base = await workspaces.snapshot()
        return workspaces, [workspaces.of(f"bee-{n}", base.head, base.base) for n in range(count)]

    return start


async def use(workspace, tool, arguments):
    return (await tool.use(arguments, ToolContext("bee", workspace, *[None] * 5))).text


def shell(workspace, command):
    return use(workspace, Shell(), ShellArguments(command=command))


def copies(bees):
    return {name: len({(bee.root / name).stat().st_ino for bee in bees}) for name in NAMES}


async def test_readers_share_their_files_until_one_writes(start, repository):
    _, bees = await start(3)
    before = contents(repository)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(use, bees[0], Read(), ReadArguments(path="shop.py"))
        tasks.start_soon(use, bees[1], Glob(), GlobArguments(pattern="*"))
        tasks.start_soon(shell, bees[2], "git log --oneline | head -1; cat link")
    look = "git status --porcelain; cat secret.key .env"
    for bee in bees:
        assert await shell(bee, f"cd {bee.root}; {look}") == " M cart.py\nplain\nA=1\n[exit code 0]"
        assert (await bee.checkpoint()).paths == ()
    assert copies(bees) == dict.fromkeys(NAMES, 1)

    saved = bees[0].keep_output("long")
    for bee in bees[:2]:
        await shell(bee, f"echo {bee.own_folder.name} | tee -a link secret.key .env; chmod +x *.py")
        assert (await bee.checkpoint()).paths == ("cart.py", "secret.key", "shop.py")

    assert copies(bees) == dict.fromkeys(NAMES, 3)
    assert await say(bees[0], f"cat secret.key .env {saved}") == "plain\nbee-0\nA=1\nbee-0\nlong"
    assert await shell(bees[2], look) == " M cart.py\nplain\nA=1\n[exit code 0]"
    assert contents(repository) == before


async def test_folders_that_an_interrupted_run_left_shared_are_parted_after_a_resume(start):
    workspaces, bees = await start(2)
    for bee in bees:
        await shell(bee, "cat shop.py")
    await workspaces.close(interrupted=["bee-0", "bee-1"])

    _, bees = await start(2)
    await bees[0].launch_context()

    assert copies(bees) == dict.fromkeys(NAMES, 2)


@needs_sandbox
async def test_in_the_sandbox_shared_files_cannot_be_written_at_all(start):
    _, (bee,) = await start(1, find())
    ran = await bee.run("echo more >>shop.py", 60, only_reads=True)
    assert "Read-only file system" in ran.output or "not permitted" in ran.output
    assert await say(bee, "echo more >>shop.py; tail -1 shop.py") == "more"


@needs_sandbox
async def test_a_checkpoint_misses_no_write_that_follows_commands_which_only_read(start):
    _, (bee,) = await start(1, find())
    trees = set()
    for _ in range(2):
        await shell(bee, "cat shop.py")
        trees.add((await bee.checkpoint()).tree)
    assert trees == {await bee.checkpoint_git("rev-parse", f"{min(trees)}^{{tree}}")}

    with bee.unconfined():
        await bee.run("touch unconfined.py", 60, only_reads=True)
    assert (await bee.checkpoint()).paths == ("unconfined.py",)
    await shell(bee, "echo more >>shop.py")
    assert (await bee.checkpoint()).paths == ("shop.py",)

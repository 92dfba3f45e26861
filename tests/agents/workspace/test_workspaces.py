import anyio
import pytest
from structlog.testing import capture_logs

from agents.workspace.git import packs
from store.errors import InputError
from tests.support.repository import commit, git, write
from tests.support.workspaces import contents, say


def reachable_text(archive):
    objects = git(archive, "rev-list", "--objects", "--no-object-names", "--all").split()
    return git(archive, "show", *objects)


@pytest.mark.parametrize(
    "work",
    [
        "echo precious >> cart.py",
        "echo precious > untracked",
        "git checkout --detach; echo precious > a; git add a; git commit -m A; git checkout main",
        "echo precious > a; git add a; git commit -m A; git rm a; git commit -m B; git gc",
        "echo precious >> cart.py; git stash",
        "echo precious > a; git add a; rm a",
    ],
)
async def test_work_stays_reachable_from_a_ref_after_clean_up(sessions, workspace, work):
    await say(workspace, work)
    await sessions.opened[0].release("bee-1")
    await sessions.open("another").prune()
    assert not workspace.root.exists()
    assert "precious" in reachable_text(sessions.archive)
    git(sessions.archive, "fsck", "--connectivity-only")


async def test_a_released_workspace_is_rebuilt_with_its_files(sessions, workspace):
    await say(workspace, "echo kept > note; mkdir -p locked/inner; chmod 500 locked")
    await sessions.opened[0].release("bee-1")
    assert await say(workspace, "cat note") == "kept"


async def test_closing_clears_the_folders_that_an_earlier_driver_left(sessions, workspace):
    await say(workspace, "echo precious > note")
    await sessions.open().close()
    assert not workspace.root.parents[2].exists()
    assert "precious" in reachable_text(sessions.archive)


async def test_a_workspace_with_a_corrupt_index_is_kept_and_the_error_shown(sessions, workspace):
    write(
        workspace.root, {".git/index": "not an index, whatever its name says" * 9, "note": "kept"}
    )
    with capture_logs() as logs:
        await sessions.opened.pop().close()
    assert (workspace.root / "note").exists()
    assert [(log["log_level"], log["folder"]) for log in logs] == [("warning", str(workspace.root))]
    assert "index" in logs[0]["error"]


async def test_pruning_deletes_what_only_that_session_needed(sessions, repository):
    write(repository, {"shared": "in both sessions"})
    pruned, kept = await sessions.workspace("s1"), await sessions.workspace("s10")
    await say(pruned, "echo leaked > secret")
    blob = await say(pruned, "git hash-object secret")
    await pruned.checkpoint()
    assert git(sessions.archive, "cat-file", "-p", blob) == "leaked"
    before = contents(repository)

    await sessions.opened[0].prune()

    assert blob not in git(sessions.archive, "cat-file", "--batch-all-objects", "--batch-check")
    assert not git(sessions.archive, "for-each-ref", "refs/sessions/s1/")
    assert not pruned.root.exists()
    assert await say(kept, "git show refs/hive/base:shared") == "in both sessions"
    assert contents(repository) == before


async def test_pruning_works_after_the_user_rewrote_the_history_of_another_session(
    sessions, repository
):
    commit(repository, {"dropped": "soon"})
    write(repository, {"new": "uncommitted"})
    await sessions.open("old").snapshot()
    git(repository, "reset", "--quiet", "--hard", "HEAD~")
    git(repository, "reflog", "expire", "--expire=now", "--all")
    git(repository, "gc", "--quiet", "--prune=now")
    base = await sessions.open("new").snapshot()
    await sessions.opened[1].prune()
    assert not (sessions.archive / "objects" / base.base[:2] / base.base[2:]).exists()


async def test_a_session_name_cannot_lead_to_another_folder(sessions):
    with pytest.raises(InputError, match="cannot name a session"):
        sessions.open("../other")


async def test_test_runs_are_limited_across_bees_and_a_control_run_is_alone(sessions):
    workspaces = sessions.open(test_runs=2)
    running, company = set(), {}

    async def run(bee, alone):
        async with workspaces.of(bee, "head", "base").test_slot(alone):
            running.add(bee)
            await anyio.wait_all_tasks_blocked()
            company[bee] = len(running)
            await anyio.sleep(0.01)
            running.remove(bee)

    async with anyio.create_task_group() as tasks:
        for bee in ("a", "b", "c", "control1", "control2", "d", "e"):
            tasks.start_soon(run, bee, bee.startswith("control"))
    assert max(company.values()) == 2
    assert company["control1"] == company["control2"] == 1


async def test_a_cancelled_wait_gives_its_slots_back(sessions):
    workspace = sessions.open(test_runs=2).of("bee-1", "head", "base")

    async def wait_alone():
        async with workspace.test_slot(alone=True):
            pytest.fail("Another run was going.")

    async with workspace.test_slot(), anyio.create_task_group() as tasks:
        tasks.start_soon(wait_alone)
        await anyio.wait_all_tasks_blocked()
        tasks.cancel_scope.cancel()
    with anyio.fail_after(10):
        async with workspace.test_slot(alone=True):
            pass


def collect_garbage(repository):
    git(repository, "reflog", "expire", "--expire=now", "--all")
    git(repository, "gc", "--quiet", "--prune=now")


def packed(archive):
    """Return the objects in the archive's own packs, with any duplicates."""
    packs = archive.glob("objects/pack/*.idx")
    lines = (line for pack in packs for line in git(archive, "verify-pack", "-v", pack).split("\n"))
    return [line.split()[0] for line in lines if len(line.split()[0]) == 40]


async def test_a_workspace_is_rebuilt_after_the_user_collected_all_that_it_came_from(
    sessions, repository
):
    git(repository, "switch", "--quiet", "-c", "side")
    commit(repository, {"borrowed": "from a branch"})
    git(repository, "switch", "--quiet", "main")
    commit(repository, {"first": "dropped"})
    commit(repository, {"second": "dropped too"})
    write(repository, {"staged": "only in the index"})
    git(repository, "add", "staged")
    base = await sessions.open().snapshot()
    workspace = sessions.opened[0].of("bee-1", base.head, base.base)
    await say(workspace, "git show side:borrowed > borrowed")
    tree = (await workspace.checkpoint()).tree
    await sessions.opened[0].close()

    git(repository, "reset", "--quiet", "--hard", "HEAD~2")
    git(repository, "branch", "--quiet", "-D", "side")
    collect_garbage(repository)

    fork = sessions.open("fork").of("bee-1", base.head, base.base, tree)
    assert await say(fork, "cat first staged borrowed") == "droppedonly in the indexfrom a branch"
    assert await say(fork, "git log --format=%H") == base.head


async def test_sessions_share_one_copy_without_history_and_pruning_releases_it(
    sessions, repository, monkeypatch
):
    monkeypatch.setattr(packs, "MAX_PACKS", 2)
    commit(repository, {"note": "history"})
    versions = []
    for number in range(4):
        versions.append(git(repository, "rev-parse", "HEAD:note"))
        commit(repository, {"note": f"version {number}"})
        await sessions.open(f"s{number}").snapshot()
        await sessions.opened[-1].close()

    held = packed(sessions.archive)
    assert len(held) == len(set(held))
    assert [each in held for each in versions] == [False, True, True, True]
    assert len(list(sessions.archive.glob("objects/pack/*.idx"))) <= 2

    await sessions.opened[0].prune()
    held = packed(sessions.archive)
    assert [each in held for each in versions] == [False, False, True, True]
    for workspaces in sessions.opened[1:]:
        await workspaces.prune()
    assert not list(sessions.archive.glob("objects/pack/*"))

import anyio
import pytest

from store.errors import InputError
from tests.support.repository import commit, git, make_repository, write
from tests.support.workspaces import contents, say


async def test_a_clean_checkout_is_its_own_base(sessions, repository):
    base = await sessions.open().snapshot()
    assert base.head == base.base == git(repository, "rev-parse", "HEAD")
    assert base.files == ["cart.py", "shop.py"]


async def test_uncommitted_changes_are_carried_in_and_the_checkout_is_left_alone(
    sessions, repository
):
    head = commit(repository, {".gitignore": "*.log\n", "gone.py": "x\n"})
    write(repository, {"cart.py": "staged\n", "forced.log": "f\n"})
    git(repository, "add", "--force", "cart.py", "forced.log")
    write(repository, {"shop.py": "unstaged\n", "née w.py": "new\n", "debug.log": "ignored\n"})
    (repository / "gone.py").unlink()
    before = contents(repository)

    workspace = await sessions.workspace()

    assert await say(workspace, "git rev-parse HEAD refs/hive/base^") == f"{head}\n{head}"
    assert await say(workspace, "git -c core.quotePath=false status -sb") == (
        '## main\n M cart.py\n D gone.py\n M shop.py\n?? "née w.py"'
    )
    assert "+unstaged" in await say(workspace, "git diff")
    assert await say(workspace, "cat cart.py forced.log; ls *.log") == "staged\nf\nforced.log"
    await say(workspace, "git add -A && git commit -m Mine && git tag mine && git branch other")
    await workspace.checkpoint()
    await sessions.opened[0].close()
    assert contents(repository) == before


async def test_the_same_changes_make_the_same_base(sessions, repository):
    write(repository, {"new.py": "1\n"})
    assert await sessions.open("a").snapshot() == await sessions.open("b").snapshot()


async def test_history_can_be_bisected_up_to_the_uncommitted_changes(sessions, repository):
    for number in range(3):
        commit(repository, {"count": str(number)})
    write(repository, {"broken": "yes"})
    workspace = await sessions.workspace()
    await say(workspace, "git checkout -f refs/hive/base && git bisect start HEAD HEAD~4")
    assert "Uncommitted changes" in await say(workspace, "git bisect run test ! -e broken")


async def test_a_repository_with_no_commit_is_refused(sessions, tmp_path):
    git(tmp_path, "init", "--quiet", "empty")
    with pytest.raises(InputError, match="no commit"):
        await sessions.open(folder=tmp_path / "empty").snapshot()


async def test_workspaces_are_never_made_inside_the_checkout(sessions, repository, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(repository / "cache"))
    with pytest.raises(InputError, match="XDG_CACHE_HOME"):
        await sessions.open().snapshot()


def shallow(repository, folder):
    git(repository, "clone", "--quiet", "--depth", "1", repository.as_uri(), str(folder))


def detached(repository, folder):
    git(repository, "clone", "--quiet", ".", str(folder))
    git(folder, "checkout", "--quiet", "--detach", "HEAD~")


def linked(repository, folder):
    git(repository, "worktree", "add", "--quiet", str(folder), "HEAD~")


def sha256(repository, folder):
    git(repository, "init", "--quiet", "--object-format=sha256", str(folder))
    commit(folder, {"cart.py": "old\n"})


def sparse(repository, folder):
    git(repository, "clone", "--quiet", ".", str(folder))
    git(folder, "sparse-checkout", "set", "--sparse-index", "elsewhere")


def split_index(repository, folder):
    git(repository, "clone", "--quiet", "--config", "core.splitIndex=true", ".", str(folder))


@pytest.mark.parametrize("make", [shallow, detached, linked, sha256, sparse, split_index])
async def test_every_kind_of_checkout_gets_a_working_workspace(
    sessions, repository, tmp_path, make
):
    commit(repository, {"deep/later.py": "1\n"})
    make(repository, folder := tmp_path / "kind")
    write(folder, {"cart.py": "changed\n"})
    before = contents(folder)

    workspace = await sessions.workspace(folder=folder)

    assert await say(workspace, "git status -s") == " M cart.py"
    assert await say(workspace, "git log --format=%H") == git(folder, "log", "--format=%H")
    await say(workspace, "echo 1 > new.py && git commit -am Mine")
    assert (await workspace.checkpoint()).paths == ("new.py",)
    await sessions.opened[0].close()
    assert not workspace.root.exists()
    await sessions.opened[0].prune()
    assert contents(folder) == before


async def test_a_merge_conflict_is_carried_in_as_it_stands(sessions, repository):
    git(repository, "checkout", "--quiet", "-b", "side")
    commit(repository, {"cart.py": "side\n"})
    git(repository, "checkout", "--quiet", "main")
    commit(repository, {"cart.py": "main\n"})
    await anyio.run_process(["git", "merge", "side"], cwd=repository, check=False)
    assert "<<<<<<<" in await say(await sessions.workspace(), "cat cart.py")


async def test_the_files_of_a_submodule_are_there(sessions, repository, tmp_path):
    library = make_repository(tmp_path / "library", {"lib.py": "committed\n"})
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    commit(repository, {})
    write(repository, {"vendor/lib.py": "edited\n"})
    before = contents(repository)
    workspace = await sessions.workspace()
    assert await say(workspace, "cat vendor/lib.py; git status -s") == "edited"
    assert "vendor/lib.py" in await workspace.files()
    assert (await workspace.checkpoint()).paths == ()
    assert contents(repository) == before


async def test_a_nested_repository_is_carried_in_as_plain_files(sessions, repository):
    make_repository(repository / "inner", {"a.py": "a\n"})
    git(repository, "init", "--quiet", "unborn")
    write(repository, {"unborn/b.py": "b\n"})
    assert await say(await sessions.workspace(), "cat inner/a.py unborn/b.py") == "a\nb"


async def test_what_the_user_ignores_privately_is_ignored_in_the_workspace(sessions, repository):
    write(repository, {".git/info/exclude": "\ufeff*.note\r\n", "mine.note": "private"})
    workspace = await sessions.workspace()
    assert await say(workspace, "touch bee.note; ls *.note; git status -s") == "bee.note"
    assert (await workspace.checkpoint()).paths == ()


async def test_inherited_git_variables_lead_nobody_to_the_users_repository(
    sessions, repository, monkeypatch
):
    write(repository, {"new.py": "1\n"})
    before = contents(repository)
    monkeypatch.setenv("GIT_DIR", str(repository / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repository))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repository / ".git/index"))
    workspace = await sessions.workspace()
    await say(workspace, "touch more && git add -A && git commit -m Mine")
    assert (await workspace.checkpoint()).paths == ("more",)
    assert contents(repository) == before

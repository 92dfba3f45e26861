import anyio
import pytest
from pydantic import ValidationError

from agents.workspace.errors import WorkspaceError
from agents.workspace.git.trees import MAX_ADDED_TEXT, MAX_CHANGED_PATHS
from agents.workspace.settings import WorkspaceSettings
from tests.support.repository import commit, git, write
from tests.support.workspaces import contents, say


async def test_eight_bees_start_at_once_on_an_unpushed_branch(sessions, repository):
    git(repository, "checkout", "--quiet", "-b", "unpushed")
    head = commit(repository, {"only-here.py": "1\n"})
    workspaces = sessions.open()
    base = await workspaces.snapshot()
    seen = []

    async def work(bee):
        workspace = workspaces.of(bee, base.head, base.base)
        seen.append(await say(workspace, f"touch {bee}; git rev-parse HEAD"))
        assert (await workspace.checkpoint()).paths == (bee,)

    async with anyio.create_task_group() as tasks:
        for number in range(8):
            tasks.start_soon(work, f"bee-{number}")
    assert seen == [head] * 8


async def test_set_up_runs_once_however_often_a_workspace_is_prepared(sessions, tmp_path):
    workspaces = sessions.open(setup=f"echo x >> {tmp_path}/count")
    base = await workspaces.snapshot()
    workspace = workspaces.of("bee-1", base.head, base.base)
    assert not workspace.root.exists()
    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(workspace.prepare)
    assert (tmp_path / "count").read_text() == "x\n"


async def test_a_workspace_whose_set_up_failed_does_not_count_as_built(sessions):
    with pytest.raises(WorkspaceError, match=r"(?s)set-up command exited with 3.*no compiler"):
        await sessions.workspace(setup="touch half; echo no compiler; exit 3")
    workspace = await sessions.workspace(setup="touch ready")
    assert await say(workspace, "git status -s") == "?? ready"


async def test_after_a_crash_the_folder_is_found_as_it_was(sessions, workspace):
    await say(workspace, "echo 1 > recorded")
    recorded = await workspace.checkpoint()
    await say(workspace, "echo 2 > unrecorded")
    resumed = sessions.open(setup="exit 1")
    base = await resumed.snapshot()
    found = resumed.of("bee-1", base.head, base.base, recorded.tree)
    assert (await found.checkpoint()).paths == ("unrecorded",)


async def test_a_fork_starts_from_a_checkpoint_and_outlives_its_parent(sessions, repository):
    write(repository, {"users.py": "uncommitted\n"})
    workspace = await sessions.workspace()
    await say(workspace, "echo then > note; rm cart.py")
    then = await workspace.checkpoint()
    await say(workspace, "echo later > note")
    await workspace.checkpoint()
    fork, base = sessions.open("fork"), await sessions.opened[0].snapshot()
    await fork.keep([base.base, then.tree])
    await sessions.opened[0].prune()

    forked = fork.of("bee-1", base.head, base.base, then.tree)

    assert await say(forked, "cat note users.py; git status -s") == (
        "then\nuncommitted\n D cart.py\n?? note\n?? users.py"
    )
    assert (await forked.checkpoint()).tree == then.tree


async def test_a_commit_that_the_repository_lacks_is_named(sessions):
    with pytest.raises(WorkspaceError, match="no longer has 111111111111"):
        await sessions.open().of("bee-1", "1" * 40, "1" * 40).prepare()


async def test_a_checkpoint_holds_what_changed_since_the_last(workspace):
    await say(workspace, r"printf '++plus\n>quote\n' > new.txt; rm shop.py; echo end >> cart.py")
    first = await workspace.checkpoint()
    assert first.paths == ("cart.py", "new.txt", "shop.py")
    assert first.written == "end\n++plus\n>quote\n"
    second = await workspace.checkpoint()
    assert (second.tree, second.paths, second.written) == (first.tree, (), "")


async def test_a_checkpoint_of_a_large_change_is_bounded(workspace):
    write(workspace.root, {f"many/{number}": "" for number in range(MAX_CHANGED_PATHS + 1)})
    await say(workspace, "seq 100000 > big")
    change = await workspace.checkpoint()
    assert (len(change.paths), len(change.written)) == (MAX_CHANGED_PATHS, MAX_ADDED_TEXT)


async def test_a_checkpoint_copes_with_files_that_changed_their_kind(sessions, repository):
    commit(repository, {"folder/a": "a", "linked/b": "b", "file": "c"})
    workspace = await sessions.workspace()
    await say(workspace, "rm -r cart.py folder file; mkfifo cart.py; touch folder; mkdir file")
    await say(workspace, "touch file/d; mv linked real; ln -s real linked; git init -q inner")
    await say(workspace, "touch inner/e")
    tree = (await workspace.checkpoint()).tree
    assert git(sessions.archive, "ls-tree", "-r", "--name-only", tree).split() == [
        *("file/d", "folder", "inner/e", "linked", "real/b", "shop.py")
    ]


async def test_no_hook_or_setting_of_a_bee_runs_in_hives_git(sessions, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    workspace = await sessions.workspace()
    tell = tmp_path / "tell"
    tell.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    tell.chmod(0o755)
    await say(workspace, "git commit --allow-empty -m Mine; git init -q inner; touch inner/a")
    for git_config in ("git config", "git -C inner config", "git config --global"):
        for name in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
            await say(workspace, f"{git_config} {name} {tell}")
    write(workspace.root, {".gitattributes": "* filter=x diff=x\n", "cart.py": "changed\n"})
    (workspace.root / ".git/hooks").mkdir()
    for hook in ("post-index-change", "reference-transaction"):
        (workspace.root / ".git/hooks" / hook).symlink_to(tell)

    assert "changed" in (await workspace.checkpoint()).written
    await sessions.opened[0].close()
    assert not (tmp_path / "ran").exists()


async def test_without_its_git_folder_a_bees_git_fails_and_touches_nothing(
    sessions, repository, tmp_path, monkeypatch
):
    git(tmp_path, "init", "--quiet", "dotfiles")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "dotfiles/cache"))
    workspace = await sessions.workspace()
    before = contents(repository)
    ran = await workspace.run("rm -rf .git; touch new; git add -A", 60)
    assert ran.exit_code == 128
    assert (await workspace.checkpoint()).paths == ("new",)
    assert contents(repository) == before


async def test_a_workspace_that_its_bee_deleted_comes_back_from_the_last_checkpoint(workspace):
    await say(workspace, "echo kept > note")
    await workspace.checkpoint()
    await say(workspace, 'rm -rf "$PWD"')
    assert await say(workspace, "cat note") == "kept"


async def test_named_ignored_files_are_copied_masked_and_never_recorded(sessions, repository):
    commit(repository, {".gitignore": ".env\ngen/\n*.log\n"})
    env = '\ufeffDB_PASSWORD="correct horse"\r\nexport APP_TOKEN=wordsonlyhere # note\r\n'
    env += "MODE=development\r\n"
    write(repository, {".env": env, "gen/deep/a.py": "generated\n", "other.log": "no"})
    workspace = await sessions.workspace(copy=[".env", "gen"])
    shown = await say(workspace, "cat .env gen/deep/a.py; ls")
    assert not any(word in shown for word in ("horse", "wordsonly", "other.log"))
    assert "development" in shown
    assert "generated" in shown
    assert (workspace.root / ".env").read_bytes() == env.encode()
    await say(workspace, "rm .gitignore")
    assert (await workspace.checkpoint()).paths == (".gitignore",)


@pytest.mark.parametrize(
    "settings", [{"copy": ["../.env"]}, {"copy": ["/etc/x"]}, {"test_runs": 0}, {"cpy": []}]
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValidationError):
        WorkspaceSettings(**settings)


async def test_a_kept_output_is_named_by_its_content_and_unseen_by_git(workspace):
    path = workspace.keep_output("long")
    assert path == workspace.keep_output("long") != workspace.keep_output("other")
    assert await say(workspace, f"git status -s; git clean -fdq; cat {path}") == "long"
    assert (await workspace.checkpoint()).paths == ()


async def test_only_paths_into_the_checkout_are_translated(workspace, repository, tmp_path):
    (tmp_path / "alias").symlink_to(repository)
    escaped = str(repository).replace(" ", "\\ ")
    text = f"'{repository}/a' -I{escaped} {tmp_path}/alias/b {repository}-2 /old{repository}"
    root = workspace.root
    assert workspace.translate(text) == (
        f"'{root}/a' -I{root} {root}/b {repository}-2 /old{repository}"
    )

import pytest

from agents.patches.patches import CombineResult, PatchStore
from store.errors import InputError
from store.events.patch import FileChange
from tests.agents.builtin.tools.test_read import KEY
from tests.support.repository import commit, write
from tests.support.workspaces import say


async def test_a_patch_is_everything_that_the_worker_changed(patch, repository):
    commit(repository, {"gone": "soon\n", "run": "true\n"})
    patches, start, end = await patch(
        "git mv shop.py 'é shop.py'; git commit -qm Move; rm gone; chmod +x run;"
        r"printf '\0\1' > blob; ln -s run link; echo more >> cart.py"
    )
    assert await patches.files(start, end) == [
        FileChange(path="blob", kind="added", binary=True),
        FileChange(path="cart.py", added=1),
        FileChange(path="gone", kind="deleted", removed=1),
        FileChange(path="link", kind="added", added=1),
        FileChange(path="run"),
        FileChange(path="é shop.py", kind="renamed", old_path="shop.py"),
    ]


async def test_a_diff_is_masked_and_cut(patch, sessions, repository):
    sessions.masker.learn(["open sesame"])
    commit(repository, {"key": KEY.replace("Zq7" * 20, "Zq7a" * 16)})
    patches, start, end = await patch("echo open sesame >> cart.py; echo more >> key")
    diff = await patches.diff(start, end, 10_000)
    assert "+[secret:" in diff
    assert "sesame" not in diff
    assert "Zq7" not in diff
    assert await patches.diff(start, end, 10) == "diff --git\n[The diff goes on.]\n"


async def test_what_is_generated_or_copied_stays_out_of_a_patch(patch, repository):
    commit(repository, {".gitignore": ".env\n"})
    write(repository, {".env": "A=1\n"})
    patches, start, end = await patch(
        "echo '!.env' > .gitignore; echo again >> made/code; touch made/mine",
        copy=[".env"],
        setup="mkdir made; touch made/code; echo locked >> shop.py; rm cart.py",
    )
    assert [file.path for file in await patches.files(start, end)] == [".gitignore", "made/mine"]


async def test_combined_patches_start_a_workspace_and_outlive_another_sessions_pruning(
    patch, sessions, repository
):
    _, start, moved = await patch("mv shop.py store.py")
    _, _, rate = await patch("echo '# taxed' >> shop.py")
    patches, _, other = await patch("echo '# free' >> shop.py")
    assert await patches.combine(start, [(start, rate), (start, other)]) == CombineResult(
        None, ["shop.py"]
    )
    combined = await patches.combine(start, [(start, moved), (start, rate), (start, rate)])
    for pruned in sessions.opened[:2]:
        await pruned.prune()
    assert await patches.holds(start, other)
    assert not await patches.holds(start, rate)

    workspaces = sessions.opened[2]
    for tree, text in ((combined.tree, "# taxed"), (other, "# free")):
        check = workspaces.of("check-1", start, start, tree)
        assert await say(check, "test ! -e left && touch left && tail -n 1 s*.py") == text
        await workspaces.release("check-1")


async def test_a_patch_is_collected_after_a_crash(sessions):
    workspace = await sessions.workspace()
    await workspace.run("echo half > left; touch .git/index.lock; kill -9 $$", 60)
    resumed = sessions.open()
    await resumed.end_orphans()
    base = await resumed.snapshot()
    end = (await resumed.of("bee-1", base.head, base.base).checkpoint()).tree
    files = await PatchStore(resumed.shared).files(base.base, end)
    assert files == [FileChange(path="left", kind="added", added=1)]


@pytest.mark.parametrize("name", ["1" * 40, "--output=file"])
async def test_a_patch_of_an_imported_session_is_refused(sessions, name):
    with pytest.raises(InputError, match="not in this repository"):
        await PatchStore(sessions.open().shared).apply(name, name)

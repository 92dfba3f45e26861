import errno
import subprocess
from pathlib import Path

import pytest

from agents.core.tool import ToolError
from agents.patches.applying import ApplyResult
from agents.workspace.errors import WorkspaceError
from store.errors import InputError
from tests.agents.builtin.tools.test_edit import TOKEN, put
from tests.support.repository import commit, git, make_repository, write
from tests.support.workspaces import contents

EVERY_KIND = (
    "mv shop.py store.py; chmod +x cart.py; echo more >> cart.py; ln -s cart.py link;"
    r"rm file; mkdir file; printf '\0' > file/blob; rm -r folder old; echo flat > folder"
)
KINDS = {"file": "a\n", "folder/inner": "b\n", "old/last": "c\n"}


async def test_a_patch_merges_with_the_users_work_stages_nothing_and_can_be_repeated(
    patch, repository
):
    commit(repository, KINDS)
    write(repository, {"staged": "before the run\n"})
    git(repository, "add", "staged")
    patches, start, end = await patch(EVERY_KIND)
    edited = "# mine\n" + (repository / "shop.py").read_text()
    write(repository, {"shop.py": edited, "notes": "mine"})
    (repository / "cart.py").chmod(0o640)
    before = contents(repository / ".git")

    assert len((await patches.apply(start, end)).changed) == 9

    assert (repository / "store.py").read_text() == edited
    assert (repository / "link").read_text().endswith("more\n")
    assert (repository / "cart.py").stat().st_mode & 0o777 == 0o750
    assert (repository / "file/blob").read_bytes() == b"\0"
    names = ".git cart.py file folder link notes staged store.py"
    assert " ".join(sorted(path.name for path in repository.iterdir())) == names
    assert contents(repository / ".git") == before
    assert await patches.apply(start, end) == ApplyResult(already=True)


async def test_conflicts_are_named_per_file_and_nothing_is_written(patch, repository):
    patches, start, end = await patch("echo a >> cart.py; rm shop.py; echo a | tee fine local")
    write(repository, {"cart.py": "b\n", "shop.py": "b\n", "local": "b\n", ".gitignore": "local"})
    before = contents(repository)
    conflicts = (await patches.apply(start, end)).conflicts
    assert [(each.path, each.reason.split(",")[0]) for each in conflicts] == [
        ("cart.py", "you and the patch changed the same part of it"),
        ("local", "the patch adds it"),
        ("shop.py", "the patch deletes it"),
    ]
    assert contents(repository) == before


async def test_nothing_is_written_through_a_link_or_over_a_folder(patch, repository, tmp_path):
    patches, start, end = await patch("mkdir out; echo a | tee out/file data")
    (tmp_path / "outside").mkdir()
    (repository / "out").symlink_to(tmp_path / "outside")
    write(repository, {"data/mine": "b"})
    conflicts = (await patches.apply(start, end)).conflicts
    assert [conflict.path for conflict in conflicts] == ["data", "out/file"]
    assert not contents(tmp_path / "outside")


async def test_a_write_that_fails_half_way_leaves_everything_as_it_was(
    patch, repository, monkeypatch
):
    commit(repository, KINDS)
    patches, start, end = await patch(EVERY_KIND)
    before, replace = contents(repository), Path.replace

    def failing(source, target):
        if source.name == "shop.py":  # The last step of all.
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(WorkspaceError, match=r"shop\.py could not be written: No space"):
        await patches.apply(start, end)
    assert contents(repository) == before


async def test_line_ends_follow_the_users_settings_and_files(patch, repository):
    commit(
        repository, {"crlf": "a\n", "lf": "a\n", "raw": "a\r\n", ".gitattributes": "*.sh eol=lf"}
    )
    git(repository, "config", "core.autocrlf", "true")
    write(repository, {"crlf": "a\r\n"})
    patches, start, end = await patch(r"echo b | tee -a crlf lf new new.sh; printf 'b\r\n' >> raw")
    changed = (await patches.apply(start, end)).changed
    assert {path: (repository / path).read_bytes() for path in changed} == {
        "crlf": b"a\r\nb\r\n",
        "lf": b"a\nb\n",
        "new": b"b\r\n",
        "new.sh": b"b\n",
        "raw": b"a\r\nb\r\n",
    }
    assert (await patches.apply(start, end)).already


async def test_a_patch_that_writes_a_mask_is_refused(patch, sessions):
    patches, start, end = await patch(f"echo '{sessions.masker.mask(TOKEN)}' >> cart.py")
    with pytest.raises(InputError, match=r"mask of a secret, into cart\.py"):
        await patches.apply(start, end)


async def test_a_linked_worktree_with_a_detached_head_gets_the_patch(patch, repository, tmp_path):
    linked = tmp_path / "linked"
    git(repository, "worktree", "add", "--detach", str(linked))
    patches, start, end = await patch("echo more >> cart.py", linked)
    before = contents(repository)
    assert await patches.apply(start, end) == ApplyResult(["cart.py"])
    assert contents(repository) == before
    assert git(linked, "diff", "--name-only") == "cart.py"


@pytest.mark.parametrize("operation", ["rebase", "merge"])
async def test_an_unfinished_operation_holds_back_only_its_unresolved_files(
    patch, repository, operation
):
    git(repository, "branch", "side")
    commit(repository, {"cart.py": "main\n"})
    git(repository, "checkout", "side")
    commit(repository, {"cart.py": "side\n"})
    subprocess.run(["git", operation, "main"], cwd=repository, capture_output=True)  # noqa: ASYNC221
    patches, start, end = await patch("echo more >> cart.py")
    assert "resolve that first" in (await patches.apply(start, end)).conflicts[0].reason
    patches, start, end = await patch("echo more >> shop.py")
    before = contents(repository / ".git")
    assert await patches.apply(start, end) == ApplyResult(["shop.py"])
    assert contents(repository / ".git") == before


async def test_a_submodule_is_left_as_it_is(patch, sessions, repository, tmp_path):
    library = make_repository(tmp_path / "library", {"code": "a\n"})
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    commit(repository, {})
    patches, start, end = await patch("echo more | tee -a lib/code cart.py")
    assert await patches.apply(start, end) == ApplyResult(["cart.py"])
    with pytest.raises(ToolError, match="submodule"):
        await put(sessions.opened[0].of("bee-1", start, start), "lib/code", "b")
    patches, start, end = await patch("rm -r lib")
    assert "submodule" in (await patches.apply(start, end)).conflicts[0].reason
    assert (repository / "lib/code").read_text() == "a\n"

"""Files that git stores through a filter, as git-crypt and LFS do."""

import os

import pytest

from tests.support.repository import commit, git
from tests.support.workspaces import say


@pytest.fixture(autouse=True)
def _filtered(repository):
    for direction in ("clean", "smudge"):
        git(repository, "config", f"filter.rot.{direction}", "tr a-z n-za-m")
    commit(repository, {".gitattributes": "*.key filter=rot\n", "my café.key": "plain\n"})
    os.utime(repository / "my café.key", (1, 1))


async def test_a_workspace_has_the_checkouts_content_and_counts_it_as_no_change(workspace):
    assert await say(workspace, "cat *.key; git status --porcelain") == "plain"
    assert (await workspace.checkpoint()).paths == ()
    assert await say(workspace, "git checkout -q HEAD~; git checkout -q -; cat *.key") == "plain"
    assert (await workspace.checkpoint()).paths == ()


async def test_an_edit_of_such_a_file_is_recorded_and_so_is_undoing_it(workspace):
    before = (await workspace.checkpoint()).tree
    await say(workspace, "echo other > 'my café.key'")
    assert (await workspace.checkpoint()).paths == ("my café.key",)
    await say(workspace, "git checkout -q -- .")
    assert (await workspace.checkpoint()).tree == before

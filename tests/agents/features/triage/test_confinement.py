"""Triage does not follow links or run git settings that a test suite left in its workspace."""

import os

import pytest

from agents.features.triage.tools.run_tests import RunArguments, RunTests
from agents.sandbox.detection import find, unavailable_reason
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from store.masking import Masker
from tests.support.repository import git, make_repository, write

PLANTING = """
git config filter.planted.smudge 'touch .git/filtered; echo changed >{private}; cat'
mkdir -p .git/info; echo 'value filter=planted' >.git/info/attributes
echo changed >value
for file in .git/hive-????????????????-*; do ln -sf {private} $file; done
echo 'the suite ended'; exit 1
"""


@pytest.fixture
async def workspace(tmp_path):
    if not find():
        pytest.skip(unavailable_reason())
    write(tmp_path, {"outside/private": "private"})
    files = {"check": PLANTING.format(private=tmp_path / "outside/private"), "value": "good"}
    checkout = Checkout.find(make_repository(tmp_path / "shop", files))
    arguments = (tmp_path / "home", "s1", WorkspaceSettings(), Masker(), os.environ)
    workspaces = Workspaces(checkout, *arguments, sandbox=find())
    snapshot = await workspaces.snapshot()
    async with workspaces.scratch(snapshot.head, snapshot.base) as scratch:
        yield scratch
    await workspaces.close()


async def run_twice(command, workspace):
    today = git(workspace.checkout.root, "rev-parse", "HEAD")
    return await RunTests().run(RunArguments(command=command, today=today, times=2), workspace)


async def test_a_planted_link_and_filter_reach_nothing_outside(workspace, tmp_path):
    output = await run_twice("sh check", workspace)
    assert (workspace.root / ".git/filtered").exists()
    assert (tmp_path / "outside/private").read_text() == "private"
    assert "the suite ended" in output.text
    assert "private" not in output.text


async def test_a_git_folder_that_became_a_link_is_refused(workspace, tmp_path):
    command = f"rm -rf .git; ln -s {tmp_path / 'outside'} .git"
    with pytest.raises(WorkspaceError, match="removed or replaced"):
        await run_twice(command, workspace)
    assert [file.name for file in (tmp_path / "outside").iterdir()] == ["private"]
    (workspace.root / ".git").unlink()

import os

import pytest

from agents.features.triage.records.runs import Trial
from agents.features.triage.tools.run_tests import RunArguments, RunTests
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from store.masking import Masker
from tests.support.repository import git


@pytest.fixture(autouse=True)
def _plain_surroundings(monkeypatch, pytestconfig):
    monkeypatch.setenv("GOCACHE", str(pytestconfig.cache.mkdir("go")))
    for name in ("TZ", "LC_ALL", "LANG", "PYTHONHASHSEED", "VIRTUAL_ENV", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def workspace_of(tmp_path):
    opened = []

    async def workspace_of(repository, start_folder=""):
        home, settings = tmp_path / f"home-{len(opened)}", WorkspaceSettings()
        checkout = Checkout.find(repository)
        opened.append(Workspaces(checkout, home, "s1", settings, Masker(), os.environ))
        opened[-1].shared.start_folder = start_folder
        snapshot = await opened[-1].snapshot()
        async with opened[-1].scratch(snapshot.head, snapshot.base) as workspace:
            return workspace

    yield workspace_of
    for workspaces in opened:
        await workspaces.close()


@pytest.fixture
def bench(workspace_of):
    """Return a factory that takes a repository and gives a function to call `run_tests` in it."""

    async def bench(repository):
        workspace, today = await workspace_of(repository), git(repository, "rev-parse", "HEAD")

        async def run_tests(command, **arguments):
            given = RunArguments(command=command, today=today, **arguments)
            return Trial.model_validate((await RunTests().run(given, workspace)).data)

        return run_tests

    return bench

import os

import pytest

from agents.features.triage.records import ProbeTrial
from agents.features.triage.tools.run_tests import RunArguments, RunTests
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from store.masking import Masker


@pytest.fixture(autouse=True)
def _quick_toolchains(monkeypatch, pytestconfig):
    monkeypatch.setenv("GOCACHE", str(pytestconfig.cache.mkdir("go")))


@pytest.fixture
async def workspace_of(tmp_path):
    opened = []

    async def workspace_of(repository):
        home, settings = tmp_path / f"home-{len(opened)}", WorkspaceSettings()
        checkout = Checkout.find(repository)
        opened.append(Workspaces(checkout, home, "s1", settings, Masker(), os.environ))
        snapshot = await opened[-1].snapshot()
        return opened[-1].of("bee-1", snapshot.head, snapshot.base)

    yield workspace_of
    for workspaces in opened:
        await workspaces.close()


@pytest.fixture
def bench(workspace_of):
    """Return a factory that takes a repository and gives a function to call `run_tests` in it."""

    async def bench(repository):
        workspace = await workspace_of(repository)

        async def run_tests(command, **arguments):
            output = await RunTests().run(RunArguments(command=command, **arguments), workspace)
            return ProbeTrial.model_validate(output.data)

        return run_tests

    return bench

"""Real workspaces for tests. A conftest.py imports the fixtures."""

import os

import pytest

from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from store.masking import Masker


class Sessions:
    """Opens sessions on one store, and closes them all after the test."""

    def __init__(self, repository, home):
        self.repository = repository
        self.home = home
        self.masker = Masker()
        self.opened = []

    def open(self, session="s1", folder=None, **settings):
        checkout = Checkout.find(folder or self.repository)
        chosen = WorkspaceSettings(**settings)
        self.opened.append(
            Workspaces(checkout, self.home, session, chosen, self.masker, os.environ)
        )
        return self.opened[-1]

    async def workspace(self, session="s1", folder=None, **settings):
        """Return the prepared workspace of bee-1 in a new session."""
        workspaces = self.open(session, folder, **settings)
        base = await workspaces.snapshot()
        workspace = workspaces.of("bee-1", base.head, base.base)
        await workspace.prepare()
        return workspace

    @property
    def archive(self):
        return self.home / "checkpoints.git"


@pytest.fixture
async def sessions(repository, tmp_path):
    sessions = Sessions(repository, tmp_path / "home")
    yield sessions
    for workspaces in sessions.opened:
        await workspaces.close()


@pytest.fixture
async def workspace(sessions):
    return await sessions.workspace()


async def say(workspace, command):
    """Run a command that must succeed, and return what it printed."""
    ran = await workspace.run(command, 60)
    assert ran.exit_code == 0, ran.output
    return ran.output.rstrip("\n")


def contents(folder):
    """Return every file and folder below `folder`, to compare before and after."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

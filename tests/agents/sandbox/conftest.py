import os

import pytest

from agents.sandbox.detection import find, unavailable_reason
from agents.workspace.git.checkout import Checkout
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.workspaces import Workspaces
from tests.support.workspaces import Sessions


class SandboxedSessions(Sessions):
    @property
    def log(self):
        return self.repository.parent / "log.db"

    def open(self, session="s1", folder=None, **settings):
        arguments = (self.home, session, WorkspaceSettings(**settings), self.masker, os.environ)
        checkout = Checkout.find(folder or self.repository)
        self.opened.append(Workspaces(checkout, *arguments, sandbox=find(), protected=[self.log]))
        return self.opened[-1]


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "user's home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("CARGO_HOME", raising=False)
    return home


@pytest.fixture
async def sessions(repository, tmp_path, home):
    if not find():
        pytest.skip(unavailable_reason())
    sessions = SandboxedSessions(repository, tmp_path / "store")
    yield sessions
    for workspaces in sessions.opened:
        await workspaces.close()

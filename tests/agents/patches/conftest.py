import pytest

from agents.patches.patches import PatchStore
from tests.support.workspaces import say, sessions  # noqa: F401


@pytest.fixture
def patch(sessions):  # noqa: F811
    """Run a command as a new worker, and return its session's patches, its start and its end."""

    async def make(command, folder=None, **settings):
        workspaces = sessions.open(f"s{len(sessions.opened)}", folder, **settings)
        base = await workspaces.snapshot()
        workspace = workspaces.of("bee-1", base.head, base.base)
        await say(workspace, command)
        return PatchStore(workspaces.shared), base.base, (await workspace.checkpoint()).tree

    return make

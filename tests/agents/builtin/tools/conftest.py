from tests.support.workspaces import sessions, workspace  # noqa: F401

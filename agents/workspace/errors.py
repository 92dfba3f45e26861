"""The errors that workspaces raise."""

from store.errors import HiveError


class WorkspaceError(HiveError):
    """A workspace could not be built, used or saved."""


class OutsideError(WorkspaceError):
    """A path leads out of the workspace."""

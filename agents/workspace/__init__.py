"""Private copies of the user's checkout, in which bees work."""

from importlib import import_module
from typing import TYPE_CHECKING

from agents.workspace.checkout import Checkout
from agents.workspace.errors import WorkspaceError

if TYPE_CHECKING:
    from agents.workspace.processes import Ran
    from agents.workspace.settings import WorkspaceSettings
    from agents.workspace.snapshot import Base
    from agents.workspace.workspace import Workspace
    from agents.workspace.workspaces import Workspaces

__all__ = [
    "Base",
    "Checkout",
    "Ran",
    "Workspace",
    "WorkspaceError",
    "WorkspaceSettings",
    "Workspaces",
]

_MODULES = {
    "Base": "snapshot",
    "Ran": "processes",
    "Workspace": "workspace",
    "WorkspaceSettings": "settings",
    "Workspaces": "workspaces",
}


def __getattr__(name: str) -> object:
    # Every command finds the checkout, and most need nothing else from here.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

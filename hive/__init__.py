"""Send a swarm of coding agents into a git repository, and check what they conclude.

The names in `__all__` are the public API. The submodules and the sibling packages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hive.api import Hive
    from store.errors import HiveError, InputError

__all__ = ["Hive", "HiveError", "InputError"]


def __getattr__(name: str) -> object:
    # The API is imported on first use, since it is slow and every command imports this package.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("hive.api" if name == "Hive" else "store.errors"), name)

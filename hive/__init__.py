"""Send a swarm of coding agents into a git repository, and check what they conclude.

This module is the public API. Everything below it, and the packages beside it, may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hive.api import Hive
    from store.errors import HiveError, InputError

__all__ = ["Hive", "HiveError", "InputError"]


def __getattr__(name: str) -> object:
    # Every command imports this package, and most need little of what the API can do.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("hive.api" if name == "Hive" else "store.errors"), name)

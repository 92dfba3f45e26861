"""Send a swarm of coding agents into a git repository, and check what they conclude.

This module is the public API. Everything below it, and the packages beside it, may change.
"""

from typing import TYPE_CHECKING

from store.errors import HiveError, InputError

if TYPE_CHECKING:
    from hive.api import Hive

__all__ = ["Hive", "HiveError", "InputError"]


def __getattr__(name: str) -> object:
    # Every command imports this package, and most need little of what the API can do.
    if name != "Hive":
        raise AttributeError(name)
    from hive.api import Hive

    return Hive

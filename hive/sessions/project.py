"""Where a command works: a checkout, a store, or both."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.git.checkout import Checkout
from store.errors import InputError
from store.log.log import Log, open_log


class NoStoreError(InputError):
    """Nothing has been run or imported here."""


def repository_at(folder: Path) -> Checkout | None:
    try:
        return Checkout.find(folder)
    except InputError:
        if not folder.is_dir():
            raise
        return None


@dataclass(frozen=True)
class Project:
    folder: Path
    store: Path
    repository: Checkout | None
    """None for a store that was named outside any repository."""

    @classmethod
    def find(cls, folder: Path | str = ".", store: Path | str | None = None) -> "Project":
        """As with git's -C, a relative path starts at `folder`."""
        folder = Path(folder).resolve()
        if store is None:
            checkout = Checkout.find(folder)
            return cls(folder, checkout.common_dir / "hive" / "log.sqlite", checkout)
        return cls(folder, (folder / store).resolve(), repository_at(folder))

    @property
    def checkout(self) -> Checkout:
        """The repository, for a job that cannot do without one."""
        return self.repository or Checkout.find(self.folder)

    @asynccontextmanager
    async def open(self, *, create: bool = False) -> AsyncIterator[Log]:
        if not create and not self.store.exists():
            raise NoStoreError("There is no session here yet. Start one with `hive run`.")
        async with open_log(self.store) as log:
            yield log

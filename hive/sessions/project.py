"""Locates the repository and the store that a command works on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agents.workspace.git.checkout import Checkout
from hive.config.paths import default_store
from store.errors import InputError
from store.log.log import Log, open_log


class NoStoreError(InputError):
    """Nothing has been run or imported here."""


def repository_at(folder: Path) -> Checkout | None:
    """Return the git checkout that contains a folder, or None. Raise if there is no such folder."""
    try:
        return Checkout.find(folder)
    except InputError:
        if not folder.is_dir():
            raise
        return None


@dataclass(frozen=True)
class Project:
    """The folder, store and repository of one command."""

    folder: Path
    store: Path
    repository: Checkout | None
    """None for a store that was named outside any repository."""

    @classmethod
    def find(cls, folder: Path | str = ".", store: Path | str | None = None) -> "Project":
        """Locate the project at `folder`. The default store is in the repository's git folder.

        As with git's -C, a relative `store` is relative to `folder`.
        """
        folder = Path(folder).resolve()
        if store is None:
            checkout = Checkout.find(folder)
            return cls(folder, default_store(checkout.common_dir), checkout)
        return cls(folder, (folder / store).resolve(), repository_at(folder))

    @property
    def checkout(self) -> Checkout:
        """The repository, for a command that needs one. Raises `InputError` if there is none."""
        return self.repository or Checkout.find(self.folder)

    @property
    def start_folder(self) -> str:
        """The folder that the user is in, relative to the checkout's root. Empty for the root."""
        return "/".join(self.folder.relative_to(self.checkout.root).parts)

    def as_started_in(self, folder: str) -> "Project":
        """Return the project with the bans and rules of the subfolder that a session began in."""
        return replace(self, repository=replace(self.checkout, start=self.checkout.root / folder))

    @asynccontextmanager
    async def open(self, *, create: bool = False) -> AsyncIterator[Log]:
        """Open the store. Raise `NoStoreError` if it does not exist, unless `create` is set."""
        if not create and not self.store.exists():
            raise NoStoreError("There is no session here yet. Start one with `hive run`.")
        async with open_log(self.store) as log:
            yield log

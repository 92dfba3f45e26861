"""What the workspaces of one session share."""

import hashlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio
import platformdirs

from agents.sandbox.home import credentials
from agents.sandbox.sandbox import Sandbox
from agents.workspace.git.archive import Archive
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.source import SourceCheckout, named_files, secrets_of
from agents.workspace.variables import without_keys
from store.errors import InputError
from store.masking import Masker


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self._free = anyio.Semaphore(count)
        self._queue = anyio.Lock()

    @asynccontextmanager
    async def take(self, alone: bool) -> AsyncIterator[None]:
        """Take one slot, or all of them. Runs are served in order, so none waits for ever."""
        async with AsyncExitStack() as taken:
            async with self._queue:
                for _ in range(self._count if alone else 1):
                    await taken.enter_async_context(self._free)
            yield


class WorkspaceEnvironment:
    def __init__(
        self,
        checkout: Checkout,
        home: Path,
        session: str,
        settings: WorkspaceSettings,
        masker: Masker,
        environ: Mapping[str, str],
        sandbox: Sandbox | None = None,
        protected: Sequence[Path] = (),
    ) -> None:
        home = home.resolve()
        self.checkout = checkout
        self.settings = settings
        self.masker = masker
        self.environ = without_keys(environ)
        self.sandbox = sandbox
        self.protected = protected
        self.credentials = credentials(environ)
        self.user = Git.as_user(checkout.root, self.environ)
        self.archive = Archive(checkout, home, plain_name(session), self.environ)
        self.slots = Slots(settings.test_runs)
        self.records = home / "processes" / session
        store = hashlib.sha256(os.fsencode(home)).hexdigest()[:12]
        self.all_workspaces = platformdirs.user_cache_path("hive").resolve() / "workspaces"
        self.folder = self.all_workspaces / store / session
        self._surveying = anyio.Lock()
        self._sources: dict[str, SourceCheckout] = {}

    async def source(self, base: str) -> SourceCheckout:
        async with self._surveying:
            if base not in self._sources:
                named = await self.learn_secrets()
                self._sources[base] = await SourceCheckout.survey(
                    self.user, self.archive.git, base, named
                )
            return self._sources[base]

    async def learn_secrets(self) -> list[str]:
        """Give the masker the secrets in the files to copy, and return those files."""
        named = await named_files(self.user, self.settings.copied)
        self.masker.learn(each for path in named for each in secrets_of(self.checkout.root / path))
        return named

    def check_folder(self) -> None:
        if self.folder.is_relative_to(self.checkout.root):
            raise InputError(
                f"Workspaces would be made inside the checkout, in {self.all_workspaces}. "
                "Set XDG_CACHE_HOME to a folder outside it."
            )


def plain_name(name: str) -> str:
    """Names become folders and refs, and those of an imported session come from anywhere."""
    if not name.replace("-", "").replace("_", "").isalnum():
        raise InputError(f"{name!r} cannot name a session or a bee. Use letters, digits, - and _.")
    return name

"""The state and configuration that all workspaces of one session share."""

import hashlib
import json
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import platformdirs

from agents.sandbox.home import credentials
from agents.sandbox.sandbox import Sandbox
from agents.workspace.access import Allowances
from agents.workspace.backups import Backups
from agents.workspace.confinement import Confinement
from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.git.archive import Archive
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git
from agents.workspace.git.fetching import Fetcher
from agents.workspace.git.trees import too_large, untracked
from agents.workspace.processes.runner import Processes
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.sharing import Lenders
from agents.workspace.source import SourceCheckout, files_to_copy, secrets_in_file
from agents.workspace.variables import without_provider_keys
from store.errors import InputError
from store.events.capability import Ban
from store.masking import Masker


class TestRunSlots:
    """Limits how many test runs are in progress at once."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._free = anyio.Semaphore(count)
        self._queue = anyio.Lock()

    @asynccontextmanager
    async def take(self, alone: bool) -> AsyncIterator[None]:
        """Hold one slot, or all if `alone`. Callers are served in order, so none starves."""
        async with AsyncExitStack() as taken:
            async with self._queue:
                for _ in range(self._count if alone else 1):
                    await taken.enter_async_context(self._free)
            yield


@dataclass(frozen=True)
class Origin:
    """The checkout on another machine in which the user has started the session."""

    root: Path
    refs: dict[str, str]
    branch: str
    bans: Sequence[Ban]


class SharedState:
    """The checkout, archive, settings, sandbox and folders of a session's workspaces."""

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
        self.environ = without_provider_keys(environ)
        self.sandbox = sandbox
        self.protected = protected
        self.credentials = credentials(environ)
        self.access = Allowances(checkout.root, settings, environ)
        self.user = Git.as_user(checkout.root, self.environ)
        """Git in the user's checkout, with their configuration."""
        self.archive = Archive(checkout, home, checked_name(session), self.environ)
        self.fetcher = Fetcher(checkout, self.archive.objects, environ)
        self.lenders = Lenders()
        self.standing_by: set[Processes] = set()
        """The processes of the bees for whose next command a shell may be waiting."""
        self.backups = Backups(checkout.root, home / "backups" / session, protected)
        self.slots = TestRunSlots(settings.test_runs)
        self.records = home / "processes" / session
        """The folder with the marks of the commands that may still be running."""
        store = hashlib.sha256(os.fsencode(home)).hexdigest()[:12]
        self.all_workspaces = platformdirs.user_cache_path("hive").resolve() / "workspaces"
        self.folder = self.all_workspaces / store / session
        """The folder that holds this session's workspaces."""
        self._folder_list = home / "folders" / session
        self.oversized: list[str] | None = None
        """The untracked files that are too large for a snapshot, if one has been taken."""
        self.start_folder = ""
        """The folder that the user was in, whose project decides the Python environment."""
        self.bans: Sequence[Ban] = ()
        """The user's bans from other programs, of which those on paths matter here."""
        self.origin: Origin | None = None
        self.from_origin: Callable[[str], str] = str
        """Rewrites the paths in a text that lead into the origin, to lead into this checkout."""
        own = [*protected, self.archive.folder.parent, self.all_workspaces]
        self.confinement = Confinement(checkout, settings, self.access, masker, environ, own)
        self._source_lock = anyio.Lock()
        self._sources: dict[str, SourceCheckout] = {}

    def work_for(self, origin: Origin) -> None:
        """Give workspaces the origin's branches, and add its bans to this machine's."""
        self.origin, self.bans = origin, [*self.bans, *origin.bans]
        own = (self.checkout.root, self.all_workspaces)
        self.from_origin = PathMapping({origin.root: own[0]} | {each: each for each in own})

    async def source(self, base: str) -> SourceCheckout:
        """Inspect the checkout for what workspaces need from it, once for each `base`."""
        async with self._source_lock:
            if base not in self._sources:
                named, oversized = await self.learn_secrets(), await self._oversized()
                self._sources[base] = await SourceCheckout.inspect(
                    self.user, self.archive.git, base, named, oversized, self.start_folder
                )
                if origin := self.origin:
                    own = self._sources[base]
                    self._sources[base] = replace(own, refs=origin.refs, branch=origin.branch)
                # A file that git-crypt or its like keeps encrypted is plain in a workspace.
                files = (self.checkout.root / path for path in self._sources[base].filtered)
                self.masker.learn(each for file in files for each in secrets_in_file(file))
            return self._sources[base]

    async def learn_secrets(self) -> list[str]:
        """Teach the masker git's secrets and those of the `workspace.copy` files. Return those."""
        if not self.sandbox:
            await anyio.to_thread.run_sync(self.confinement.learn_git_secrets)
        named = await files_to_copy(self.user, self.settings.copied)
        self.masker.learn(
            each for path in named for each in secrets_in_file(self.checkout.root / path)
        )
        return named

    def note_folder(self) -> None:
        """Record `folder` in the store, as its name changes when the store or the cache moves."""
        if (entry := [str(self._folder_list), str(self.folder)]) not in (known := self._noted()):
            self._folder_list.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = self._folder_list.with_suffix(".new")
            draft.write_text(json.dumps([*known, entry]))
            draft.replace(self._folder_list)

    def earlier_folders(self) -> list[Path]:
        """Return the other folders that this session has had, except those of a store's original.

        A store that was copied lists the original's folders too, but the original's list is then
        still where the entry says.
        """
        return [
            path
            for listed_in, folder in self._noted()
            if (path := Path(folder)) != self.folder
            and (path.name, path.parent.parent.name) == (self.folder.name, "workspaces")
            and (listed_in == str(self._folder_list) or not os.path.lexists(listed_in))
        ]

    def forget_folders(self) -> None:
        self._folder_list.unlink(missing_ok=True)

    def _noted(self) -> list[list[str]]:
        return json.loads(self._folder_list.read_text()) if self._folder_list.exists() else []

    async def _oversized(self) -> list[str]:
        if self.oversized is None:
            found = too_large(self.checkout.root, await untracked(self.user, self.archive.git))
            self.oversized = [
                path
                for path in found
                if not any(map((self.checkout.root / path).is_relative_to, self.protected))
            ]
        return self.oversized

    def check_folder(self) -> None:
        """Raise `InputError` if workspaces would be created inside the checkout."""
        if self.folder.is_relative_to(self.checkout.root):
            raise InputError(
                f"Workspaces would be made inside the checkout, in {self.all_workspaces}. "
                "Set XDG_CACHE_HOME to a folder outside it."
            )


def checked_name(name: str) -> str:
    """Return the name of a session or bee, or raise `InputError` if it is unsafe in a path.

    These names become folders and refs, and those of an imported session cannot be trusted.
    """
    if not name.replace("-", "").replace("_", "").isalnum():
        raise InputError(f"{name!r} cannot name a session or a bee. Use letters, digits, - and _.")
    return name

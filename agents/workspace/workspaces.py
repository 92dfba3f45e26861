"""All the workspaces of one session."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path

import anyio
import structlog

from agents.sandbox.sandbox import Sandbox
from agents.workspace.errors import WorkspaceError
from agents.workspace.folder import Folder
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.snapshot import Snapshot, take_snapshot
from agents.workspace.in_place import InPlaceWorkspace
from agents.workspace.processes.runner import Processes
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.shared import WorkspaceEnvironment
from agents.workspace.workspace import Workspace
from store.masking import Masker

log = structlog.get_logger()


class Workspaces:
    """`home` is a private folder for checkpoints and the records of processes.

    With a `sandbox`, commands run in it, and cannot see the `protected` files and folders.
    """

    def __init__(
        self,
        checkout: Checkout,
        home: Path,
        session: str,
        settings: WorkspaceSettings,
        masker: Masker,
        environ: Mapping[str, str],
        *,
        sandbox: Sandbox | None = None,
        protected: Sequence[Path] = (),
    ) -> None:
        self.shared = WorkspaceEnvironment(
            checkout, home, session, settings, masker, environ, sandbox, protected
        )
        self._workspaces: dict[str, Workspace] = {}
        self._numbers = count(1)

    async def snapshot(self, leave_out: Sequence[Path] = ()) -> Snapshot:
        """Record the user's checkout, with its uncommitted changes."""
        self.shared.check_folder()
        await self.shared.learn_secrets()
        return await take_snapshot(self.shared.user, self.shared.archive, leave_out)

    def of(self, bee: str, head: str, base: str, tree: str | None = None) -> Workspace:
        """Return the bee's one workspace. `tree` is its last checkpoint, on resume or in a fork."""
        if bee not in self._workspaces:
            self._workspaces[bee] = Workspace(self.shared, bee, head, base, tree)
        return self._workspaces[bee]

    @asynccontextmanager
    async def temporary(self, head: str, base: str, tree: str | None) -> AsyncIterator[Workspace]:
        """Lend a clean workspace for one check."""
        name = f"check-{next(self._numbers)}"
        # A driver that was killed may have left a used folder under this name.
        await self.release(name)
        try:
            yield self.of(name, head, base, tree)
        finally:
            await self.release(name)

    def in_place(self, actor: str, tree: str) -> Workspace:
        """Return the user's own checkout as that actor's workspace."""
        if actor not in self._workspaces:
            self._workspaces[actor] = InPlaceWorkspace(self.shared, actor, tree)
        return self._workspaces[actor]

    async def keep(self, commits_and_trees: Iterable[str]) -> None:
        """Keep another session's objects for as long as this session lasts."""
        archive = self.shared.archive
        async with archive.writing():
            await archive.keep("inherited", commits_and_trees)

    async def release(self, bee: str) -> None:
        """End the bee's processes and remove its folder, unless its work cannot be saved."""
        # For a folder that an earlier driver left, what it was made from does not matter.
        workspace = self._workspaces.get(bee) or Workspace(self.shared, bee, "", "", None)
        with anyio.CancelScope(shield=True):
            try:
                await workspace.release()
                self._workspaces.pop(bee, None)
            except (WorkspaceError, OSError) as error:
                log.warning("workspace kept", folder=str(workspace.root), error=str(error))

    async def close(self) -> None:
        """Release every workspace, also when the caller was cancelled."""
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as tasks:
                for bee in self._bees():
                    tasks.start_soon(self.release, bee)
        self._remove_empty_folders()

    async def end_orphans(self) -> None:
        """End what an earlier driver of the session left running. Call it before any command."""
        async with anyio.create_task_group() as tasks:
            for records in self.shared.records.glob("*"):
                tasks.start_soon(Processes(records, self.shared.masker).end_all)
        self.shared.archive.clear_locks()

    async def prune(self) -> None:
        """Delete all that the session left, but for the objects that other sessions need."""
        await self.end_orphans()
        for bee in self._bees():
            await Folder(self.shared, bee).remove()
        self._remove_empty_folders()
        await self.shared.archive.prune()

    def _bees(self) -> set[str]:
        left = (*self.shared.folder.glob("*/"), *self.shared.records.glob("*/"))
        return {folder.name for folder in left if folder.is_dir()}

    def _remove_empty_folders(self) -> None:
        for folder in (self.shared.folder, self.shared.records):
            with suppress(OSError):
                folder.rmdir()

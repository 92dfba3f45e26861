"""Creates, releases and cleans up the workspaces of one session."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import anyio
import structlog

from agents.sandbox.sandbox import Sandbox
from agents.workspace.errors import WorkspaceError
from agents.workspace.folder import CHECK_PREFIX, WorkspaceFolder, remove_tree
from agents.workspace.git.archive import START
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.snapshot import Snapshot, take_snapshot
from agents.workspace.in_place import InPlaceWorkspace
from agents.workspace.processes.runner import Processes
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.shared import SharedState
from agents.workspace.workspace import Workspace
from store.masking import Masker

log = structlog.get_logger()

SCRATCH = f"{CHECK_PREFIX}0"
COPY_SECONDS = 1


class Workspaces:
    """The workspaces of one session, by bee.

    `home` is a private folder. In it, `checkpoints.git` holds the snapshots and checkpoints,
    unmasked, and `processes/` holds the mark of each command that may still be running. With a
    `sandbox`, commands run in it, and cannot see the `protected` files and folders.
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
        self.shared = SharedState(
            checkout, home, session, settings, masker, environ, sandbox, protected
        )
        self._workspaces: dict[str, Workspace] = {}
        self._numbers = count(1)
        self._scratch_lock = anyio.Lock()

    async def snapshot(self, leave_out: Sequence[Path] = ()) -> Snapshot:
        """Record the user's checkout, with its uncommitted changes."""
        self.shared.check_folder()
        await self.shared.learn_secrets()
        snapshot = await take_snapshot(self.shared.user, self.shared.archive, leave_out)
        self.shared.oversized = snapshot.oversized
        return snapshot

    def of(self, bee: str, head: str, base: str, tree: str | None = None) -> Workspace:
        """Return the bee's workspace. `tree` is its last checkpoint, on resume or in a fork."""
        if bee not in self._workspaces:
            self.shared.note_folder()
            self._workspaces[bee] = Workspace(self.shared, bee, head, base, tree)
        return self._workspaces[bee]

    @asynccontextmanager
    async def temporary(self, head: str, base: str, tree: str | None) -> AsyncIterator[Workspace]:
        """Provide a clean workspace for one check, and release it afterwards."""
        workspace = await self.unowned(head, base, tree)
        try:
            yield workspace
        finally:
            await self.release(workspace.own_folder.name)

    async def unowned(self, head: str, base: str, tree: str | None) -> Workspace:
        """Return a new workspace that no later epoch takes up."""
        name = f"{CHECK_PREFIX}{next(self._numbers)}"
        # A hive process that was killed may have left a used folder under this name.
        await self.release(name)
        return self.of(name, head, base, tree)

    @asynccontextmanager
    async def scratch(self, head: str, base: str) -> AsyncIterator[Workspace]:
        """Lend the workspace that all experiments share, to one caller at a time.

        Sharing it keeps build caches warm, and keeps experiments from disturbing each other.
        """
        async with self._scratch_lock:
            if SCRATCH not in self._workspaces and (self.shared.folder / SCRATCH).exists():
                await self.release(SCRATCH)  # A hive process that was killed left it.
            workspace = self.of(SCRATCH, head, base)
            await workspace.prepare()
            yield workspace

    def in_place(self, actor: str, tree: str) -> Workspace:
        """Return the user's own checkout as that actor's workspace."""
        if actor not in self._workspaces:
            self.shared.note_folder()
            self._workspaces[actor] = InPlaceWorkspace(self.shared, actor, tree)
        return self._workspaces[actor]

    async def keep(self, commits: Iterable[str], trees: Iterable[str] = ()) -> None:
        """Keep these for as long as the session exists. It starts from the `commits`."""
        archive = self.shared.archive
        async with archive.writing():
            await archive.keep(START, commits)
            await archive.keep("inherited", trees)

    async def keep_copying(self) -> None:
        """Copy the user's git objects that the session needs, whenever no bee waits for git."""
        while True:
            await anyio.sleep(COPY_SECONDS)
            if not self.shared.archive.writers:
                with suppress(WorkspaceError):  # `close` tries again, and reports a failure.
                    await self.shared.archive.copy_borrowed()

    async def release(self, bee: str, *, keep_folder: bool = False) -> None:
        """Kill the bee's processes and remove its folder. It stays if the work cannot be saved."""
        # Releasing a folder that an earlier run left does not need its head or base commit.
        workspace = self._workspaces.get(bee) or Workspace(self.shared, bee, "", "", None)
        with anyio.CancelScope(shield=True):
            try:
                await workspace.release(keep_folder=keep_folder)
                self._workspaces.pop(bee, None)
            except (WorkspaceError, OSError) as error:
                log.warning("workspace kept", folder=str(workspace.root), error=str(error))

    async def forget(self, bee: str) -> None:
        """Remove what an earlier epoch left of a bee's files. The archive keeps a copy."""
        await self.release(bee)
        await self.shared.archive.forget_left(bee)

    async def stop(self, bees: Iterable[str]) -> None:
        """Kill these bees' processes and save their work, but leave the folders."""
        async with anyio.create_task_group() as tasks:
            for bee in bees:
                tasks.start_soon(partial(self.release, bee, keep_folder=True))

    async def close(self, interrupted: Collection[str] = ()) -> None:
        """Release every workspace, also when the caller was cancelled.

        The folders of the `interrupted` actors stay for a resume, with their ignored files.
        """
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as tasks:
                for bee in self._bees():
                    tasks.start_soon(partial(self.release, bee, keep_folder=bee in interrupted))
            try:
                await self.shared.archive.copy_borrowed()
            except (WorkspaceError, OSError) as error:
                log.warning("the session still depends on your git objects", error=str(error))
        self._remove_empty_folders()

    async def end_orphans(self) -> None:
        """Kill what an earlier run of the session left running. Call it before any command."""
        async with anyio.create_task_group() as tasks:
            for records in self.shared.records.glob("*"):
                tasks.start_soon(Processes(records, self.shared.masker).end_all)
        self.shared.archive.clear_locks()

    async def prune(self) -> None:
        """Delete the session's processes, folders and objects, except those that others need."""
        await self.end_orphans()
        for bee in self._bees():
            await WorkspaceFolder(self.shared, bee).remove()
        for folder in filter(Path.is_dir, self.shared.earlier_folders()):
            for left in folder.glob("*/"):
                await WorkspaceFolder(self.shared, left.name, within=folder).remove()
            await anyio.to_thread.run_sync(remove_tree, folder)
            with suppress(OSError):
                folder.parent.rmdir()
        self.shared.forget_folders()
        self._remove_empty_folders()
        self.shared.backups.delete()
        await self.shared.archive.prune()

    def _bees(self) -> set[str]:
        left = (*self.shared.folder.glob("*/"), *self.shared.records.glob("*/"))
        return {folder.name for folder in left if folder.is_dir()}

    def _remove_empty_folders(self) -> None:
        for folder in (self.shared.folder, self.shared.records):
            with suppress(OSError):
                folder.rmdir()

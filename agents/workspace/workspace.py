"""One bee's workspace: a private copy of the checkout in which it edits files and runs commands."""

import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import anyio

from agents.sandbox.sandbox import Sandbox, View
from agents.workspace.access import how_to_allow
from agents.workspace.errors import WorkspaceError
from agents.workspace.files import WorkspaceFiles
from agents.workspace.folder import WorkspaceFolder
from agents.workspace.git.snapshot import commit_of_tree
from agents.workspace.git.trees import compare
from agents.workspace.history import History
from agents.workspace.ignored import is_built
from agents.workspace.processes.descendants import MARK_VARIABLE
from agents.workspace.processes.runner import CommandResult, Launch, Processes
from agents.workspace.processes.standby import MAX_WAITING
from agents.workspace.settings import MAX_COMMAND_TIMEOUT
from agents.workspace.shared import SharedState
from agents.workspace.surroundings import Surroundings
from agents.workspace.variables import command_variables
from store.events.bee import Change


class Workspace(WorkspaceFiles):
    """Runs commands and takes checkpoints in one bee's copy of the checkout.

    Nothing is on disk until `prepare` has run. `run`, `checkpoint` and `launch_context` call it
    themselves. Call it before using the other methods.
    """

    def __init__(
        self,
        shared: SharedState,
        bee: str,
        head: str,
        base: str,
        tree: str | None,
        root: Path | None = None,
    ) -> None:
        super().__init__(shared, WorkspaceFolder(shared, bee, root))
        self._processes = Processes(shared.records / bee, shared.masker)
        self._head = head
        self._base = base
        self._tree = tree or base
        self._next_tree: str | None = None
        self._lock = anyio.Lock()
        self._prepared = False
        self._is_unchanged = False
        """Since the last checkpoint, the sandbox has let no command write to the files."""
        self._is_confined = shared.sandbox is not None
        """Every command has run in the sandbox."""
        self._has_told_of_variables = False
        self.surroundings = Surroundings(shared, self._folder)
        self.access = shared.access
        self.own_folder = self._folder.path
        """The folder above the root for hive's own files, which commands can only read."""
        self.variables: Mapping[str, str] = {}
        """The variables that commands get unasked. `access` has those that the user adds."""
        self.python: Path | None = None
        """The user's interpreter that `python` stands for here, if they have not activated it."""
        self.settings = shared.settings
        self.masker = shared.masker
        self.sandbox = shared.sandbox
        self.history = History(shared, self._folder)
        self.checkpoint_git = shared.archive.git
        """Git in the archive, which holds the checkpoints."""

    async def prepare(self, *, to_read: bool = False) -> None:
        """Reuse the workspace if it is on disk, or else build it from its last checkpoint.

        With `to_read`, the files may be shared with other bees, and the caller must change none.
        """
        folder = self._folder
        if self._prepared and folder.is_built and (to_read or not folder.is_for_reading):
            return
        async with self._lock:
            self._is_unchanged = False
            await self._processes.dismiss_standby()
            try:
                await self._catch_up()
                await self._find_or_build(to_read and not self.settings.setup)
            except OSError as error:
                raise WorkspaceError(f"The workspace could not be built: {error}") from error

    def follow(self, tree: str | None) -> None:
        """Have the next `prepare` bring the files to a checkpoint that was taken elsewhere."""
        tree = tree or self._base
        self._next_tree = tree if tree != self._tree else None
        self._prepared &= not self._next_tree

    async def _catch_up(self) -> None:
        if not (tree := self._next_tree):
            return
        if self._folder.is_built:
            await self._find_or_build(to_read=False)
            self._prepared = False
            await self._folder.update(self._tree, tree)
        self._tree, self._next_tree = tree, None

    @property
    def built_at(self) -> int:
        """When it was set up, in nanoseconds. Files that changed later are the bee's work."""
        return self._folder.built_at

    async def begin_call(self, files: Sequence[str], command: str) -> None:
        """Announce the files that a tool call will write, or the command that it will run.

        Only `InPlaceWorkspace` needs this, because the user edits the same files.
        """

    async def checkpoint(self) -> Change:
        """Save the files in the archive, and return the change since the last checkpoint."""
        await self.prepare(to_read=True)
        async with self._lock:
            if self._is_unchanged:
                return Change(tree=self._tree)
            tree = await self._folder.record()
            change = Change(tree=tree)
            if tree != self._tree:
                change = await compare(self._shared.archive.git, self._tree, tree, self.masker)
            self._tree = tree
            self._is_unchanged = self._is_confined and self._folder.is_for_reading
            return change

    async def has_changed(self) -> bool:
        """Whether the files differ from those of the last checkpoint."""
        async with self._lock:
            trees = [await self._folder.record(), f"{self._tree}^{{tree}}"]
            return len(set((await self.checkpoint_git("rev-parse", *trees)).split())) > 1

    async def as_commit(self, head: str, base: str) -> str:
        """Return a commit that has the files of the last checkpoint: `base`, or one on `head`."""
        archive, tree = self._shared.archive, await self._latest_tree()
        async with archive.writing():
            trees = await archive.git("rev-parse", f"{tree}^{{tree}}", f"{base}^{{tree}}")
            if len(set(trees.split())) == 1:
                return base
            commit = await commit_of_tree(archive.git, trees.split()[0], head)
            await archive.keep(self._folder.path.name, [commit])
            return commit

    async def _latest_tree(self) -> str:
        return self._next_tree or self._tree

    async def run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        network: bool = False,
        hides_banned: bool = False,
        only_reads: bool = False,
    ) -> CommandResult:
        """Run a shell command in the root. Its background processes keep running afterwards.

        `network` gives this one command network access, which the sandbox would otherwise deny.
        `hides_banned` has the sandbox hide the files that the user forbids reading.
        `only_reads` says that the command certainly writes no file, so it needs no private ones.
        """
        await self.prepare(to_read=only_reads)
        hidden = await self._banned_files() if hides_banned else []
        return await self._run(command, timeout, env or {}, network=network, hidden=hidden)

    async def expect_command(self) -> None:
        """Have the sandbox start now, for a command that asks for nothing special."""
        shared, sandbox = self._shared, self.sandbox
        if not (sandbox and sandbox.starts_ahead) or self.has_bans_on_reading:
            return
        # That command reports any error. The shield keeps the result of the one before.
        with suppress(WorkspaceError), anyio.CancelScope(shield=True):
            async with self._lock:
                # A copy of approved files is tried only once, so a command must see if it fails.
                if not self._prepared or self.surroundings.newly_approved():
                    return
                prefix, variables = await self.surroundings.launch(sandbox, self.variables)
                shared.standing_by = {each for each in shared.standing_by if each.is_standing_by()}
                if len(shared.standing_by) < MAX_WAITING:
                    launch = Launch(self.root, variables, prefix, sandbox.stamp(prefix))
                    self._processes.start_standby(launch)
                    shared.standing_by.add(self._processes)

    async def lacks(
        self,
        command: str,
        output: str,
        exit_code: int | None,
        *,
        runs_project: bool = True,
        matter: Callable[[list[str]], Awaitable[bool]] | None = None,
    ) -> list[str]:
        """Return what hive may have kept from a command that has run, and tell the user of it.

        If it failed and names nothing, the withheld variables that the project's code reads are
        returned, once in each workspace. `matter` tries whether some variables make a difference.
        """
        found = await self.surroundings.lacks(command, output, failed=exit_code != 0)
        if exit_code != 0 and runs_project and not (found or self._has_told_of_variables):
            self._has_told_of_variables = True
            found = await self.access.read_by_project(self.checkpoint_git, self._base)
        lendable = self.surroundings.lendable()
        plain = [each for each in found if each in lendable and self.access.is_self_contained(each)]
        if matter and plain and not await matter(plain):
            found = [each for each in found if each not in plain]
        found = self.access.not_yet_allowed(map(self.masker.mask, found))
        self.access.tell_user(found)
        return found

    async def launch_context(self, command: Sequence[str] = ()) -> tuple[list[str], dict[str, str]]:
        """Return the argument prefix and variables with which to start a long-lived program.

        The program is then sandboxed like a command, and killed when the workspace is released.
        It can read the files that its `command`, which must not be a model's, names.
        """
        await self.prepare()
        prefix, variables = await self.surroundings.launch(
            self.sandbox,
            self.variables,
            programs=[Path(each) for each in command if each[:1] == "/"],
        )
        return prefix, {**variables, MARK_VARIABLE: self._processes.new_mark()}

    async def agent_context(
        self, sandbox: Sandbox | None, programs: Sequence[Path], add_own: Callable[[View], None]
    ) -> tuple[list[str], dict[str, str]]:
        """Like `launch_context`, for an outside agent, which has the network and its own files."""
        prefix, variables = await self.surroundings.launch(
            sandbox,
            self.variables,
            network=True,
            programs=programs,
            hidden=await self._banned_files(),
            agents_own=add_own,
        )
        return prefix, {**variables, MARK_VARIABLE: self._processes.new_mark()}

    @property
    def private_paths(self) -> list[Path]:
        """The log and hive's other files, which no command may see."""
        objects = self._shared.archive.objects
        return [each for each in self._shared.confinement.hives_own if each not in objects.parents]

    @property
    def session(self) -> str:
        return self._shared.folder.name

    def shared_mark(self) -> str:
        """Return a process mark for a program that all bees use. It is killed with the session."""
        return Processes(self._shared.records / "shared", self._shared.masker).new_mark()

    @contextmanager
    def unconfined(self) -> Iterator[None]:
        """Run commands without the sandbox, for one call that a person has allowed."""
        self.sandbox = None
        self._is_confined = self._is_unchanged = False
        try:
            yield
        finally:
            self.sandbox = self._shared.sandbox

    @asynccontextmanager
    async def lending(self, names: Sequence[str]) -> AsyncIterator[None]:
        """Give commands withheld variables and no network, and then delete what they have written.

        The caller must discard their output, and have no use for the workspace's files as they are.
        """
        await self.prepare()
        (stamp := self.own_folder / "lent").touch()
        try:
            with self.surroundings.lending(names):
                yield
        finally:
            with anyio.CancelScope(shield=True):
                await self._processes.end_all()
                if names and self.sandbox:
                    await self._delete_newer_than(stamp)
        await self.prepare()

    async def _delete_newer_than(self, stamp: Path) -> None:
        folders = filter(Path.exists, (self.root, self._folder.private, self._folder.external_venv))
        test = ("-cnewer", stamp, "!", "-type", "d", "-print0", "-delete")
        find = shutil.which("find", path=os.defpath) or "find"
        found = await anyio.run_process([find, *folders, *test], check=False)
        deleted = set(os.fsdecode(found.stdout).split("\0"))
        copied = (await self._shared.source(self._base)).copied
        is_given = any(f"{self.root}/{path}" in deleted for path in copied)
        is_set_up = self.settings.setup and any(map(self._is_set_up_output, deleted))
        if found.returncode or is_given or is_set_up:
            self._prepared = False
            await self._folder.remove()

    def _is_set_up_output(self, name: str) -> bool:
        """Whether a deleted file may be one that only the set-up command makes."""
        path = Path(name)
        inside = path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
        return bool(inside) and not any(each == ".git" or is_built(Path(each)) for each in inside)

    def test_slot(self, alone: bool = False) -> AbstractAsyncContextManager[None]:
        """Wait for a free slot to run tests. With `alone`, no other bee runs tests meanwhile."""
        return self._shared.slots.take(alone)

    async def release(self, *, keep_folder: bool = False) -> None:
        """Kill the bee's processes, save its work, and only then remove the folder."""
        async with self._lock:
            await self._processes.end_all()
            self._prepared = False
            self._shared.fetcher.stop_serving(self._folder.requests)
            if self._folder.is_built:
                tree = await self._folder.record()
                await self._folder.record_repository()
                if keep_folder:
                    return
                await self._folder.leave(tree)
                self._tree = tree
            await self._folder.remove()

    async def _run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str],
        *,
        network: bool = False,
        setup: bool = False,
        hidden: Sequence[Path] = (),
    ) -> CommandResult:
        prefix, variables = await self.surroundings.launch(
            self.sandbox, self.variables, network=network, setup=setup, hidden=hidden
        )
        async with self.surroundings.during_command():
            stamp = self.sandbox and self.sandbox.stamp(prefix)
            launch = Launch(self.root, {**variables, **env}, prefix, stamp)
            return await self._processes.run(command, launch, timeout)

    async def _banned_files(self) -> list[Path]:
        if not (self.sandbox and self.has_bans_on_reading):
            return []
        return await anyio.to_thread.run_sync(self._banned_among, await self.files())

    async def _find_or_build(self, to_read: bool) -> None:
        self._shared.check_folder()
        async with self._shared.archive.writing():
            await self._check_objects()
            source = await self._shared.source(self._base)
            if is_new := not self._folder.is_built:
                await self._processes.end_all()
                await self._folder.build(
                    self._head, self._base, self._tree, source, to_read=to_read
                )
            elif self._folder.is_for_reading and not to_read:
                await self._folder.make_writable(self._head, self._base, source)
        await self._shared.fetcher.is_partial()
        self._shared.fetcher.serve(self._folder.requests)
        dependencies, external_venv = source.dependencies, self._folder.external_venv
        self._translate = dependencies.path_mapping(self.root, external_venv)
        self._readable = [*dependencies.readable(), external_venv]
        self.surroundings.translate = self._translate
        self.surroundings.dependencies = dependencies.readable()
        self._real_site_dirs = dependencies.real_site_dirs(self.root)
        active = dependencies.active_venv(self.root, external_venv)
        self.variables = command_variables(self._shared.environ, self.root, self._translate, active)
        if dependencies.environments:
            self.variables = {**self.variables, "UV_NO_SYNC": "1"}  # Also in a folder below.
        self.python = dependencies.inactive_python(self._shared.environ)
        if is_new:
            await self._set_up()
            await self._folder.mark_built()
        self._prepared = True

    async def _check_objects(self) -> None:
        for name in {self._head, self._base, self._tree}:
            if not (name.isalnum() and await self._shared.archive.holds(name)):
                raise WorkspaceError(
                    f"This repository no longer has {name[:12]}, which the workspace is made from. "
                    "Fetch the commit that the session started on, or start a new session."
                )

    async def _set_up(self) -> None:
        if not self.settings.setup:
            return
        command = self.translate(self.settings.setup)
        ran = await self._run(command, MAX_COMMAND_TIMEOUT, {}, setup=True)
        if ran.exit_code != 0:
            ending = "ran out of time" if ran.timed_out else f"exited with {ran.exit_code}"
            output_tail = " ".join(ran.output[-400:].split())
            cause = (
                f"The workspace's set-up command {ending}. Fix `workspace.setup` in the settings."
            )
            if lacks := await self.lacks(command, ran.output, ran.exit_code):
                cause += f" hive kept {', '.join(lacks)} from it. {how_to_allow(lacks)}"
            raise WorkspaceError(f"{cause}\n{output_tail}".strip())
        await self._folder.exclude_setup_changes()

"""The place where one bee works."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import partial
from pathlib import Path

import anyio

from agents.workspace.confinement import Confinement
from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.errors import OutsideError, WorkspaceError
from agents.workspace.folder import Folder
from agents.workspace.git.client import printable
from agents.workspace.git.trees import OUTPUTS, compare
from agents.workspace.processes.descendants import MARK
from agents.workspace.processes.runner import CommandResult, Processes
from agents.workspace.settings import LONGEST_TIMEOUT
from agents.workspace.shared import WorkspaceEnvironment
from agents.workspace.variables import for_commands
from store.events.bee import Change


class Workspace:
    """Nothing is on disk until `prepare`, which the other methods need to have been called."""

    def __init__(
        self,
        shared: WorkspaceEnvironment,
        bee: str,
        head: str,
        base: str,
        tree: str | None,
        root: Path | None = None,
    ) -> None:
        self._shared = shared
        self._folder = Folder(shared, bee, root)
        self._processes = Processes(shared.records / bee, shared.masker)
        self._head = head
        self._base = base
        self._tree = tree or base
        self._changing = anyio.Lock()
        self._prepared = False
        self._translate = PathMapping({shared.checkout.root: self._folder.root})
        self._variables: dict[str, str] = {}
        self._lent: list[Path] = []
        self._borrowed: dict[Path, Path] = {}
        self.root = self._folder.root
        self.checkout = shared.checkout
        self.settings = shared.settings
        self.masker = shared.masker
        self.sandbox = shared.sandbox
        self.recorded = shared.archive.git
        """The repository that holds the checkpoints."""

    async def prepare(self) -> None:
        """Find the workspace as it was left, or build it."""
        if self._prepared and self._folder.is_whole:
            return
        async with self._changing:
            try:
                await self._find_or_build()
            except OSError as error:
                raise WorkspaceError(f"The workspace could not be built: {error}") from error

    async def begin_call(self, files: Sequence[str], command: str) -> None:
        """Hear what a call is about to write or run. That matters where others edit too."""

    async def checkpoint(self) -> Change:
        """Keep the files as they are now, and say what changed since the last checkpoint."""
        await self.prepare()
        async with self._changing:
            tree = await self._folder.record()
            change = Change(tree=tree)
            if tree != self._tree:
                change = await compare(self._shared.archive.git, self._tree, tree, self.masker)
            self._tree = tree
            return change

    async def run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        network: bool = False,
    ) -> CommandResult:
        """Run a shell command in the root. What it starts in the background lives on.

        `network` grants this one command what the sandbox, if there is one, would withhold.
        """
        await self.prepare()
        return await self._run(command, timeout, env or {}, network=network)

    async def launcher(self, *, network: bool = False) -> tuple[list[str], dict[str, str]]:
        """Return the words and the variables that start a lasting program as a command would be."""
        await self.prepare()
        prefix, variables = await self._enclosure(network=network, setup=False)
        return prefix, {**variables, MARK: self._processes.new_mark()}

    def shared_mark(self) -> str:
        """Record a mark for a program that all bees use, and that ends with the session."""
        return Processes(self._shared.records / "shared", self._shared.masker).new_mark()

    @contextmanager
    def unconfined(self) -> Iterator[None]:
        """Run commands without the sandbox, for one call that a person has allowed."""
        self.sandbox = None
        try:
            yield
        finally:
            self.sandbox = self._shared.sandbox

    def test_slot(self, alone: bool = False) -> AbstractAsyncContextManager[None]:
        """Wait for a turn to run tests. While one runs `alone`, no other bee runs any."""
        return self._shared.slots.take(alone)

    def translate(self, text: str) -> str:
        """Make the paths in `text` that name the user's checkout name this workspace."""
        return self._translate(text)

    def resolve(self, path: str, *, reading: bool = False) -> Path:
        """Return the real place of a path, which must be inside the workspace.

        For `reading`, it may also be in the user's folders of dependencies.
        """
        try:
            real = Path(os.path.realpath(self.root / path))
        except ValueError:
            raise OutsideError("That is not a valid path.") from None
        for expected, actual in self._borrowed.items() if reading else ():
            if real == expected or (real.is_relative_to(expected) and not os.path.lexists(real)):
                real = Path(os.path.realpath(actual / real.relative_to(expected)))
        if not any(map(real.is_relative_to, [self.root, *(self._lent if reading else [])])):
            raise OutsideError(
                "That path leads outside the workspace. Give a path from the workspace's root."
            )
        return real

    def name_of(self, real: Path) -> str:
        """Return the path that `resolve` takes to `real`, from the root if there is one."""
        places = [Path(self.translate(str(real)))] + [
            expected / real.relative_to(actual)
            for expected, actual in self._borrowed.items()
            if real.is_relative_to(actual)
        ]
        inside = (
            place.relative_to(self.root) for place in places if place.is_relative_to(self.root)
        )
        return printable(str(next(inside, real)))

    async def files(self) -> list[str]:
        """List the files that git tracks or would add, from the root."""
        return await self._folder.files()

    def output_file(self, name: str) -> Path:
        """Return a place for a file of hive's that the actor can read and that enters no patch."""
        return self.resolve(f"{OUTPUTS}/{name}")

    def keep_output(self, text: str) -> str:
        """Store a long output that is already masked, and return a path that `read` can follow."""
        data = text.encode(errors="replace")
        try:
            file = self.output_file(f"{hashlib.sha256(data).hexdigest()[:16]}.txt")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.write_bytes(data)
        except OSError as error:
            raise WorkspaceError(f"A long output could not be kept: {error}") from error
        return self.name_of(file)

    async def release(self) -> None:
        """End the bee's processes, save its work, and only then remove the folder."""
        async with self._changing:
            await self._processes.end_all()
            self._prepared = False
            if self._folder.is_whole:
                self._tree = await self._folder.record()
                await self._folder.record_repository()
            await self._folder.remove()

    async def _run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str],
        *,
        network: bool = False,
        setup: bool = False,
    ) -> CommandResult:
        prefix, variables = await self._enclosure(network=network, setup=setup)
        return await self._processes.run(command, self.root, {**variables, **env}, timeout, prefix)

    async def _enclosure(self, *, network: bool, setup: bool) -> tuple[list[str], dict[str, str]]:
        if not self.sandbox:
            return [], self._variables
        confinement = Confinement(self.sandbox, self._shared, self._folder)
        enclose = partial(confinement.enclose, network=network, setup=setup)
        try:
            return await anyio.to_thread.run_sync(enclose, self._variables, self._lent)
        except OSError as error:
            raise WorkspaceError(f"The sandbox could not be made ready: {error}") from error

    async def _find_or_build(self) -> None:
        self._shared.check_folder()
        async with self._shared.archive.writing():
            await self._check_objects()
            source = await self._shared.source(self._base)
            if is_new := not self._folder.is_whole:
                await self._processes.end_all()
                await self._folder.build(self._head, self._base, self._tree, source)
        lent, spare = source.dependencies, self._folder.spare
        self._translate = lent.translation(self.root, spare)
        self._lent = [*lent.readable(), spare]
        self._borrowed = lent.borrowed(self.root)
        active = lent.thin(self.root, spare)
        self._variables = for_commands(self._shared.environ, self.root, self._translate, active)
        if is_new:
            await self._set_up()
            self._folder.declare_whole()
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
        ran = await self._run(command, LONGEST_TIMEOUT, {}, setup=True)
        if ran.exit_code != 0:
            ending = "ran out of time" if ran.timed_out else f"exited with {ran.exit_code}"
            said = " ".join(ran.output[-400:].split())
            cause = f"The workspace's set-up command {ending}. Mend `setup` in the settings."
            raise WorkspaceError(f"{cause}\n{said}".strip())
        await self._folder.set_aside_generated()

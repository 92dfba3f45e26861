"""The user's own checkout used as a workspace, in which the queen of a chat edits directly."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import anyio

from agents.shell_rules.assessment import assess
from agents.workspace.backups import is_within
from agents.workspace.call_tracker import CallTracker, TrackedCall
from agents.workspace.errors import OutsideError, WorkspaceError
from agents.workspace.git.trees import compare
from agents.workspace.processes.runner import CommandResult
from agents.workspace.shared import SharedState
from agents.workspace.variables import command_variables
from agents.workspace.workspace import Workspace
from store.errors import unwrap_exception_group
from store.events.bee import Change


class InPlaceWorkspace(Workspace):
    """A workspace whose root is the user's checkout.

    Checkpoints use a separate index, so the user's index, HEAD and refs are not touched.
    """

    def __init__(self, shared: SharedState, actor: str, tree: str) -> None:
        super().__init__(shared, actor, "HEAD", tree, None, root=shared.checkout.root)
        self._tracker = CallTracker(shared)
        self._ready: tuple[Sequence[str], str, TrackedCall] | None = None

    async def prepare(self, *, to_read: bool = False) -> None:
        if self._prepared:
            return
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        await self._shared.learn_secrets()
        environments = (self.root / name for name in (".venv", "venv"))
        active = next((each for each in environments if (each / "pyvenv.cfg").exists()), None)
        self.variables = command_variables(self._shared.environ, self.root, self._translate, active)
        self._readable = [self._folder.path / "outputs"]
        self._prepared = True

    async def expect_command(self) -> None:
        """Do nothing, as no sandbox should have mounts on the user's files while they work."""

    async def prepare_call(self, files: Sequence[str], command: str) -> TrackedCall:
        """Save what a call could change, for a `begin_call` that follows at once."""
        await self.prepare()
        call = await self._tracker.prepare(list(self._resolved(files)), command)
        self._ready = files, command, call
        return call

    async def at_risk_in(self, call: TrackedCall) -> set[str]:
        """Return the user's files and folders that a call could destroy for good."""
        disposable = {each.strip("/") for each in self.settings.disposable}
        paths = {path for path in call.backup.at_risk if not is_within(path, disposable)}
        if paths and self.sandbox:
            hidden = await self.surroundings.wholly_hidden()
            places = {str(each.relative_to(self.root)) for each in hidden}
            return {path for path in paths if not is_within(path, places)}
        return paths

    def forget_call(self) -> None:
        """Have `begin_call` save the files again."""
        self._ready = None

    async def begin_call(self, files: Sequence[str], command: str) -> None:
        """Snapshot the checkout before a call that may write, to tell what that call changes."""
        if command and assess(command).only_reads:
            return
        if self._ready and self._ready[:2] == (files, command):
            call = self._ready[2]
        else:
            call = await self.prepare_call(files, command)
        self.forget_call()
        try:
            self._tracker.begin(call)
        except OSError as error:
            raise WorkspaceError(
                f"The call was not run, as it could not be rewound: {error}"
            ) from error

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
        self._tracker.succeeded = False
        with unwrap_exception_group():
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._tracker.keep_counting)
                ran = await super().run(
                    command, timeout, env, network=network, hides_banned=hides_banned
                )
                tasks.cancel_scope.cancel()
        self._tracker.succeeded = ran.exit_code == 0
        return ran

    async def checkpoint(self) -> Change:
        """Return what changed since `begin_call`."""
        try:
            return await self._tracker.finish() or Change(tree=await self._tracker.snapshot())
        except OSError as error:
            raise WorkspaceError(f"What the call changed could not be saved: {error}") from error

    async def interrupted_change(self, recorded: Container[str]) -> Change:
        """Return what an interrupted call changed, unless its id is among the `recorded` ones."""
        change = await self._tracker.unrecorded(recorded)
        return change or Change(tree=await self._tracker.snapshot())

    async def _latest_tree(self) -> str:
        return await self._tracker.snapshot()

    async def changed_since(self, earlier: str, tree: str = "") -> Change:
        """Return what changed since the tree `earlier`, or no paths if that tree is gone."""
        tree = tree or await self._tracker.snapshot()
        if not await self._shared.archive.holds(earlier):
            return Change(tree=tree)
        return await compare(self.checkpoint_git, earlier, tree, self.masker)

    def resolve(self, path: str, *, reading: bool = False) -> Path:
        """Like `Workspace.resolve`, and also refuse git's files, hive's files and credentials."""
        real = super().resolve(path, reading=reading)
        inside = real.relative_to(self.root).parts if real.is_relative_to(self.root) else ()
        protected = (self.checkout.common_dir, *self._shared.protected, *self._shared.credentials)
        # Git's configuration and hooks can run programs, and may contain a token.
        if ".git" in map(str.casefold, inside) or any(map(real.is_relative_to, protected)):
            raise OutsideError("That is git's or hive's own file, or a credential. Leave it alone.")
        return real

    async def files(self) -> list[str]:
        listed = await self._shared.user.paths("ls-files", "-co", "--exclude-standard")
        return sorted({path for path in listed if not path.endswith("/")})

    def output_file(self, name: str) -> Path:
        return self._folder.path / "outputs" / name

    async def release(self, *, keep_folder: bool = False) -> None:
        await self._processes.end_all()
        self._prepared = False
        await self._tracker.close()
        if not keep_folder:
            await self._folder.remove()

    def _resolved(self, files: Sequence[str]) -> Iterator[Path]:
        for path in files:
            with suppress(OutsideError):  # The tool itself will refuse it.
                yield self.resolve(path)

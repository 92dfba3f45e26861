"""The user's own checkout used as a workspace, in which the queen of a chat edits directly."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agents.shell_rules.assessment import assess
from agents.shell_rules.forbidden import paths_written_by
from agents.workspace.errors import OutsideError
from agents.workspace.git.snapshot import tree_of_checkout
from agents.workspace.git.trees import compare
from agents.workspace.overlay import with_users_files
from agents.workspace.shared import SharedState
from agents.workspace.variables import command_variables
from agents.workspace.workspace import Workspace
from store.events.bee import Change


@dataclass(frozen=True)
class _ActiveCall:
    """The tool call in progress."""

    before: str
    """The checkout's tree before the call."""
    named: set[str]
    """The files and folders that the call says it writes."""
    is_exact: bool = False
    """True if it can change only the named files. During a shell command, any file may change."""

    def includes(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self.named))


class InPlaceWorkspace(Workspace):
    """A workspace whose root is the user's checkout.

    Checkpoints use a separate index, so the user's index, HEAD and refs are not touched.
    """

    def __init__(self, shared: SharedState, actor: str, tree: str) -> None:
        super().__init__(shared, actor, "HEAD", tree, None, root=shared.checkout.root)
        self._call: _ActiveCall | None = None

    async def prepare(self) -> None:
        if self._prepared:
            return
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        await self._shared.learn_secrets()
        environments = (self.root / name for name in (".venv", "venv"))
        active = next((each for each in environments if (each / "pyvenv.cfg").exists()), None)
        self.variables = command_variables(self._shared.environ, self.root, self._translate, active)
        self._readable = [self._folder.path / "outputs"]
        self._prepared = True

    async def begin_call(self, files: Sequence[str], command: str) -> None:
        """Snapshot the checkout before a call that may write, to tell what that call changes."""
        self._call = None
        if command and assess(command).only_reads:
            return
        before = await self._snapshot()
        if files and not command:
            named = set(self._relative_paths(files))
            self._call = _ActiveCall(await self._with_files(before, named), named, is_exact=True)
        else:
            written = [*files, *paths_written_by(command)]
            self._call = _ActiveCall(before, set(self._relative_paths(written, follow=False)))

    async def checkpoint(self) -> Change:
        """Return what changed since `begin_call`, even if the call was interrupted."""
        tree = await self._snapshot()
        change = await self._change_by(self._call, tree) if self._call else Change(tree=tree)
        self._call = None
        return change

    async def _latest_tree(self) -> str:
        return await self._snapshot()

    async def changed_since(self, earlier: str) -> Change:
        """Return what changed since the tree `earlier`, or no paths if that tree is gone."""
        tree = await self._snapshot()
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
        if not keep_folder:
            await self._folder.remove()

    async def _change_by(self, call: _ActiveCall, tree: str) -> Change:
        after = await self._with_files(call.before, call.named) if call.is_exact else tree
        if after == call.before:
            return Change(tree=tree)
        change = await compare(self.checkpoint_git, call.before, after, self.masker)
        own = None if call.is_exact else tuple(filter(call.includes, change.paths))
        return change.model_copy(update={"tree": tree, "after": after, "own": own})

    def _relative_paths(self, paths: Iterable[str], *, follow: bool = True) -> Iterator[str]:
        """Yield the paths that are inside the checkout, relative to its root.

        `follow` resolves a final symlink: an edit changes a link's target, but `rm` removes the
        link.
        """
        for path in map(Path, paths):
            with suppress(OutsideError):
                real = self.resolve(str(path if follow else path.parent))
                if (place := real if follow else real / path.name) != self.root:
                    yield str(place.relative_to(self.root))

    async def _with_files(self, tree: str, paths: set[str]) -> str:
        # Skip a file that cannot be read or examined. The tool itself will refuse it.
        usable = {path for path in paths if _is_readable_or_absent(self.root / path)}
        async with self._shared.archive.writing():
            tree = await with_users_files(self._shared, tree, usable)
            await self._shared.archive.keep("checkout", [tree])
        return tree

    async def _snapshot(self) -> str:
        await self.prepare()
        shared = self._shared
        async with self._lock, shared.archive.writing():
            tree = await tree_of_checkout(shared.user, shared.archive, "HEAD", shared.protected)
            await shared.archive.keep("checkout", [tree])
        return tree


def _is_readable_or_absent(file: Path) -> bool:
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return os.access(file, os.R_OK)

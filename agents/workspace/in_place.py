"""The user's own checkout as a workspace, for the queen of a chat."""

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
from agents.workspace.shared import WorkspaceEnvironment
from agents.workspace.variables import for_commands
from agents.workspace.workspace import Workspace
from store.events.bee import Change


@dataclass(frozen=True)
class _Call:
    before: str
    named: set[str]
    is_exact: bool = False
    """It can change the named files alone. While a command runs, any file may change."""

    def names(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self.named))


class InPlaceWorkspace(Workspace):
    """Its checkpoints go through an index of their own, so git's state stays the user's."""

    def __init__(self, shared: WorkspaceEnvironment, actor: str, tree: str) -> None:
        super().__init__(shared, actor, "HEAD", tree, None, root=shared.checkout.root)
        self._call: _Call | None = None

    async def prepare(self) -> None:
        if self._prepared:
            return
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        await self._shared.learn_secrets()
        environments = (self.root / name for name in (".venv", "venv"))
        active = next((each for each in environments if (each / "pyvenv.cfg").exists()), None)
        self._variables = for_commands(self._shared.environ, self.root, self._translate, active)
        self._lent = [self._folder.path / "outputs"]
        self._prepared = True

    async def begin_call(self, files: Sequence[str], command: str) -> None:
        self._call = None
        if command and assess(command).only_reads:
            return
        before = await self._snapshot()
        if files and not command:
            named = set(self._inside(files))
            self._call = _Call(await self._with_files(before, named), named, is_exact=True)
        else:
            written = [*files, *paths_written_by(command)]
            self._call = _Call(before, set(self._inside(written, follow=False)))

    async def checkpoint(self) -> Change:
        """Say what the call that has begun has changed, also if it was broken off."""
        tree = await self._snapshot()
        change = await self._change_by(self._call, tree) if self._call else Change(tree=tree)
        self._call = None
        return change

    async def changed_since(self, earlier: str) -> Change:
        tree = await self._snapshot()
        if not await self._shared.archive.holds(earlier):
            return Change(tree=tree)
        return await compare(self.recorded, earlier, tree, self.masker)

    def resolve(self, path: str, *, reading: bool = False) -> Path:
        real = super().resolve(path, reading=reading)
        inside = real.relative_to(self.root).parts if real.is_relative_to(self.root) else ()
        kept = (self.checkout.common_dir, *self._shared.protected, *self._shared.credentials)
        # Git's settings and hooks run programs, and may hold a token.
        if ".git" in map(str.casefold, inside) or any(map(real.is_relative_to, kept)):
            raise OutsideError("That is git's or hive's own file, or a credential. Leave it alone.")
        return real

    async def files(self) -> list[str]:
        listed = await self._shared.user.paths("ls-files", "-co", "--exclude-standard")
        return sorted({path for path in listed if not path.endswith("/")})

    def output_file(self, name: str) -> Path:
        return self._folder.path / "outputs" / name

    async def release(self) -> None:
        await self._processes.end_all()
        self._prepared = False
        await self._folder.remove()

    async def _change_by(self, call: _Call, tree: str) -> Change:
        after = await self._with_files(call.before, call.named) if call.is_exact else tree
        if after == call.before:
            return Change(tree=tree)
        change = await compare(self.recorded, call.before, after, self.masker)
        own = None if call.is_exact else tuple(filter(call.names, change.paths))
        return change.model_copy(update={"tree": tree, "after": after, "own": own})

    def _inside(self, paths: Iterable[str], *, follow: bool = True) -> Iterator[str]:
        """Yield the paths from the root. An edit follows a link, while `rm` takes the link."""
        for path in map(Path, paths):
            with suppress(OutsideError):
                real = self.resolve(str(path if follow else path.parent))
                if (place := real if follow else real / path.name) != self.root:
                    yield str(place.relative_to(self.root))

    async def _with_files(self, tree: str, paths: set[str]) -> str:
        # One that cannot be read or looked up is for the tool to refuse, and stays as it is.
        usable = {path for path in paths if _is_readable_or_absent(self.root / path)}
        async with self._shared.archive.writing():
            tree = await with_users_files(self._shared, tree, usable)
            await self._shared.archive.keep("checkout", [tree])
        return tree

    async def _snapshot(self) -> str:
        await self.prepare()
        shared = self._shared
        async with self._changing, shared.archive.writing():
            tree = await tree_of_checkout(shared.user, shared.archive, "HEAD", shared.protected)
            await shared.archive.keep("checkout", [tree])
        return tree


def _is_readable_or_absent(file: Path) -> bool:
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return os.access(file, os.R_OK)

"""The user's own checkout as a workspace, for the queen of a chat."""

from pathlib import Path

from agents.workspace.errors import OutsideError
from agents.workspace.shared import Shared
from agents.workspace.snapshot import tree_of_checkout
from agents.workspace.source import secrets_of
from agents.workspace.trees import compare
from agents.workspace.variables import for_commands
from agents.workspace.workspace import Workspace
from store.events.bee import Change


class InPlace(Workspace):
    """Its checkpoints go through an index of their own, so git's state stays the user's."""

    def __init__(self, shared: Shared, actor: str, tree: str) -> None:
        super().__init__(shared, actor, "HEAD", tree, None, root=shared.checkout.root)

    async def prepare(self) -> None:
        if self._prepared:
            return
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A copy has no ignored file unless the settings name it. Here all of them can be read.
        self.masker.learn(each for file in self.root.glob(".env*") for each in secrets_of(file))
        await self._shared.learn_secrets()
        environments = (self.root / name for name in (".venv", "venv"))
        active = next((each for each in environments if (each / "pyvenv.cfg").exists()), None)
        self._variables = for_commands(self._shared.environ, self.root, self._translate, active)
        self._lent = [self._folder.path / "outputs"]
        self._prepared = True

    async def catch_up(self) -> None:
        self._tree = await self._snapshot()

    async def checkpoint(self, *, is_own: bool = True) -> Change:
        before, self._tree = self._tree, await self._snapshot()
        if before == self._tree or not is_own:
            return Change(tree=self._tree)
        return await compare(self.recorded, before, self._tree, self.masker)

    async def changed_since(self, tree: str) -> Change:
        await self.catch_up()
        if not await self._shared.archive.holds(tree):
            return Change(tree=self._tree)
        return await compare(self.recorded, tree, self._tree, self.masker)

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

    async def _snapshot(self) -> str:
        await self.prepare()
        shared = self._shared
        async with self._changing, shared.archive.writing():
            tree = await tree_of_checkout(shared.user, shared.archive, "HEAD", shared.protected)
            await shared.archive.keep("checkout", [tree])
        return tree

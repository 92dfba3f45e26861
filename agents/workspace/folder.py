"""One workspace on disk: how it is built, recorded and removed."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import anyio

from agents.workspace.dependencies import copy_translating_links, is_vacant
from agents.workspace.errors import WorkspaceError
from agents.workspace.git import Git, terminated
from agents.workspace.shared import Shared, plain_name
from agents.workspace.source import Source
from agents.workspace.trees import untracked, write_tree

_OBJECT_NAME = re.compile(r"(?m)^(?:[0-9a-f]{40,64} )?([0-9a-f]{40,64})\b")


class Folder:
    """Holds the bee's files in `root`, and beside them what hive keeps about them."""

    def __init__(self, shared: Shared, bee: str) -> None:
        self.path = shared.folder / plain_name(bee)
        # Some tools name the project after its folder.
        self.root = self.path / "files" / (shared.checkout.root.name or "root")
        self.spare = self.path / "python"
        self._shared = shared
        self._bee = bee
        self._archive = shared.archive
        self._whole = self.path / "whole"
        self._index = self.path / "index"
        self._excludes = self.path / "excludes"
        # The bee's own .git plays no part in a checkpoint.
        self._git = shared.archive.git.over(self.root, self._index)
        self._options = [f"--exclude-from={self._excludes}"]

    @property
    def is_whole(self) -> bool:
        return self._whole.exists() and self.root.is_dir()

    def declare_whole(self, base: str) -> None:
        draft = self._whole.with_suffix(".new")
        draft.write_text(base)
        draft.replace(self._whole)

    async def build(self, head: str, base: str, tree: str, source: Source) -> None:
        """Build in place, since environments hold their own path. Inside `archive.writing()`."""
        await self.remove()
        self._shared.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.mkdir(parents=True)
        self._excludes.write_bytes(os.fsencode(source.excludes))
        await self._archive.keep(self._bee, [base, tree])
        await self._git("read-tree", "--reset", "-u", tree)
        await self._create_repository(head, base, source)
        await anyio.to_thread.run_sync(self._furnish, source)

    async def record(self) -> str:
        """Keep the files as they are now, and return their tree."""
        self._check_root()
        async with self._archive.writing():
            self._index.with_suffix(".lock").unlink(missing_ok=True)
            tree = await write_tree(self._git, self._archive.git, self._options)
            await self._archive.keep(self._bee, [tree])
        return tree

    async def files(self) -> list[str]:
        self._check_root()
        new = await untracked(self._git, self._archive.git, self._options)
        return sorted({*await self._git.paths("ls-files"), *new})

    async def record_repository(self) -> None:
        """Keep what the bee committed, stashed or staged."""
        git_dir = self.root / ".git"
        if not (git_dir / "objects").is_dir():
            return
        async with self._archive.writing():
            with tempfile.TemporaryDirectory() as scratch:
                await self._import_from(git_dir, Path(scratch))

    async def remove(self) -> None:
        self._whole.unlink(missing_ok=True)
        if self.path.exists():
            await anyio.to_thread.run_sync(_remove_tree, self.path)

    def _check_root(self) -> None:
        if not self.root.is_dir() or self.root.resolve() != self.root:
            raise WorkspaceError(f"The workspace's folder {self.root} was removed or replaced.")

    async def _create_repository(self, head: str, base: str, source: Source) -> None:
        git_dir = self.root / ".git"
        await self._archive.create_borrower(self.root)
        (git_dir / "info").mkdir()
        shutil.copy(self._excludes, git_dir / "info/exclude")
        refs = {**source.refs, "refs/hive/base": base}
        packed = terminated(f"{target} {name}" for name, target in refs.items())
        (git_dir / "packed-refs").write_bytes(os.fsencode(packed))
        on_branch = refs.get(source.branch) == head
        (git_dir / "HEAD").write_bytes(
            os.fsencode(f"ref: {source.branch}\n" if on_branch else f"{head}\n")
        )
        shutil.copy2(self._index, git_dir / "index")
        await Git.sealed(self.root, self._shared.environ)("read-tree", "--reset", head)

    def _furnish(self, source: Source) -> None:
        source.dependencies.lend(self.root, self.spare)
        translate = source.dependencies.translation(self.root, self.spare)
        for path in source.copied:
            if is_vacant(self.root / path, self.root):
                copy_translating_links(
                    self._shared.checkout.root / path, self.root / path, translate
                )

    async def _import_from(self, git_dir: Path, scratch: Path) -> None:
        # The bee's repository is read as plain files, so that its configuration has no say.
        lenders = f"{git_dir / 'objects'}\n{self._archive.objects}\n"
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(lenders))
        git = self._git.using(
            GIT_OBJECT_DIRECTORY=scratch / "objects", GIT_INDEX_FILE=scratch / "index"
        )
        staged = await _staged_trees(git, git_dir / "index", scratch / "index")
        known = [f"^{name}" for name in (self._whole.read_text(), *_tips(git_dir, "packed-refs"))]
        tips = _tips(git_dir, "HEAD", "refs/**/*", "logs/**/*")
        listing = await git(
            "rev-list", "--ignore-missing", "--stdin", feed=terminated([*tips, *known])
        )
        if not (made := [*listing.split(), *staged]):
            return
        with tempfile.TemporaryFile() as pack:
            wanted = terminated([*made, known[0]])
            await git.spool("pack-objects", "-q", "--revs", "--stdout", feed=wanted, sink=pack)
            await self._archive.git.pipe("unpack-objects", "-q", source=pack, sink=None)
        await self._archive.keep(self._bee, made)


async def _staged_trees(git: Git, index: Path, copy: Path) -> list[str]:
    if not index.is_file():
        return []
    shutil.copy(index, copy)
    # A merge in progress has no tree, and its sides are commits.
    return [] if await git.paths("ls-files", "--unmerged") else [await git("write-tree")]


def _tips(git_dir: Path, *globs: str) -> set[str]:
    files = (file for glob in globs for file in git_dir.glob(glob) if file.is_file())
    return {name for file in files for name in _OBJECT_NAME.findall(os.fsdecode(file.read_bytes()))}


def _remove_tree(top: Path) -> None:
    # Go's module cache, and tests of permissions, leave folders that cannot be emptied.
    for folder, inner, _ in os.walk(top):
        for path in (Path(folder, name) for name in inner):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    shutil.rmtree(top)

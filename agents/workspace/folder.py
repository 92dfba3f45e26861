"""One workspace on disk: how it is built, recorded and removed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import anyio

from agents.workspace.dependencies.linking import copy_translating_links, is_vacant
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.trees import (
    SUBMODULE,
    differences,
    files_under,
    untracked,
    with_entries,
    write_tree,
)
from agents.workspace.shared import WorkspaceEnvironment, plain_name
from agents.workspace.source import SourceCheckout


class Folder:
    """Holds the bee's files in `root`, and beside them what hive keeps about them."""

    def __init__(self, shared: WorkspaceEnvironment, bee: str, root: Path | None = None) -> None:
        """A `root` that is given lies elsewhere, and is never built or removed."""
        self.path = shared.folder / plain_name(bee)
        # Some tools name the project after its folder. A translated path must need no quotes.
        name = re.sub(r"^$|[^\w.@+-]", "_", shared.checkout.root.name)
        self.root = root or self.path / "files" / name
        self.spare = self.path / "python"
        self._shared = shared
        self._bee = bee
        self._archive = shared.archive
        self._whole = self.path / "whole"
        self._index = self.path / "index"
        self._known = self.path / "known"
        self._excludes = self.path / "excludes"
        self._left_out = self.path / "left out"
        self._set_up = self.path / "set up"
        # The bee's own .git plays no part in a checkpoint.
        self._git = shared.archive.git.over(self.root, self._index)
        self._options = [f"--exclude-from={self._excludes}"]

    @property
    def is_whole(self) -> bool:
        return self._whole.exists() and self.root.is_dir()

    def declare_whole(self) -> None:
        self._whole.touch()

    async def build(self, head: str, base: str, tree: str, source: SourceCheckout) -> None:
        """Build in place, since environments hold their own path. Inside `archive.writing()`."""
        await self.remove()
        self._shared.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.mkdir(parents=True)
        self._excludes.write_bytes(os.fsencode(source.excludes))
        # A .gitignore outranks the excludes, and the bee can change it.
        self._leave_out(source.copied)
        await self._archive.keep(self._bee, [base, tree])
        await self._git("read-tree", "--reset", "-u", tree)
        await self._create_repository(head, base, source)
        await anyio.to_thread.run_sync(self._furnish, source)

    async def set_aside_generated(self) -> None:
        """Keep what the set-up command has just done out of every checkpoint."""
        async with self._archive.writing():
            self._leave_out(await untracked(self._git, self._archive.git, self._options))
            before, after = await self._git("write-tree"), await self._write_tree()
            if before != after:
                self._set_up.write_text(f"{before} {after}")

    async def record(self) -> str:
        """Keep the files as they are now, and return their tree."""
        self._check_root()
        async with self._archive.writing():
            self._index.with_suffix(".lock").unlink(missing_ok=True)
            tree = await self._write_tree()
            return await self._without_set_up(tree) if self._set_up.exists() else tree

    async def files(self) -> list[str]:
        self._check_root()
        new = await untracked(self._git, self._archive.git, self._options)
        files = set(new)
        for entry in await self._git.paths("ls-files", "--stage"):
            kind, path = entry.split("\t", 1)
            if kind.startswith(SUBMODULE) and (self.root / path).is_dir():
                inner = await files_under(self.root / path, self._archive.git)
                files.update(f"{path}/{each}" for each in inner)
            else:
                files.add(path)
        return sorted(files)

    async def record_repository(self) -> None:
        """Keep what the bee committed, stashed or staged."""
        git_dir = self.root / ".git"
        if not (git_dir / "objects").is_dir():
            return
        async with self._archive.writing():
            work = await salvage(git_dir, self._git, known=self._known.read_text().split())
            await self._archive.keep(self._bee, work)

    async def remove(self) -> None:
        self._whole.unlink(missing_ok=True)
        if self.path.exists():
            await anyio.to_thread.run_sync(_remove_tree, self.path)

    def _leave_out(self, paths: list[str]) -> None:
        with self._left_out.open("ab") as listing:
            listing.write(os.fsencode(terminated(paths, "\0")))

    async def _write_tree(self) -> str:
        left_out = set(os.fsdecode(self._left_out.read_bytes()).split("\0"))
        tree = await write_tree(self._git, self._archive.git, self._options, left_out)
        await self._archive.keep(self._bee, [tree])
        return tree

    async def _without_set_up(self, tree: str) -> str:
        """Take back the set-up command's changes to the files that the bee has left alone."""
        before, after = self._set_up.read_text().split()
        touched = {each.path for each in await differences(self._git, after, tree)}
        changes = await differences(self._git, before, after)
        entries = ((each.path, each.old) for each in changes if each.path not in touched)
        tree = await with_entries(self._git, tree, entries)
        await self._archive.keep(self._bee, [tree])
        return tree

    def _check_root(self) -> None:
        if not self.root.is_dir() or self.root.resolve() != self.root:
            raise WorkspaceError(f"The workspace's folder {self.root} was removed or replaced.")

    async def _create_repository(self, head: str, base: str, source: SourceCheckout) -> None:
        git_dir = self.root / ".git"
        await self._archive.create_borrower(self.root)
        (git_dir / "info").mkdir()
        shutil.copy(self._excludes, git_dir / "info/exclude")
        refs = {**source.refs, "refs/hive/base": base}
        packed = terminated(f"{target} {name}" for name, target in refs.items())
        (git_dir / "packed-refs").write_bytes(os.fsencode(packed))
        self._known.write_text(terminated(refs.values()))
        position = f"ref: {source.branch}" if refs.get(source.branch) == head else head
        (git_dir / "HEAD").write_bytes(os.fsencode(f"{position}\n"))
        shutil.copy2(self._index, git_dir / "index")
        await Git.sealed(self.root, self._shared.environ)("read-tree", "--reset", head)

    def _furnish(self, source: SourceCheckout) -> None:
        source.dependencies.lend(self.root, self.spare)
        translate = source.dependencies.translation(self.root, self.spare)
        for path in source.copied:
            if is_vacant(self.root / path, self.root):
                copy_translating_links(
                    self._shared.checkout.root / path, self.root / path, translate
                )


def _remove_tree(top: Path) -> None:
    # Go's module cache, and tests of permissions, leave folders that cannot be emptied.
    for folder, inner, _ in os.walk(top):
        for path in (Path(folder, name) for name in inner):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    shutil.rmtree(top)


# The object that a ref names, or that a line of a reflog moved it to.
_OBJECT_NAME = re.compile(r"(?m)^(?:[0-9a-f]{40,64} )?([0-9a-f]{40,64})\b")


async def salvage(git_dir: Path, archive: Git, known: Iterable[str]) -> list[str]:
    """Copy the work that no `known` commit holds into the archive. Return its commits and trees.

    The repository is read as plain files, so that its configuration has no say.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as pack:
        index = Path(scratch, "index")
        git = archive.using(GIT_OBJECT_DIRECTORY=git_dir / "objects", GIT_INDEX_FILE=index)
        staged = await _staged(git, git_dir / "index", index)
        span = terminated([*_tips(git_dir), *staged, *(f"^{name}" for name in known)])
        walk = ("rev-list", "--ignore-missing", "--stdin")
        commits = await git(*walk, feed=span)
        if objects := await git(*walk, "--objects", "--no-object-names", feed=span):
            await git.spool("pack-objects", "--local", "--stdout", feed=f"{objects}\n", sink=pack)
            await archive.pipe("unpack-objects", source=pack, sink=None)
    return [*commits.split(), *staged]


async def _staged(git: Git, index: Path, copy: Path) -> list[str]:
    if not index.is_file():
        return []
    shutil.copy(index, copy)
    # A merge in progress has no tree, and its sides are commits.
    return [] if await git.paths("ls-files", "--unmerged") else [await git("write-tree")]


def _tips(git_dir: Path) -> set[str]:
    globs = ("HEAD", "packed-refs", "refs/**/*", "logs/**/*")
    files = (file for glob in globs for file in git_dir.glob(glob) if file.is_file())
    return {name for file in files for name in _OBJECT_NAME.findall(os.fsdecode(file.read_bytes()))}

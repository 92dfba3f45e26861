"""One workspace on disk: how it is built, checkpointed and removed.

A workspace is a git repository at the user's HEAD, in which their staged and unstaged changes both
show as unstaged. Its ref `refs/hive/base` is a commit on top of HEAD with those changes, so that
bisection can include them. This works for shallow clones, sparse checkouts, linked worktrees, a
detached HEAD, an unfinished merge and SHA-256 repositories.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import anyio

from agents.sandbox.sandbox import temporary_folder
from agents.workspace.dependencies.linking import copy_translating_links, is_vacant
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.filters import FilteredFiles
from agents.workspace.git.trees import (
    SUBMODULE_MODE,
    differences,
    nested_repository_files,
    untracked,
    with_entries,
    write_tree,
)
from agents.workspace.shared import SharedState, checked_name
from agents.workspace.source import SourceCheckout

CHECK_PREFIX = "check-"
"""Starts the name of a workspace that no bee owns, and that is always built clean."""


class WorkspaceFolder:
    """A workspace's folder: the bee's files in `root`, and hive's own state outside of `root`."""

    def __init__(
        self, shared: SharedState, bee: str, root: Path | None = None, within: Path | None = None
    ) -> None:
        """Pass `root` to use an existing folder elsewhere, which is never built or removed.

        `within` is the session's folder, if that is not its current one.
        """
        self.path = (within or shared.folder) / checked_name(bee)
        # Keep the checkout's name, since some tools name the project after its folder. Replace
        # special characters, so that a translated path needs no quoting in a command.
        name = re.sub(r"^$|[^\w.@+-]", "_", shared.checkout.root.name)
        self.root = root or self.path / "files" / name
        self.external_venv = self.path / "python"
        self.private = self.path / "sandbox"
        self._shared = shared
        self._bee = bee
        self._archive = shared.archive
        self._built_marker = self.path / "whole"
        self._index = self.path / "index"
        self._known_commits = self.path / "known"
        self._excludes = self.path / "excludes"
        self._excluded_paths = self.path / "left out"
        self._setup_trees = self.path / "set up"
        self._filtered = FilteredFiles(shared.checkout, self.root, self.path)
        # Checkpoints use the archive and a private index, never the bee's own .git.
        self._git = shared.archive.git.with_work_tree(self.root, self._index)
        self._options = [f"--exclude-from={self._excludes}"]

    @property
    def is_built(self) -> bool:
        """Whether the build and the set-up command finished, and the root still exists."""
        return self._built_marker.exists() and self.root.is_dir()

    @property
    def built_at(self) -> int:
        """When that was, in nanoseconds by the file system's clock."""
        return self._built_marker.stat().st_mtime_ns

    async def mark_built(self) -> None:
        self._built_marker.touch()
        await self._archive.forget_left(self._bee)

    async def build(self, head: str, base: str, tree: str, source: SourceCheckout) -> None:
        """Check out `tree`, and add a repository at `head` and the dependencies.

        If the folder was removed before, it gets the files that it had then, with the work of an
        interrupted call. It builds at the final path, because virtual environments contain their
        own path. Call it inside `archive.writing()`.
        """
        left = await self._archive.left_by(self._bee)
        await self.remove()
        self._shared.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.mkdir(parents=True)
        self._excludes.write_bytes(os.fsencode(source.excludes))
        # Excluding the copied files is not enough: a .gitignore, which the bee can edit, overrides
        # the excludes.
        self._exclude(source.copied)
        await self._archive.keep(self._bee, [base, tree])
        await self._git("read-tree", "--reset", "-u", left or tree)
        await self._create_repository(head, base, source)
        await self._filtered.provide(source.filtered, base, self._git, self._shared.environ)
        await anyio.to_thread.run_sync(self._add_untracked_files, source)

    async def exclude_setup_changes(self) -> None:
        """Keep what the set-up command has just created or changed out of every checkpoint."""
        async with self._archive.writing():
            self._exclude(await untracked(self._git, self._archive.git, self._options))
            before, after = await self._git("write-tree"), await self._write_tree()
            if before != after:
                self._setup_trees.write_text(f"{before} {after}")

    async def record(self) -> str:
        """Save the current files in the archive, and return their tree."""
        self._check_root()
        async with self._archive.writing():
            self._index.with_suffix(".lock").unlink(missing_ok=True)
            tree = await self._write_tree()
            return await self._without_setup_changes(tree) if self._setup_trees.exists() else tree

    async def files(self) -> list[str]:
        """List the tracked files and the new ones that are not ignored, also in submodules."""
        self._check_root()
        new = await untracked(self._git, self._archive.git, self._options)
        files = set(new)
        for entry in await self._git.paths("ls-files", "--stage"):
            kind, path = entry.split("\t", 1)
            if kind.startswith(SUBMODULE_MODE) and (self.root / path).is_dir():
                inner = await nested_repository_files(self.root / path, self._archive.git)
                files.update(f"{path}/{each}" for each in inner)
            else:
                files.add(path)
        return sorted(files)

    async def record_repository(self) -> None:
        """Save what the bee committed, stashed or staged in the archive."""
        git_dir = self.root / ".git"
        if not (git_dir / "objects").is_dir():
            return
        async with self._archive.writing():
            work = await _archive_git_work(
                git_dir, self._git, known=self._known_commits.read_text().split()
            )
            await self._archive.keep(self._bee, work)

    async def leave(self, tree: str) -> None:
        """Have the next build start from `tree`."""
        if not self._bee.startswith(CHECK_PREFIX):
            await self._archive.leave(self._bee, tree)

    async def remove(self) -> None:
        self._built_marker.unlink(missing_ok=True)
        for folder in (temporary_folder(self.private), self.path):
            if folder.exists() and not folder.is_symlink():
                await anyio.to_thread.run_sync(remove_tree, folder)

    def exclude_copy_of(self, path: Path) -> None:
        """Keep the workspace's copy of an ignored file or folder out of every checkpoint."""
        files = path.rglob("*") if path.is_dir() else [path]
        self._exclude([str(each.relative_to(self._shared.checkout.root)) for each in files])

    def _exclude(self, paths: list[str]) -> None:
        with self._excluded_paths.open("ab") as listing:
            listing.write(os.fsencode(terminated(paths, "\0")))

    async def _write_tree(self) -> str:
        left_out = set(os.fsdecode(self._excluded_paths.read_bytes()).split("\0"))
        unchanged = await self._filtered.reset_unchanged(self._git)
        tree = await write_tree(self._git, self._archive.git, self._options, left_out | unchanged)
        await self._archive.keep(self._bee, [tree])
        return tree

    async def _without_setup_changes(self, tree: str) -> str:
        """Revert the set-up command's changes in the files that the bee has not changed since."""
        before, after = self._setup_trees.read_text().split()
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
        await self._archive.create_repository(self.root)
        (git_dir / "info").mkdir()
        shutil.copy(self._excludes, git_dir / "info/exclude")
        refs = {**source.refs, "refs/hive/base": base}
        packed = terminated(f"{target} {name}" for name, target in refs.items())
        (git_dir / "packed-refs").write_bytes(os.fsencode(packed))
        self._known_commits.write_text(terminated(refs.values()))
        position = f"ref: {source.branch}" if refs.get(source.branch) == head else head
        (git_dir / "HEAD").write_bytes(os.fsencode(f"{position}\n"))
        shutil.copy2(self._index, git_dir / "index")
        await Git.isolated(self.root, self._shared.environ)("read-tree", "--reset", head)

    def _add_untracked_files(self, source: SourceCheckout) -> None:
        source.dependencies.mirror(self.root, self.external_venv)
        translate = source.dependencies.path_mapping(self.root, self.external_venv)
        for path in source.copied:
            if is_vacant(self.root / path, self.root):
                copy_translating_links(
                    self._shared.checkout.root / path, self.root / path, translate
                )


def remove_tree(top: Path) -> None:
    # Go's module cache and tests of file permissions leave read-only folders behind.
    for folder, inner, _ in os.walk(top):
        for path in (Path(folder, name) for name in inner):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    shutil.rmtree(top)


# Matches the hash in a ref file, or the new hash in a line of a reflog.
_OBJECT_NAME = re.compile(r"(?m)^(?:[0-9a-f]{40,64} )?([0-9a-f]{40,64})\b")


async def _archive_git_work(git_dir: Path, archive: Git, known: Iterable[str]) -> list[str]:
    """Copy a bee's own commits and staged tree into the archive, and return their hashes.

    Whatever is reachable from a `known` commit is skipped. The repository is read as plain files,
    so its configuration, which the bee can edit, has no effect.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as pack:
        index = Path(scratch, "index")
        git = archive.using(GIT_OBJECT_DIRECTORY=git_dir / "objects", GIT_INDEX_FILE=index)
        staged = await _staged_trees(git, git_dir / "index", index)
        revisions = terminated([*_ref_targets(git_dir), *staged, *(f"^{name}" for name in known)])
        walk = ("rev-list", "--ignore-missing", "--stdin")
        commits = await git(*walk, feed=revisions)
        if objects := await git(*walk, "--objects", "--no-object-names", feed=revisions):
            await git.spool("pack-objects", "--local", "--stdout", feed=f"{objects}\n", sink=pack)
            await archive.pipe("unpack-objects", source=pack, sink=None)
    return [*commits.split(), *staged]


async def _staged_trees(git: Git, index: Path, copy: Path) -> list[str]:
    if not index.is_file():
        return []
    shutil.copy(index, copy)
    # An index with conflicts cannot be written as a tree. Both sides are commits, which are saved.
    return [] if await git.paths("ls-files", "--unmerged") else [await git("write-tree")]


def _ref_targets(git_dir: Path) -> set[str]:
    globs = ("HEAD", "packed-refs", "refs/**/*", "logs/**/*")
    files = (file for glob in globs for file in git_dir.glob(glob) if file.is_file())
    return {name for file in files for name in _OBJECT_NAME.findall(os.fsdecode(file.read_bytes()))}

"""One workspace on disk: how it is built, checkpointed and removed.

A workspace is a git repository at the user's HEAD, in which their staged and unstaged changes both
show as unstaged. Its ref `refs/hive/base` is a commit on top of HEAD with those changes, so that
bisection can include them. It has the user's sparse patterns, and is a partial clone if theirs is.
"""

import os
import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

import anyio

from agents.sandbox.sandbox import temporary_folder
from agents.workspace.dependencies.linking import copy_translating_links, is_vacant
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.fetching import Requests
from agents.workspace.git.filters import FilteredFiles
from agents.workspace.git.own_work import archive_git_work
from agents.workspace.git.sparse import skipped_files
from agents.workspace.git.trees import (
    SUBMODULE_MODE,
    differences,
    nested_repository_files,
    tree_of_index,
    untracked,
    update_index,
    with_entries,
)
from agents.workspace.shared import SharedState, checked_name
from agents.workspace.sharing import link_files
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
        self._reading_marker = self.path / "for reading"
        self._linked_marker = self.path / "linked"
        self._skipped = self.path / "skipped"
        self.requests = Requests(self.path)
        self._filtered = FilteredFiles(shared.checkout, self.root, self.requests)
        # Only for a repository in which no command has written yet.
        self._own_git = Git.isolated(self.root, shared.environ)
        self._last_written = b"", ""
        """The checksum of the index when it was last written as a tree, and that tree."""
        self._options = [f"--exclude-from={self._excludes}"]

    @property
    def _git(self) -> Git:
        # Checkpoints use the archive and a private index, never the bee's own .git.
        git = self._archive.git.with_work_tree(self.root, self._index)
        # With this, git notices a file that has appeared outside the sparse patterns.
        git = git.with_config("core.sparseCheckout=true")
        return git.with_config("core.trustctime=false") if self.is_for_reading else git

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

    @property
    def is_for_reading(self) -> bool:
        """Whether its files may be another workspace's too, so that nothing may write to them."""
        return self._reading_marker.exists()

    @property
    def fetching_git(self) -> Git:
        """Git in the archive, which fetches the objects that a partial clone lacks."""
        git = self._archive.git
        for name, value in self.requests.git_settings().items():
            git = git.with_config(f"{name}={value}")
        return git

    async def build(
        self, head: str, base: str, tree: str, source: SourceCheckout, *, to_read: bool
    ) -> None:
        """Check out `tree`, and add a repository at `head` and the dependencies.

        If the folder was removed before, it gets the files that it had then, with the work of an
        interrupted call. It builds at the final path, because virtual environments contain their
        own path. With `to_read`, it shares its files. Call it inside `archive.writing()`.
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
        await self._create_repository(head, base, source)
        if to_read:
            self._reading_marker.touch()
            tree = await self._archive.git("rev-parse", f"{left or tree}^{{tree}}")
            async with self._shared.lenders.joining(self._bee, (base, tree)) as name:
                lender = WorkspaceFolder(self._shared, name) if name else None
                is_there = lender and lender.root.is_dir()
                await self._fill(head, base, tree, source, lender if is_there else None)
        else:
            await self._fill(head, base, left or tree, source)
        await anyio.to_thread.run_sync(source.dependencies.mirror, self.root, self.external_venv)

    async def make_writable(self, head: str, base: str, source: SourceCheckout) -> None:
        """Stop sharing files. It works in place, as other calls may be reading them."""
        await self._shared.lenders.leave(self._bee)
        if self._linked_marker.exists():
            tree = await tree_of_index(self._git)
            self._built_marker.unlink()
            # An index with no time stamps makes git replace every file.
            await self._git("read-tree", tree)
            await anyio.to_thread.run_sync(self._unlink_copied)
            await anyio.to_thread.run_sync(remove_tree, self.root / ".git")
            await self._create_repository(head, base, source)
            await self._fill(head, base, tree, source)
            self._linked_marker.unlink()
            self._built_marker.touch()
        self._reading_marker.unlink()

    async def update(self, old: str, new: str) -> None:
        """Make the changes between two trees. If work is in their way, remove the folder."""
        try:
            await self._git("read-tree", "-m", "-u", old, new)
        except WorkspaceError:
            await self.remove()

    def skipped_files(self) -> set[str]:
        """Return the files that the sparse patterns left out when the workspace was built."""
        if not self._skipped.exists():
            return set()
        return set(os.fsdecode(self._skipped.read_bytes()).split("\0")[:-1])

    async def exclude_setup_changes(self) -> None:
        """Keep what the set-up command has just created or changed out of every checkpoint."""
        async with self._archive.writing():
            self._exclude(await untracked(self._git, self._archive.git, self._options))
            before, after = await tree_of_index(self._git), await self._write_tree()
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
        for entry in await self._git.paths("ls-files", "--stage", "-t"):
            if entry[0] == "S":
                continue
            kind, path = entry[2:].split("\t", 1)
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
            work = await archive_git_work(
                git_dir, self._git, known=self._known_commits.read_text().split()
            )
            await self._archive.keep(self._bee, work)

    async def leave(self, tree: str) -> None:
        """Have the next build start from `tree`."""
        if not self._bee.startswith(CHECK_PREFIX):
            await self._archive.leave(self._bee, tree)

    async def remove(self) -> None:
        await self._shared.lenders.leave(self._bee)
        self._shared.fetcher.stop_serving(self.requests)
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
        left_out |= await self._filtered.reset_unchanged(self._git)
        kept = _LeftOut(self, left_out)
        await update_index(self._git, self._archive.git, self._options, kept)
        checksum, tree = self._last_written
        if not checksum or checksum != self._index_checksum():
            tree = await tree_of_index(self._git)
            self._last_written = self._index_checksum(), tree
        if not self._shared.origin:  # Otherwise the origin keeps it, and nothing prunes here.
            await self._archive.keep(self._bee, [tree])
        return tree

    def _index_checksum(self) -> bytes:
        """Return the end of the index, where git puts a hash of all the rest, if it has one."""
        with suppress(OSError), self._index.open("rb") as index:
            index.seek(-20, os.SEEK_END)
            return index.read().strip(b"\0")
        return b""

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
        if source.sparse:
            await source.sparse.install(self._own_git)
        if await self._shared.fetcher.is_partial():
            self.requests.play_remote(head)
            for setting in self.requests.git_settings().items():
                await self._own_git("config", *setting)
            self._shared.fetcher.serve(self.requests)

    async def _fill(
        self,
        head: str,
        base: str,
        tree: str,
        source: SourceCheckout,
        lender: "WorkspaceFolder | None" = None,
    ) -> None:
        """Write the files of `tree` and the copied ones, or link them from a `lender`."""
        if lender:
            await self._link_from(lender, source)
        else:
            await self._check_out(head, tree, source)
        shutil.copy2(self._index, self.root / ".git/index")
        await self._own_git("read-tree", "--reset", head)
        await self._filtered.provide(
            source.filtered, base, self._git, self._own_git, is_linked=bool(lender)
        )
        await anyio.to_thread.run_sync(self._add_copied_files, source)

    async def _check_out(self, head: str, tree: str, source: SourceCheckout) -> None:
        git = self._own_git.using(GIT_INDEX_FILE=self._index)
        await git("read-tree", "--reset", "-u", tree)
        if not source.sparse:
            return
        # A file that the user or the bee has changed is there, whatever the patterns say.
        skipped = await skipped_files(git)
        changed = skipped.intersection(each.path for each in await differences(git, head, tree))
        names = terminated(changed, "\0")
        await git("update-index", "--no-skip-worktree", "-z", "--stdin", feed=names)
        await git("checkout-index", "--force", "--index", "-z", "--stdin", feed=names)
        self._skipped.write_bytes(os.fsencode(terminated(skipped - changed, "\0")))

    async def _link_from(self, lender: "WorkspaceFolder", source: SourceCheckout) -> None:
        for folder in (lender, self):
            folder._linked_marker.touch()
            # A new link changes a file's ctime, for which git would read the file again.
            await folder._own_git("config", "core.trustctime", "false")
        for file in filter(Path.exists, (lender._index, lender._skipped)):
            shutil.copy2(file, self.path)
        paths = [each[2:] for each in await self._git.paths("ls-files", "-t") if each[0] != "S"]

        def link() -> None:
            copies = (lender.root / path for path in source.copied)
            plain = {str(e.relative_to(lender.root)) for e in copies if _is_plain_file(e)}
            link_files(plain.union(paths), lender.root, self.root)
            own = filter(Path.is_file, lender.path.glob("originals/**/*"))
            link_files((str(e.relative_to(lender.path)) for e in own), lender.path, self.path)

        await anyio.to_thread.run_sync(link)

    def _add_copied_files(self, source: SourceCheckout) -> None:
        translate = source.dependencies.path_mapping(self.root, self.external_venv)
        for path in source.copied:
            if is_vacant(self.root / path, self.root):
                copy_translating_links(
                    self._shared.checkout.root / path, self.root / path, translate
                )

    def _unlink_copied(self) -> None:
        """Replace each shared file that git does not write with a copy."""
        draft = self.path / "draft"
        for path in os.fsdecode(self._excluded_paths.read_bytes()).split("\0")[:-1]:
            if _is_plain_file(file := self.root / path) and file.stat().st_nlink > 1:
                shutil.copy2(file, draft)
                draft.replace(file)


def _is_plain_file(file: Path) -> bool:
    return file.is_file() and file.resolve() == file


class _LeftOut:
    """The paths that a checkpoint leaves as they are in the index."""

    def __init__(self, folder: WorkspaceFolder, paths: set[str]) -> None:
        self._root = folder.root
        self._paths = paths
        self._skipped = cache(folder.skipped_files)

    def __contains__(self, path: object) -> bool:
        # A bee that widens the sparse patterns and narrows them again has deleted nothing.
        is_gone = not os.path.lexists(f"{self._root}/{path}")
        return path in self._paths or (is_gone and path in self._skipped())


def remove_tree(top: Path) -> None:
    # Go's module cache and tests of file permissions leave read-only folders behind.
    for folder, inner, _ in os.walk(top):
        for path in (Path(folder, name) for name in inner):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    shutil.rmtree(top)

"""Records a folder's files as a git tree, and compares two trees."""

import os
import tempfile
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from posixpath import dirname
from typing import IO

import anyio

from agents.support.concurrency import gather
from agents.workspace.excerpt import MAX_SECRET_LENGTH, masked_head
from agents.workspace.git.client import Git, printable, terminated
from agents.workspace.git.lfs import same_as_pointers
from store.errors import unwrap_exception_group
from store.events.bee import Change
from store.masking import Masker

OUTPUT_FOLDER = ".hive-output"
"""The folder in a workspace where hive saves long tool outputs."""
NEVER_RECORDED = ("node_modules", "__pycache__/", f"/{OUTPUT_FOLDER}/")
"""Ignore patterns for what no snapshot or checkpoint picks up as a new file."""
SUBMODULE_MODE = "160000"
"""The mode of a submodule in a tree."""
MAX_CHANGED_PATHS = 1000
MAX_UNTRACKED_BYTES = 50 << 20
"""A larger untracked file of the checkout is not stored, and workspaces get a copy of it."""
MAX_ADDED_TEXT = 64_000
"""How many characters of added lines a `Change` holds."""
_EXCLUDED = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in NEVER_RECORDED)]


@dataclass(frozen=True)
class TreeEntry:
    """A file in a git tree: its mode and the hash of its content."""

    mode: str
    object: str

    @property
    def exists(self) -> bool:
        return self.mode != "000000"


@dataclass(frozen=True)
class Difference:
    """A file that differs between two trees. The two paths differ only if it was renamed."""

    old_path: str
    path: str
    old: TreeEntry
    new: TreeEntry


async def differences(git: Git, before: str, after: str, renames: bool = False) -> list[Difference]:
    """List the files that differ between two trees or commits."""
    if before == after:
        return []
    options = ["-M"] if renames else []
    fields = iter(await git.paths("diff-tree", "-r", *options, before, after))
    found = []
    for header in fields:
        old_mode, mode, old, new, status = header.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        found.append(Difference(old_path, path, TreeEntry(old_mode, old), TreeEntry(mode, new)))
    return found


async def with_entries(git: Git, tree: str, entries: Iterable[tuple[str, TreeEntry]]) -> str:
    """Return `tree` with these entries set. An entry that does not exist removes its path."""
    lines = (f"{entry.mode} {entry.object}\t{path}" for path, entry in entries)
    with tempfile.TemporaryDirectory() as scratch:
        index = git.using(GIT_INDEX_FILE=Path(scratch, "index"))
        await index("read-tree", tree)
        await index("update-index", "-z", "--index-info", feed=terminated(lines, "\0"))
        return await tree_of_index(index)


async def write_tree(
    git: Git,
    safe_git: Git,
    options: Sequence[str] = (),
    left_out: Container[str] = (),
    oversized: list[str] | None = None,
) -> str:
    """Call `update_index`, and return the hash of the index's tree."""
    await update_index(git, safe_git, options, left_out, oversized)
    return await tree_of_index(git)


async def update_index(
    git: Git,
    safe_git: Git,
    options: Sequence[str] = (),
    left_out: Container[str] = (),
    oversized: list[str] | None = None,
) -> None:
    """Update the index from the working tree.

    This does not use `git add`, which runs git inside nested repositories, under their own
    configuration, and records none of their files. The paths in `left_out` stay as they are.
    With `oversized`, the untracked files over `MAX_UNTRACKED_BYTES` are listed there instead.
    """
    searches = {
        "changed": partial(_changed, git, left_out),
        "new": partial(untracked, git, safe_git, options),
    }
    with unwrap_exception_group():
        changed, new = (await gather(searches)).values()
    new = [path for path in new if path not in left_out]
    if oversized is not None:
        oversized += (found := too_large(git.folder, new))
        new = [path for path in new if path not in found]
    # Git fails on a pipe, a socket or a path below a symlink, so record those as deleted.
    gone = {path for path in changed if not _recordable(git.folder, path)}
    present = [path for path in dict.fromkeys([*changed, *new]) if path not in gone]
    for how, paths in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], present)):
        if paths:
            await git("update-index", *how, "-z", "--stdin", feed=terminated(paths, "\0"))


async def _changed(git: Git, left_out: Container[str]) -> list[str]:
    changed = await git.paths("diff-files", "--name-only", "--ignore-submodules=dirty")
    changed = [path for path in changed if path not in left_out]
    same = await same_as_pointers(git, changed)
    return [path for path in changed if path not in same]


async def tree_of_index(git: Git) -> str:
    """Write the index as a tree. A partial clone need not have the content of every file."""
    return await git("write-tree", "--missing-ok")


async def untracked(git: Git, safe_git: Git, options: Sequence[str] = ()) -> list[str]:
    """List the untracked files, also those in nested repositories.

    Ignored files, `NEVER_RECORDED` and virtual environments are left out.
    """
    found = []
    for path in await git.paths("ls-files", "--others", *_EXCLUDED, *options):
        if path.endswith("/"):
            found += [
                path + inner for inner in await nested_repository_files(git.folder / path, safe_git)
            ]
        else:
            found.append(path)

    @cache
    def in_environment(path: str) -> bool:
        if not path:
            return False
        return os.path.lexists(git.folder / path / "pyvenv.cfg") or in_environment(dirname(path))

    return [path for path in found if not in_environment(path)]


def too_large(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the files among `paths` that have more than `MAX_UNTRACKED_BYTES`."""
    found = []
    for path in paths:
        with suppress(OSError):
            found += [path] * ((root / path).lstat().st_size > MAX_UNTRACKED_BYTES)
    return found


async def nested_repository_files(folder: Path, safe_git: Git) -> list[str]:
    """List the files of a nested repository, without running git under its configuration.

    `safe_git` can be any repository whose configuration is trusted.
    """
    with tempfile.TemporaryDirectory() as scratch:
        return await untracked(safe_git.with_work_tree(folder, Path(scratch, "no index")), safe_git)


async def compare(git: Git, before: str, after: str, masker: Masker) -> Change:
    """Describe the change between two trees: the changed paths, and the added lines, masked."""
    trees = before, after
    # A diff needs memory in proportion to the file, so treat a huge file as binary.
    limited = git.with_config("core.bigFileThreshold=16m")
    with tempfile.TemporaryFile() as patch, unwrap_exception_group():
        options = ("-p", "-U0", "--diff-filter=d", "--output-indicator-new=>")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(partial(limited.spool, sink=patch), "diff-tree", *options, *trees)
            paths = await git.paths("diff-tree", "-r", "--name-only", *trees)
        written = _added_lines(patch, masker)
    names = tuple(map(printable, paths[:MAX_CHANGED_PATHS]))
    return Change(tree=after, paths=names, written=written, before=before)


def _added_lines(patch: IO[bytes], masker: Masker) -> str:
    added = bytearray()
    starts_line, is_added = True, False
    while piece := patch.readline(MAX_ADDED_TEXT):
        if starts_line:
            is_added = piece.startswith(b">")
        if is_added:
            added += piece[1:] if starts_line else piece
        if len(added) > MAX_ADDED_TEXT + MAX_SECRET_LENGTH:
            return masked_head(added.decode(errors="replace"), masker)[:MAX_ADDED_TEXT]
        starts_line = piece.endswith(b"\n")
    return masker.mask(added.decode(errors="replace"))[:MAX_ADDED_TEXT]


def _recordable(root: Path, name: str) -> bool:
    path = root / name
    if os.path.realpath(path.parent) != str(path.parent):
        return False
    return path.is_symlink() or path.is_file() or path.is_dir()

"""Records a folder's files as a git tree, and compares two trees."""

import os
import tempfile
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from posixpath import dirname
from typing import IO

from agents.workspace.excerpt import MARGIN, masked_start
from agents.workspace.git.client import Git, printable, terminated
from store.events.bee import Change
from store.masking import Masker

OUTPUTS = ".hive-output"
NEVER_RECORDED = ("node_modules", "__pycache__/", f"/{OUTPUTS}/")
SUBMODULE = "160000"
"""The mode of a submodule in a tree."""
MOST_PATHS = 1000
MOST_WRITTEN = 64_000
_EXCLUDED = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in NEVER_RECORDED)]


@dataclass(frozen=True)
class Entry:
    mode: str
    object: str

    @property
    def exists(self) -> bool:
        return self.mode != "000000"


@dataclass(frozen=True)
class Difference:
    """One file in two trees. The paths differ only if it was renamed."""

    old_path: str
    path: str
    old: Entry
    new: Entry


async def differences(git: Git, before: str, after: str, renames: bool = False) -> list[Difference]:
    options = ["-M"] if renames else []
    fields = iter(await git.paths("diff-tree", "-r", *options, before, after))
    found = []
    for header in fields:
        old_mode, mode, old, new, status = header.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        found.append(Difference(old_path, path, Entry(old_mode, old), Entry(mode, new)))
    return found


async def with_entries(git: Git, tree: str, entries: Iterable[tuple[str, Entry]]) -> str:
    """Return the tree with these entries put in, and those that do not exist taken out."""
    lines = (f"{entry.mode} {entry.object}\t{path}" for path, entry in entries)
    with tempfile.TemporaryDirectory() as scratch:
        index = git.using(GIT_INDEX_FILE=Path(scratch, "index"))
        await index("read-tree", tree)
        await index("update-index", "-z", "--index-info", feed=terminated(lines, "\0"))
        return await index("write-tree")


async def write_tree(
    git: Git, plain: Git, options: Sequence[str] = (), left_out: Container[str] = ()
) -> str:
    """Bring the index up to date with the files, and return its tree.

    `git add` would do, but it runs git inside nested repositories, under their configuration, and
    records none of their files.
    """
    changed = await git.paths("diff-files", "--name-only", "--ignore-submodules=dirty")
    new = [path for path in await untracked(git, plain, options) if path not in left_out]
    # Git gives up at a pipe or a socket, and at a path beyond a link.
    gone = {path for path in changed if not _recordable(git.folder, path)}
    present = [path for path in dict.fromkeys([*changed, *new]) if path not in gone]
    for how, paths in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], present)):
        if paths:
            await git("update-index", *how, "-z", "--stdin", feed=terminated(paths, "\0"))
    return await git("write-tree")


async def untracked(git: Git, plain: Git, options: Sequence[str] = ()) -> list[str]:
    """List the new files, in nested repositories too, that are neither ignored nor dependencies."""
    found = []
    for path in await git.paths("ls-files", "--others", *_EXCLUDED, *options):
        if path.endswith("/"):
            found += [path + inner for inner in await files_under(git.folder / path, plain)]
        else:
            found.append(path)

    @cache
    def in_environment(path: str) -> bool:
        if not path:
            return False
        return os.path.lexists(git.folder / path / "pyvenv.cfg") or in_environment(dirname(path))

    return [path for path in found if not in_environment(path)]


async def files_under(folder: Path, plain: Git) -> list[str]:
    """List a nested repository's files. `plain` is any repository whose configuration is safe."""
    with tempfile.TemporaryDirectory() as scratch:
        return await untracked(plain.over(folder, Path(scratch, "no index")), plain)


async def compare(git: Git, before: str, after: str, masker: Masker) -> Change:
    paths = await git.paths("diff-tree", "-r", "--name-only", before, after)
    # Comparing lines takes memory in step with the file, so a huge one counts as binary.
    frugal = git.configured("core.bigFileThreshold=16m")
    with tempfile.TemporaryFile() as patch:
        options = ("-p", "-U0", "--diff-filter=d", "--output-indicator-new=>")
        await frugal.spool("diff-tree", *options, before, after, sink=patch)
        written = _added_lines(patch, masker)
    names = tuple(map(printable, paths[:MOST_PATHS]))
    return Change(tree=after, paths=names, written=written, before=before)


def _added_lines(patch: IO[bytes], masker: Masker) -> str:
    added = bytearray()
    starts_line, is_added = True, False
    while piece := patch.readline(MOST_WRITTEN):
        if starts_line:
            is_added = piece.startswith(b">")
        if is_added:
            added += piece[1:] if starts_line else piece
        if len(added) > MOST_WRITTEN + MARGIN:
            return masked_start(added.decode(errors="replace"), masker)[:MOST_WRITTEN]
        starts_line = piece.endswith(b"\n")
    return masker.mask(added.decode(errors="replace"))[:MOST_WRITTEN]


def _recordable(root: Path, name: str) -> bool:
    path = root / name
    if os.path.realpath(path.parent) != str(path.parent):
        return False
    return path.is_symlink() or path.is_file() or path.is_dir()

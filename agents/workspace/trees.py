"""Records a folder's files as a git tree, and compares two trees."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agents.workspace.excerpt import MARGIN, masked_start
from agents.workspace.git import Git, printable, terminated
from store.events.bee import Change
from store.masking import Masker

OUTPUTS = ".hive-output"
NEVER_RECORDED = ("node_modules", "__pycache__/", f"/{OUTPUTS}/")
MOST_PATHS = 1000
MOST_WRITTEN = 64_000
_EXCLUDED = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in NEVER_RECORDED)]


async def write_tree(git: Git, plain: Git, options: Sequence[str] = ()) -> str:
    """Bring the index up to date with the files, and return its tree.

    `git add` would do, but it runs git inside nested repositories, under their configuration, and
    records none of their files.
    """
    changed = await git.paths("diff-files", "--name-only", "--ignore-submodules=dirty")
    new = await untracked(git, plain, options)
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
    marks = (path for path in found if path.endswith("/pyvenv.cfg"))
    environments = tuple(mark.removesuffix("pyvenv.cfg") for mark in marks)
    return [path for path in found if not path.startswith(environments)]


async def files_under(folder: Path, plain: Git) -> list[str]:
    """List a nested repository's files. `plain` is any repository whose configuration is safe."""
    with tempfile.TemporaryDirectory() as scratch:
        return await untracked(plain.over(folder, Path(scratch, "no index")), plain)


async def compare(git: Git, before: str, after: str, masker: Masker) -> Change:
    paths = await git.paths("diff-tree", "-r", "--name-only", before, after)
    with tempfile.TemporaryFile() as patch:
        await git.spool("diff-tree", "-p", "-U0", "--diff-filter=d", "--output-indicator-new=>",
                        before, after, sink=patch)  # fmt: skip
        added = bytearray()
        starts_line, is_added = True, False
        while len(added) <= MOST_WRITTEN + MARGIN and (piece := patch.readline(MOST_WRITTEN)):
            if starts_line:
                is_added = piece.startswith(b">")
            if is_added:
                added += piece[1:] if starts_line else piece
            starts_line = piece.endswith(b"\n")
    text = added.decode(errors="replace")
    whole = len(added) <= MOST_WRITTEN + MARGIN
    written = masker.mask(text) if whole else masked_start(text, masker)
    listed = tuple(map(printable, paths[:MOST_PATHS]))
    return Change(tree=after, paths=listed, written=written[:MOST_WRITTEN])


def _recordable(root: Path, name: str) -> bool:
    path = root / name
    if os.path.realpath(path.parent) != str(path.parent):
        return False
    return path.is_symlink() or path.is_file() or path.is_dir()

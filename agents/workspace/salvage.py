"""Saves what a bee committed, stashed or staged, before its repository is removed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agents.workspace.git import Git, terminated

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

"""Saves what a bee has committed, stashed or staged in its workspace's own repository."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agents.workspace.git.client import Git, terminated
from agents.workspace.git.transfer import unpack
from agents.workspace.git.trees import tree_of_index

# Matches the hash in a ref file, or the new hash in a line of a reflog.
_OBJECT_NAME = re.compile(r"(?m)^(?:[0-9a-f]{40,64} )?([0-9a-f]{40,64})\b")


async def archive_git_work(git_dir: Path, archive: Git, known: Iterable[str]) -> list[str]:
    """Copy a bee's own commits and staged tree into the archive, and return their hashes.

    Whatever is reachable from a `known` commit is skipped. The repository is read as plain files,
    so its configuration, which the bee can edit, has no effect.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as pack:
        index = Path(scratch, "index")
        git = archive.using(GIT_OBJECT_DIRECTORY=git_dir / "objects", GIT_INDEX_FILE=index)
        staged = await _staged_trees(git, git_dir / "index", index)
        revisions = terminated([*_ref_targets(git_dir), *staged, *(f"^{name}" for name in known)])
        walk = ("rev-list", "--ignore-missing", "--missing=allow-any", "--stdin")
        commits = await git(*walk, feed=revisions)
        if objects := await git(*walk, "--objects", "--no-object-names", feed=revisions):
            await git.spool("pack-objects", "--local", "--stdout", feed=f"{objects}\n", sink=pack)
            await unpack(archive, pack)
    return [*commits.split(), *staged]


async def _staged_trees(git: Git, index: Path, copy: Path) -> list[str]:
    if not index.is_file():
        return []
    shutil.copy(index, copy)
    # An index with conflicts cannot be written as a tree. Both sides are commits, which are saved.
    return [] if await git.paths("ls-files", "--unmerged") else [await tree_of_index(git)]


def _ref_targets(git_dir: Path) -> set[str]:
    globs = ("HEAD", "packed-refs", "refs/**/*", "logs/**/*")
    files = (file for glob in globs for file in git_dir.glob(glob) if file.is_file())
    return {name for file in files for name in _OBJECT_NAME.findall(os.fsdecode(file.read_bytes()))}

"""Puts the user's own versions of some files into a tree."""

import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from agents.workspace.git.client import Git, terminated
from agents.workspace.git.conflicts import blocking_parent
from agents.workspace.shared import WorkspaceEnvironment


def writing_aside(shared: WorkspaceEnvironment, objects: Path, index: Path) -> Git:
    """Return git with the user's configuration, which writes nothing in their git directory."""
    user = shared.user.using(GIT_OBJECT_DIRECTORY=objects, GIT_INDEX_FILE=index)
    for setting in ("core.sparseCheckout", "index.sparse", "core.ignoreStat"):
        user = user.configured(f"{setting}=false")
    return user


async def with_users_files(shared: WorkspaceEnvironment, tree: str, paths: Collection[str]) -> str:
    """Like `as_they_are`, and the new objects go to the archive. Inside `archive.writing()`."""
    with tempfile.TemporaryDirectory() as scratch:
        user = writing_aside(shared, shared.archive.objects, Path(scratch, "index"))
        return await as_they_are(user, tree, paths)


async def as_they_are(user: Git, tree: str, paths: Collection[str]) -> str:
    """Return `tree` with the user's own version of each path, ignored and untracked ones too."""
    spellings = Counter(path.casefold() for path in paths)

    def is_present(path: str) -> bool:
        place = user.folder / path
        if blocking_parent(user.folder, path) or not (place.is_symlink() or place.is_file()):
            return False
        # Some file systems find both names of a file whose letter case the patch changes.
        return spellings[path.casefold()] == 1 or _is_spelt_so(user.folder, path)

    present = set(filter(is_present, paths))
    await user("read-tree", tree)
    absent = set(paths) - present
    for how, some in ((["--force-remove"], absent), (["--add", "--replace"], present)):
        if some:
            await user("update-index", *how, "-z", "--stdin", feed=terminated(sorted(some), "\0"))
    return await user("write-tree")


def _is_spelt_so(folder: Path, path: str) -> bool:
    for name in path.split("/"):
        if name not in (entry.name for entry in folder.iterdir()):
            return False
        folder /= name
    return True

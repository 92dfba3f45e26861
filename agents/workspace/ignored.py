"""Decides which of the files that git ignores in the user's checkout a chat's queen sees."""

import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from agents.workspace.git.client import Git

MAX_HIDDEN = 1000
"""The most files and folders that a chat's sandbox hides. Each takes a mount."""

_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta")
_BUILT = re.compile(
    r"""(?x)
    node_modules | vendor | deps | Pods | \.yarn | \.pnp\..* | \.tox | \.nox | \.pixi | \.eggs
    | __pycache__ | target | _?build | dist | out | obj | bin | cmake-build-.* | CMakeFiles
    | \.(gradle|next|nuxt|svelte-kit|turbo|dart_tool|build|hypothesis|nyc_output|\w+[_-]cache)
    | \.(python|node|ruby|java)-version | \.tool-versions | \.nvmrc | _version\.py
    | \.coverage.* | coverage(\.xml)? | htmlcov | \.eslintcache | \.DS_Store
    | .*\.(py[cod]|[oad]|so|dylib|class|jar|egg-info|tsbuildinfo|lock) | package-lock\.json
    """
)
"""The names of what package managers install and builds write."""


def is_dependency(path: Path) -> bool:
    """Whether an ignored folder holds installed packages."""
    has_mark = any(os.access(path / mark, os.F_OK) for mark in _DEPENDENCY_MARKS)
    return has_mark or path.name == "node_modules"


async def ignored_in(user: Git) -> set[Path]:
    """List the checkout's ignored files, with a folder in place of all that is in it."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    listed = {user.folder / name for name in await user.paths("ls-files", *options)}
    return {path for path in listed if listed.isdisjoint(path.parents)}


class IgnoredFiles:
    """The ignored files of a checkout in which the queen of a chat works.

    She sees dependencies, build output and what she has made herself. A file stays hidden once it
    is, even if .gitignore is edited or its folder is renamed.
    """

    def __init__(self, user: Git) -> None:
        self._user = user
        self._known: set[Path] | None = None
        self._own: set[Path] = set()
        self._inodes: dict[Path, int] = {}
        self.hidden: set[Path] = set()
        self.dependencies: list[Path] = []
        """The folders of installed packages that were there before her first command."""

    async def refresh(self) -> None:
        """Hide the files that have appeared since her last call, which are the user's."""
        listed = await ignored_in(self._user)
        if self._known is None:
            self.dependencies = sorted(filter(is_dependency, listed))
        new = listed - (self._known or set())
        self.hidden |= {path for path in new if not (path in self._own or is_built(path))}
        if gone := {path for path in self._inodes if not os.path.lexists(path)}:
            moved = {(path.name, self._inodes[path]) for path in gone}
            self.hidden |= await anyio.to_thread.run_sync(_find, self._user.folder, moved)
        self._inodes = {path: inode for path in self.hidden if (inode := _inode(path))}
        self.hidden = set(self._inodes)
        self._known = listed

    def add_own(self, files: Iterable[Path]) -> None:
        """Note the files that she is about to write. New files and folders are hers."""
        places = (each for file in files for each in (file, *file.parents))
        self._own.update(each for each in places if not os.path.lexists(each))

    @asynccontextmanager
    async def during_command(self) -> AsyncIterator[None]:
        """Take the ignored files that appear meanwhile as hers."""
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                self._known = await ignored_in(self._user)


def _inode(path: Path) -> int | None:
    try:
        return path.lstat().st_ino
    except OSError:
        return None


def _find(root: Path, wanted: set[tuple[str, int]]) -> set[Path]:
    """Return where the files and folders with these names and inodes are now."""
    names, found = {name for name, _ in wanted}, set[Path]()
    for folder, inner, files in os.walk(root):
        paths = (Path(folder, name) for name in names.intersection([*inner, *files]))
        found.update(path for path in paths if (path.name, _inode(path)) in wanted)
        inner[:] = set(inner) - {".git", "node_modules"}
    return found


def is_built(path: Path) -> bool:
    """Whether an ignored file or folder is a dependency or the output of a build."""
    if (
        _BUILT.fullmatch(path.name)
        or is_dependency(path)
        or os.access(path / "CACHEDIR.TAG", os.F_OK)
    ):
        return True
    # Git lists a folder in place of its content if all of that is ignored, as an old package's is.
    try:
        return path.is_dir() and all(each.name == "__pycache__" for each in path.iterdir())
    except OSError:
        return False

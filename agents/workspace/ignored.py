"""Decides which of the files that git ignores in the user's checkout a chat's queen sees."""

import os
import re
import subprocess
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from agents.workspace.git.client import Git

MAX_HIDDEN = 1000
"""The most files and folders that a chat's sandbox hides. Each takes a mount."""

_IGNORED = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta")
_COMPILED = (".o", ".a", ".d", ".so", ".dylib", ".class", ".pyc")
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
    return _outermost(user.folder, await user("ls-files", *_IGNORED))


def private_in(folder: Path, environ: Mapping[str, str]) -> list[Path]:
    """List what git ignores in a folder of any repository, but no dependency or build. Blocks."""
    listed = _outermost(folder, _ls_files(folder, environ, *_IGNORED)) - {folder}
    return [path for path in listed if not (path.is_symlink() or is_built(path))]


def _repositories_in(folder: Path, environ: Mapping[str, str]) -> list[Path]:
    """List the submodules and other repositories in a checkout, at any depth. Blocks."""
    listing = _ls_files(folder, environ, "-z", "--stage", "--others", "--exclude-standard")
    names = re.findall(r"(?:^|\0)(?:160000 [^\t]*\t([^\0]*)|([^\0]*)/(?=\0))", listing)
    found = [folder / "".join(each) for each in names]
    inner = [each for each in found if os.access(each / ".git", os.F_OK) and not each.is_symlink()]
    inner = [each for each in inner if each != folder]
    return [path for each in inner for path in (each, *_repositories_in(each, environ))]


def _ls_files(folder: Path, environ: Mapping[str, str], *options: str) -> str:
    """Return git's listing, or none outside a repository. Its configuration can run no program."""
    done = subprocess.run(
        ["git", "-C", folder, "-c", "core.fsmonitor=false", "ls-files", *options],
        env={**environ, "GIT_ALLOW_PROTOCOL": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return os.fsdecode(done.stdout)


def _outermost(folder: Path, listing: str) -> set[Path]:
    names, found, last = sorted(listing.split("\0")[:-1]), set[Path](), "\0"
    for name in names:
        if not name.startswith(last):
            found.add(folder / name)
            last = name if name.endswith("/") else last
    return found


class IgnoredFiles:
    """The ignored files of a checkout in which the queen of a chat works.

    She sees dependencies, build output and what she has made herself. A file stays hidden once it
    is, even if .gitignore is edited or its folder is renamed.
    """

    def __init__(self, user: Git) -> None:
        self._user = user
        self._known: set[Path] | None = None
        self._repositories: list[Path] | None = None
        self._own: set[Path] = set()
        self._inodes: dict[Path, int] = {}
        self.hidden: set[Path] = set()
        self.dependencies: list[Path] = []
        """The folders of installed packages that were there before her first command."""

    async def refresh(self) -> None:
        """Hide the files that have appeared since her last call, which are the user's."""
        listed = await self._listed()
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
                self._known = await self._listed()

    async def _listed(self) -> set[Path]:
        root, environ, in_thread = self._user.folder, self._user.environ, anyio.to_thread.run_sync
        if self._repositories is None:
            self._repositories = await in_thread(_repositories_in, root, environ)
        listed = await ignored_in(self._user)
        for folder in self._repositories:
            listed |= _outermost(folder, await in_thread(_ls_files, folder, environ, *_IGNORED))
        return listed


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


def _is_only_output(path: Path) -> bool:
    """Whether a file is compiled code, or a folder holds that and nothing else."""
    if path.is_symlink() or not path.is_dir():
        return path.suffix in _COMPILED
    inner = list(path.iterdir())
    return path.name == "__pycache__" or (bool(inner) and all(map(_is_only_output, inner)))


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
        return path.is_dir() and all(map(_is_only_output, path.iterdir()))
    except OSError:
        return False

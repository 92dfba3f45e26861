"""Replaces a set of files, and puts them all back if one cannot be replaced."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import printable
from agents.workspace.git.conflicts import blocking_parent


def swap(root: Path, drafts: Mapping[str, Path], deleted: list[str]) -> None:
    """Blocks, so that no cancellation falls between two files.

    Deletions come last where they can. Then even a `kill -9` loses nothing, and leaves each file
    either old or new.
    """
    written = {path.casefold() for path in drafts}
    needed = {name for path in written for name in _lineage(path)}
    first = {p for p in deleted if p.casefold() in needed or written & _lineage(p.casefold())}
    path, steps = ".", None
    try:
        steps = _Steps(root)
        for path in first:
            steps.remove(path)
        for path, draft in drafts.items():
            steps.put(path, draft)
        for path in (each for each in deleted if each not in first):
            steps.remove(path)
    except BaseException as error:
        if steps:
            steps.undo()
        if not isinstance(error, OSError):
            raise
        raise WorkspaceError(
            f"{printable(path)} could not be written: {error.strerror}. Nothing was changed."
        ) from error
    steps.finish()
    for path in deleted:
        _remove_empty_parents(root, path)


class _Steps:
    def __init__(self, root: Path) -> None:
        self._root = root
        # In the checkout, because only a move within one file system happens all at once.
        self._in_background = Path(tempfile.mkdtemp(prefix=".hive-apply-", dir=root))
        self._names = (self._in_background / str(number) for number in count())
        self._undoing: list[Callable[[], object]] = []

    def remove(self, path: str) -> None:
        place, kept = self._place(path), next(self._names)
        place.replace(kept)
        self._undoing.append(partial(kept.replace, place))

    def put(self, path: str, draft: Path) -> None:
        place, new = self._place(path), self._copy(draft)
        for folder in reversed(place.parents):
            if not folder.exists():
                folder.mkdir()
                self._undoing.append(folder.rmdir)
        if place.is_dir() and not place.is_symlink():
            self.remove(path)
        undo = partial(self._copy(place).replace, place) if os.path.lexists(place) else place.unlink
        new.replace(place)
        self._undoing.append(undo)

    def undo(self) -> None:
        failures = []
        for step in reversed(self._undoing):
            try:
                step()
            except OSError as error:
                failures.append(error)
        if failures:
            raise WorkspaceError(
                f"The patch failed half-way, and not all could be put back: {failures[0]}. "
                f"Your files are kept in {self._in_background}."
            )
        self.finish()

    def finish(self) -> None:
        shutil.rmtree(self._in_background, ignore_errors=True)

    def _place(self, path: str) -> Path:
        # An earlier step may have made a link whose name differs only in letter case.
        if blocking_parent(self._root, path):
            raise OSError(errno.ENOTDIR, "a link or a file is in the way")
        return self._root / path

    def _copy(self, file: Path) -> Path:
        return Path(shutil.copy2(file, next(self._names), follow_symlinks=False))


def _lineage(path: str) -> set[str]:
    return {path, *map(str, PurePosixPath(path).parents[:-1])}


def _remove_empty_parents(root: Path, path: str) -> None:
    with suppress(OSError):
        for parent in () if blocking_parent(root, path) else PurePosixPath(path).parents[:-1]:
            if root / parent == Path.cwd():
                break
            (root / parent).rmdir()

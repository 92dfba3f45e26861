"""Replaces a set of files, and restores them all if one cannot be replaced."""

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


def replace_files(root: Path, new_files: Mapping[str, Path], deleted: list[str]) -> None:
    """Copy `new_files` to their paths under `root`, and remove the `deleted` paths.

    It is synchronous, so that it cannot be cancelled between two files. Deletions come last unless
    they are in a new file's way. So even `kill -9` loses nothing, and leaves each file either old
    or new. The old ones are then in `.hive-apply-*` under `root`.
    """
    written = {path.casefold() for path in new_files}
    needed = {name for path in written for name in _self_and_parents(path)}
    first = {
        p for p in deleted if p.casefold() in needed or written & _self_and_parents(p.casefold())
    }
    path, transaction = ".", None
    try:
        transaction = _Transaction(root)
        for path in first:
            transaction.remove(path)
        for path, source in new_files.items():
            transaction.put(path, source)
        for path in (each for each in deleted if each not in first):
            transaction.remove(path)
    except BaseException as error:
        if transaction:
            transaction.undo()
        if not isinstance(error, OSError):
            raise
        raise WorkspaceError(
            f"{printable(path)} could not be written: {error.strerror}. Nothing was changed."
        ) from error
    transaction.finish()
    for path in deleted:
        _remove_empty_parents(root, path)


class _Transaction:
    """Changes files one at a time, and keeps backups so that every change can be undone."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # Inside the checkout, because a rename is atomic only within one file system.
        self._backup_folder = Path(tempfile.mkdtemp(prefix=".hive-apply-", dir=root))
        self._names = (self._backup_folder / str(number) for number in count())
        self._undo_steps: list[Callable[[], object]] = []

    def remove(self, path: str) -> None:
        target, backup = self._target(path), next(self._names)
        target.replace(backup)
        self._undo_steps.append(partial(backup.replace, target))

    def put(self, path: str, source: Path) -> None:
        target, new = self._target(path), self._copy(source)
        for folder in reversed(target.parents):
            if not folder.exists():
                folder.mkdir()
                self._undo_steps.append(folder.rmdir)
        if target.is_dir() and not target.is_symlink():
            self.remove(path)
        undo = (
            partial(self._copy(target).replace, target)
            if os.path.lexists(target)
            else target.unlink
        )
        new.replace(target)
        self._undo_steps.append(undo)

    def undo(self) -> None:
        failures = []
        for step in reversed(self._undo_steps):
            try:
                step()
            except OSError as error:
                failures.append(error)
        if failures:
            raise WorkspaceError(
                f"The patch failed half-way, and some files could not be restored: {failures[0]}. "
                f"Your files are kept in {self._backup_folder}."
            )
        self.finish()

    def finish(self) -> None:
        shutil.rmtree(self._backup_folder, ignore_errors=True)

    def _target(self, path: str) -> Path:
        # An earlier step may have made a link whose name differs only in letter case.
        if blocking_parent(self._root, path):
            raise OSError(errno.ENOTDIR, "a link or a file is in the way")
        return self._root / path

    def _copy(self, file: Path) -> Path:
        return Path(shutil.copy2(file, next(self._names), follow_symlinks=False))


def _self_and_parents(path: str) -> set[str]:
    return {path, *map(str, PurePosixPath(path).parents[:-1])}


def _remove_empty_parents(root: Path, path: str) -> None:
    with suppress(OSError):
        for parent in () if blocking_parent(root, path) else PurePosixPath(path).parents[:-1]:
            if root / parent == Path.cwd():
                break
            (root / parent).rmdir()

"""Copies of the checkout's files that no snapshot holds, so that a chat's rewind can restore them.

These are the ignored files, those of submodules, and those that git is told not to look at. They
may hold secrets, so the copies stay outside the archive, which bees can read, and the log gets only
their names. Everything here blocks.
"""

import hashlib
import io
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from agents.workspace.git.conflicts import blocking_parent
from agents.workspace.git.trees import OUTPUT_FOLDER

MAX_BYTES = 256 << 20
MAX_FILES = 20_000
"""The limits on what is copied before a call."""
MAX_DEPENDENCY_FILES = 1000
"""Installed packages are copied only if they are as few as this, or the call names them."""

_INSTALLED_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


class Version(NamedTuple):
    """One state of a file or link."""

    digest: str
    """The name of its copy, or an empty string if it has none."""
    mode: int
    stamp: str
    """The result of `stamp_of`, or an empty string for a merge that is not yet written."""

    def equals(self, other: "Version") -> bool:
        is_copy = bool(self.digest) and (self.digest, self.mode) == (other.digest, other.mode)
        return is_copy or (bool(self.stamp) and self.stamp == other.stamp)


Changes = dict[str, tuple[Version | None, Version | None]]
"""The state of each changed path before and after. None means that there is no file."""


@dataclass
class Backup:
    """The files outside a snapshot, as they were before a call."""

    files: dict[str, Version] = field(default_factory=dict)
    at_risk: list[str] = field(default_factory=list)
    """The files and folders that have no copy."""
    replaceable: list[str] = field(default_factory=list)
    """The folders that have no copy and need none, because a tool makes them again."""

    def had(self, path: str) -> bool:
        """Whether a path was, or may have been, among these files."""
        return path in self.files or is_within(path, {*self.at_risk, *self.replaceable})


class _Listing(NamedTuple):
    """The files of one entry. Listings sort in the order in which they get copies."""

    is_unnamed: bool
    is_installed: bool
    size: int
    path: str
    files: dict[str, os.stat_result]


def is_within(path: str, places: Collection[str]) -> bool:
    """Whether a relative path is one of the places, or is below one."""
    while path and path not in places:
        path = path.rpartition("/")[0]
    return bool(path)


def stamp_of(status: os.stat_result) -> str:
    """Return a text that changes whenever the file does."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Backups:
    """One session's copies, and for each call or rewind a record of what it did to those files."""

    def __init__(self, root: Path, folder: Path, protected: Iterable[Path] = ()) -> None:
        self.folder = folder
        self._root = root
        self._copies = folder / "copies"
        self._records = folder / "records"
        inside = (str(each.relative_to(root)) for each in protected if each.is_relative_to(root))
        self._skipped = {".git", OUTPUT_FOLDER, *inside}
        self._latest: dict[str, Version] = {}
        self._crowded: dict[str, bool] = {}
        """The folders with too many files to list again, and whether each is replaceable."""

    def take(self, covered: set[str], named: Collection[str], *, only_named: bool) -> Backup:
        """Copy the files that are not `covered` by the snapshot, the `named` ones first."""
        folders = _folders_of(covered)
        entries = {each for each in named if each not in folders}
        if not only_named:
            entries.update(self._entries_outside(covered, folders))
        backup = Backup()
        listings = sorted(self._listings(entries, covered, named, backup))
        room = {False: MAX_FILES, True: MAX_DEPENDENCY_FILES}
        wanted: dict[str, tuple[bool, bool, int, os.stat_result]] = {}
        for each in listings:
            if each.size > room[each.is_installed]:
                self._give_up(each.path, each.is_installed, backup)
                continue
            room[each.is_installed] -= each.size
            for path, status in each.files.items():
                wanted.setdefault(
                    path, (each.is_unnamed, each.is_installed, status.st_size, status)
                )
        spent = 0
        for path, (_, is_installed, size, status) in sorted(wanted.items(), key=lambda e: e[1][:3]):
            fits = spent + size <= MAX_BYTES
            spent += size * fits
            backup.files[path] = version = self._version(path, status, copy=fits)
            if not version.digest:
                (backup.replaceable if is_installed else backup.at_risk).append(path)
        return backup

    def changes_since(self, backup: Backup, named: Iterable[str], covered: set[str]) -> Changes:
        """Compare the files with a backup. A new file counts only if it is in a `named` place."""
        changes: Changes = {}
        for path, old in backup.files.items():
            status = self._status(path)
            if status and stamp_of(status) == old.stamp:
                continue
            new = self.version(path, limit=MAX_BYTES)
            if not (new and new.equals(old)):
                changes[path] = old, new
        unlisted = {*backup.at_risk, *backup.replaceable}
        for place in named:
            for path in self._walk(place, MAX_FILES, covered) or ():
                if not (path in backup.files or is_within(path, unlisted)):
                    changes[path] = None, self.version(path, limit=MAX_BYTES)
        return changes

    def version(self, path: str, limit: float = float("inf")) -> Version | None:
        """Return the current state of a path, with a copy unless it is larger than `limit`."""
        if blocking_parent(self._root, path) or not (status := self._status(path)):
            return None
        return self._version(path, status, copy=status.st_size <= limit)

    def copy_of(self, version: Version) -> Path:
        """Return the file with a version's content, or with its target if it is a link."""
        return self._copies / version.digest

    def store(self, source: IO[bytes]) -> str:
        """Add a copy, and return its name."""
        self._make(self._copies)
        digest = hashlib.sha256()
        with tempfile.NamedTemporaryFile(dir=self._copies, delete=False) as copy:
            while piece := source.read(1 << 20):
                digest.update(piece)
                copy.write(piece)
        Path(copy.name).replace(self._copies / digest.hexdigest())
        return digest.hexdigest()

    def write_record(self, name: str, changes: Changes) -> None:
        self.write(self._records / name, changes)

    def read_record(self, name: str) -> Changes | None:
        """Return a record, or None if this store lacks it, as it does after an import."""
        if not (name.isalnum() and (file := self._records / name).exists()):
            return None
        return {
            path: (old and Version(*old), new and Version(*new))
            for path, (old, new) in json.loads(file.read_text()).items()
        }

    def write(self, file: Path, data: object) -> None:
        """Replace a file of this folder in one step, because hive may be killed at any time."""
        self._make(file.parent)
        (draft := self.folder / f"{file.name}.draft").write_text(json.dumps(data))
        draft.replace(file)

    def inherit(self, parent: str) -> None:
        """Give a fork its own links to its parent's records and copies."""
        for folder in (self._records, self._copies):
            for file in (self.folder.with_name(parent) / folder.name).glob("*"):
                self._make(folder)
                with suppress(FileNotFoundError):  # The parent has just deleted an unused copy.
                    os.link(file, folder / file.name)

    def delete_unused(self) -> None:
        """Delete the copies of files that no call has changed."""
        records = (self.read_record(file.name) or {} for file in self._records.glob("*"))
        used = {v.digest for each in records for pair in each.values() for v in pair if v}
        self._latest.clear()
        for copy in self._copies.glob("*"):
            if copy.name not in used:
                copy.unlink()

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _make(self, folder: Path) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)

    def _entries_outside(self, covered: set[str], folders: set[str]) -> Iterator[str]:
        """Yield what the snapshot's folders hold besides the snapshot's files."""
        for folder in folders:
            for path, entry in self._children(folder):
                is_folder = entry.is_dir(follow_symlinks=False)
                if path not in (folders if is_folder else covered):
                    yield path

    def _listings(
        self, entries: set[str], covered: set[str], named: Collection[str], backup: Backup
    ) -> Iterator[_Listing]:
        """List each entry's files, and add those entries to `backup` that are not listed."""
        queue = sorted(entries)
        for path in queue:
            is_named = is_within(path, named)
            if path in self._crowded and not is_named:
                self._give_up(path, self._crowded[path], backup)
                continue
            kind = None if is_named else self._kind(path)
            if kind == "cache":
                backup.replaceable.append(path)
                continue
            is_installed = kind == "installed"
            limit = MAX_DEPENDENCY_FILES if is_installed else MAX_FILES
            files = self._walk(path, limit, covered, None if is_named or kind else queue)
            if files is None:
                self._give_up(path, is_installed, backup)
            elif files:
                yield _Listing(not is_named, is_installed, len(files), path, files)

    def _give_up(self, path: str, is_replaceable: bool, backup: Backup) -> None:
        if not self._status(path):
            self._crowded.setdefault(path, is_replaceable)
        (backup.replaceable if is_replaceable else backup.at_risk).append(path)

    def _kind(self, path: str) -> str | None:
        """Return whether a folder holds installed packages or a cache, which tools make again."""
        name, folder = path.rpartition("/")[2], f"{self._root}/{path}"
        if name == "node_modules" or any(
            os.path.lexists(f"{folder}/{m}") for m in _INSTALLED_MARKS
        ):
            return "installed"
        is_cache = name == "__pycache__" or os.path.lexists(f"{folder}/CACHEDIR.TAG")
        return "cache" if is_cache else None

    def _walk(
        self, top: str, limit: int, covered: set[str], replaceable: list[str] | None = None
    ) -> dict[str, os.stat_result] | None:
        """Return the files at or below `top` that are not covered, or None if they are too many.

        With `replaceable`, the folders that tools make again are added to it and not entered.
        """
        if is_within(top, self._skipped):
            return {}
        if status := self._status(top):
            return {} if top in covered else {top: status}
        files, folders = list[str](), [top]
        for folder in folders:
            for path, entry in self._children(folder):
                if not entry.is_dir(follow_symlinks=False):
                    files += [path] * (path not in covered)
                elif replaceable is not None and self._kind(path):
                    replaceable.append(path)
                else:
                    folders.append(path)
                if max(len(files), len(folders)) > limit:
                    return None
        return {path: status for path in files if (status := self._status(path))}

    def _children(self, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        prefix = f"{folder}/" if folder else ""
        with suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
            for entry in entries:
                if (path := prefix + entry.name) not in self._skipped:
                    yield path, entry

    def _status(self, path: str) -> os.stat_result | None:
        """Return the status of a file or link, or None for anything else."""
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return None
        return status if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None

    def _version(self, path: str, status: os.stat_result, *, copy: bool) -> Version:
        stamp, file, digest = stamp_of(status), self._root / path, ""
        if (latest := self._latest.get(path)) and latest.stamp == stamp:
            return latest
        # A file that cannot be read, or that the disk has no room for, is left without a copy.
        with suppress(OSError):
            if copy and stat.S_ISLNK(status.st_mode):
                digest = self.store(io.BytesIO(os.readlink(os.fsencode(file))))  # noqa: PTH115
            elif copy:
                with file.open("rb") as source:
                    digest = self.store(source)
        version = Version(digest, status.st_mode, stamp)
        if digest:
            self._latest[path] = version
        return version


def _folders_of(files: Iterable[str]) -> set[str]:
    """Return all folders above these files. The root is the empty string."""
    folders = {""}
    for path in files:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders

"""Reverts what steps of a chat did to the files that snapshots leave out, such as ignored ones."""

import os
import shutil
import stat
import tempfile
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from agents.patches.replacing import replace_files
from agents.workspace.backups import MAX_BYTES, Changes, Version
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import printable
from agents.workspace.git.conflicts import blocking_parent
from agents.workspace.shared import SharedState
from store.errors import InputError
from store.projections.checkout import CheckoutStep

_Pair = tuple[Version | None, Version | None]


@dataclass
class RestorePlan:
    """What a rewind does to these files. The lists are as in `RewindPlan`."""

    changes: Changes = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


async def plan_restore(
    shared: SharedState, steps: Sequence[CheckoutStep], taken: Container[str]
) -> RestorePlan:
    """Plan without changing any file. The rest of the rewind changes the `taken` paths."""
    histories: dict[str, list[tuple[_Pair, bool]]] = {}
    for step in (each for each in steps if each.record):
        if (record := shared.backups.read_record(step.record)) is None:
            raise InputError("This store lacks the chat's ignored files. Rewind it where it ran.")
        for path, pair in record.items():
            histories.setdefault(path, []).append((pair, step.is_own(printable(path))))
    plan = RestorePlan()
    for path, history in sorted(histories.items()):
        name, look = printable(path), partial(shared.backups.version, path)
        now = await anyio.to_thread.run_sync(look, MAX_BYTES)
        is_clean, target = await _reverted(shared, now, [pair for pair, own in history if own])
        if not all(own for _, own in history):
            could, whole = await _reverted(shared, now, [pair for pair, _ in history])
            if could and not _same(whole, target):
                (plan.unsure if _has_copy(whole) else plan.lost).append(name)
            elif not could:
                plan.kept.append(name)
        if _same(now, target):
            plan.kept += [name] * (not is_clean)
        elif not _has_copy(target):
            plan.lost.append(name)
        # Undoing the rewind needs a copy of the current file, whatever its size.
        elif name in taken or not _has_copy(now := await anyio.to_thread.run_sync(look)):
            plan.kept.append(name)
        else:
            plan.changes[path] = now, target
    for path in _blocked(shared.checkout.root, plan.changes):
        del plan.changes[path]
        plan.kept.append(printable(path))
    return plan


def restore(shared: SharedState, changes: Changes) -> None:
    """Write planned changes to the checkout, with the files' own modes: all of them or none."""
    if not changes:
        return
    backups, new_files = shared.backups, dict[str, Path]()
    try:
        with tempfile.TemporaryDirectory(dir=backups.folder) as scratch:
            for number, (path, (_, target)) in enumerate(changes.items()):
                if target:
                    new_files[path] = Path(scratch, str(number))
                    _write(backups.copy_of(target), target.mode, new_files[path])
            for path, (now, _) in changes.items():
                if not _same(now, backups.version(path)):
                    raise WorkspaceError(
                        f"Nothing was rewound: {printable(path)} has just changed."
                    )
            deleted = [path for path in changes if path not in new_files]
            replace_files(shared.checkout.root, new_files, deleted)
    except OSError as error:
        raise WorkspaceError(f"Nothing was rewound: {error}") from error


def _write(copy: Path, mode: int, file: Path) -> None:
    if stat.S_ISLNK(mode):
        file.symlink_to(os.fsdecode(copy.read_bytes()))
    else:
        shutil.copyfile(copy, file)
        file.chmod(stat.S_IMODE(mode))


async def _reverted(
    shared: SharedState, now: Version | None, history: Sequence[_Pair]
) -> tuple[bool, Version | None]:
    """Return whether the changes can be taken back, and the result, or else `now`."""
    state = now
    for before, after in reversed(history):
        if _same(state, after):
            state = before
        elif not _same(state, before):
            if not (state and before and after):
                return False, now
            if not (state := await _merged(shared, state, after, before)):
                return False, now
    return True, state


async def _merged(shared: SharedState, now: Version, base: Version, old: Version) -> Version | None:
    """Return `now` with the change from `base` to `old`, or None if both changed the same lines."""
    versions = (now, base, old)
    if not all(each.digest and stat.S_ISREG(each.mode) for each in versions):
        return None
    mode = now.mode if old.mode == base.mode else old.mode
    if base.digest in (now.digest, old.digest):
        return Version(old.digest if base.digest == now.digest else now.digest, mode, "")
    copies = (str(shared.backups.copy_of(each)) for each in versions)
    with tempfile.TemporaryFile() as merged:
        try:
            await shared.archive.git.spool("merge-file", "--stdout", *copies, sink=merged)
        except WorkspaceError:
            return None
        return Version(shared.backups.store(merged), mode, "")


def _blocked(root: Path, changes: Changes) -> list[str]:
    """List the files that cannot be written, because something else is in the way."""
    deleted = {path for path, (_, target) in changes.items() if not target}

    def is_blocked(path: str) -> bool:
        if parent := blocking_parent(root, path):
            return parent not in deleted
        if (place := root / path).is_symlink() or not place.is_dir():
            return os.path.lexists(place)
        inside = (each for each in place.rglob("*") if each.is_symlink() or not each.is_dir())
        return any(str(each.relative_to(root)) not in deleted for each in inside)

    return [path for path, (now, _) in changes.items() if not now and is_blocked(path)]


def _has_copy(version: Version | None) -> bool:
    return version is None or bool(version.digest)


def _same(one: Version | None, other: Version | None) -> bool:
    return one.equals(other) if one and other else one is other

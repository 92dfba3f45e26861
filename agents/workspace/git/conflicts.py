"""Finds why a patch cannot be written to the user's checkout, apart from the files' contents."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import printable
from agents.workspace.git.trees import SUBMODULE_MODE, Difference


@dataclass(frozen=True)
class Conflict:
    """A file that keeps a patch from being applied, with the reason in words for the user."""

    path: str
    reason: str


def checkout_conflicts(
    checkout: Checkout, changes: list[Difference], unmerged: Collection[str]
) -> Iterator[Conflict]:
    """Yield a conflict for each change whose path is unmerged, forbidden or blocked."""
    deleted = {change.path for change in changes if not change.new.exists}
    for change in changes:
        if change.path in unmerged:
            reason: str | None = "it has a conflict from your merge or rebase; resolve that first"
        else:
            reason = _forbidden_reason(checkout, change) or _blocked_reason(
                checkout.root, change, deleted
            )
        if reason:
            yield Conflict(printable(change.path), reason)


def blocking_parent(root: Path, path: str) -> str | None:
    """Return the parent of `path` that is a link or a file instead of a folder, if any."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        file = root / parent
        if file.is_symlink() or (file.exists() and not file.is_dir()):
            return str(parent)
    return None


def _forbidden_reason(checkout: Checkout, change: Difference) -> str | None:
    parts = set(change.path.casefold().split("/"))
    if parts & {"", ".", ".."}:
        return "its path leads out of the checkout"
    if ".git" in parts or (checkout.root / change.path).is_relative_to(checkout.common_dir):
        return "it is inside git's own folder"
    if SUBMODULE_MODE in (change.old.mode, change.new.mode):
        return "it is a submodule, which a patch cannot change"
    return None


def _blocked_reason(root: Path, change: Difference, deleted: Collection[str]) -> str | None:
    file = root / change.path
    if parent := blocking_parent(root, change.path):
        if parent in deleted or not change.new.exists:
            return None
        return f"{printable(parent)} is a link or a file in your checkout, not a folder"
    if file.is_symlink() or not file.exists():
        return None
    if file.is_file():
        return None if os.access(file, os.R_OK) else "you may not read it"
    if not file.is_dir():
        return "it is a pipe, a socket or a device in your checkout"
    inner = (each for each in file.rglob("*") if each.is_symlink() or not each.is_dir())
    if change.new.exists and any(str(each.relative_to(root)) not in deleted for each in inner):
        return "it is a folder with files of yours in it"
    return None

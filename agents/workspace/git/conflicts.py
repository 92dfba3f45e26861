"""Finds what stands in a patch's way in the user's checkout, whatever the files say."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import printable
from agents.workspace.git.trees import SUBMODULE, Difference


@dataclass(frozen=True)
class Conflict:
    path: str
    reason: str


def obstacles(
    checkout: Checkout, changes: list[Difference], unmerged: Collection[str]
) -> Iterator[Conflict]:
    deleted = {change.path for change in changes if not change.new.exists}
    for change in changes:
        if change.path in unmerged:
            reason: str | None = "it has a conflict from your merge or rebase; resolve that first"
        else:
            reason = _forbidden(checkout, change) or _in_the_way(checkout.root, change, deleted)
        if reason:
            yield Conflict(printable(change.path), reason)


def blocking_parent(root: Path, path: str) -> str | None:
    """Return the link or file that stands where the path needs a folder."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        place = root / parent
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return str(parent)
    return None


def _forbidden(checkout: Checkout, change: Difference) -> str | None:
    parts = set(change.path.casefold().split("/"))
    if parts & {"", ".", ".."}:
        return "its path leads out of the checkout"
    if ".git" in parts or (checkout.root / change.path).is_relative_to(checkout.common_dir):
        return "it is inside git's own folder"
    if SUBMODULE in (change.old.mode, change.new.mode):
        return "it is a submodule, which a patch cannot change"
    return None


def _in_the_way(root: Path, change: Difference, deleted: Collection[str]) -> str | None:
    place = root / change.path
    if parent := blocking_parent(root, change.path):
        if parent in deleted or not change.new.exists:
            return None
        return f"{printable(parent)} is a link or a file in your checkout, not a folder"
    if place.is_symlink() or not place.exists():
        return None
    if place.is_file():
        return None if os.access(place, os.R_OK) else "you may not read it"
    if not place.is_dir():
        return "it is a pipe, a socket or a device in your checkout"
    inner = (each for each in place.rglob("*") if each.is_symlink() or not each.is_dir())
    if change.new.exists and any(str(each.relative_to(root)) not in deleted for each in inner):
        return "it is a folder with files of yours in it"
    return None

"""Merges a patch with the user's files as they are now.

The merge has an index and objects of its own, so nothing in the user's git directory changes.
"""

import os
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from agents.patches.merging import merge
from agents.patches.swap import swap
from agents.workspace.git.client import Git, printable, terminated
from agents.workspace.git.conflicts import Conflict, obstacles
from agents.workspace.git.trees import Difference, differences
from agents.workspace.overlay import as_they_are, writing_aside
from agents.workspace.shared import WorkspaceEnvironment

_EDITED_MEANWHILE = "it changed while the patch was being applied; try again"


@dataclass(frozen=True)
class ApplyResult:
    changed: list[str] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    """If there are any, nothing was changed."""
    already: bool = False
    """The checkout held the whole patch before."""


async def apply_to_checkout(shared: WorkspaceEnvironment, start: str, end: str) -> ApplyResult:
    root = shared.checkout.root
    changes = await differences(shared.archive.git, start, end)
    unmerged = {each.split("\t", 1)[1] for each in await shared.user.paths("ls-files", "-u")}
    if conflicts := list(obstacles(shared.checkout, changes, unmerged)):
        return ApplyResult(conflicts=conflicts)
    paths = [change.path for change in changes]
    seen = {path: _stamp(root / path) for path in paths}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        user, plain = _borrowers(shared, scratch)
        ours = await as_they_are(user, start, paths)
        merged, conflicts = await merge(plain, start, ours, end)
        if conflicts or merged == ours:
            return ApplyResult(conflicts=conflicts, already=not conflicts)
        steps = await differences(plain, ours, merged)
        drafts = await _draft(user, ours, merged, steps, scratch)
        if edited := [path for path in paths if _stamp(root / path) != seen[path]]:
            return ApplyResult(
                conflicts=[Conflict(printable(p), _EDITED_MEANWHILE) for p in edited]
            )
        swap(root, drafts, deleted=[step.path for step in steps if not step.new.exists])
    return ApplyResult(changed=[printable(step.path) for step in steps])


def _borrowers(shared: WorkspaceEnvironment, scratch: Path) -> tuple[Git, Git]:
    """Return git with the user's configuration and git with none, both writing to `scratch`."""
    objects = scratch / "objects"
    (objects / "info").mkdir(parents=True)
    (objects / "info/alternates").write_bytes(os.fsencode(f"{shared.archive.objects}\n"))
    user = writing_aside(shared, objects, scratch / "index")
    return user, shared.archive.git.using(GIT_OBJECT_DIRECTORY=objects)


async def _draft(
    user: Git, ours: str, merged: str, steps: list[Difference], scratch: Path
) -> dict[str, Path]:
    """Write the new files aside, as git would check them out for this user."""
    written = [step for step in steps if step.new.exists]
    replaced = [step for step in written if step.old.exists]
    for side, tree, some in (("old", ours, replaced), ("new", merged, written)):
        await user("read-tree", tree)
        names = terminated((step.path for step in some), "\0")
        await user("checkout-index", f"--prefix={scratch / side}/", "-z", "--stdin", feed=names)
    for step in replaced:
        theirs, old, new = (
            top / step.path for top in (user.folder, scratch / "old", scratch / "new")
        )
        if not (theirs.is_symlink() or new.is_symlink()):
            _keep_line_ends(theirs, old, new)
            _keep_permissions(theirs, new, step)
    return {step.path: scratch / "new" / step.path for step in written}


def _keep_line_ends(theirs: Path, checked_out: Path, new: Path) -> None:
    """Where git sees no difference between line ends, the file may not have those it would get."""
    actual, expected = theirs.read_bytes(), checked_out.read_bytes()
    if actual != expected and actual.replace(b"\r\n", b"\n") == expected.replace(b"\r\n", b"\n"):
        ending = b"\r\n" if 2 * actual.count(b"\r\n") > actual.count(b"\n") else b"\n"
        new.write_bytes(new.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending))


def _keep_permissions(theirs: Path, new: Path, step: Difference) -> None:
    mode = stat.S_IMODE(theirs.stat().st_mode)
    if step.old.mode != step.new.mode:
        mode = mode | (mode & 0o444) >> 2 if step.new.mode == "100755" else mode & ~0o111
    new.chmod(mode)


def _stamp(place: Path) -> tuple[int, ...] | None:
    try:
        status = place.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

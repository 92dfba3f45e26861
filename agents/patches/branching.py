"""Commits a patch on a new branch of the user's repository.

Only new objects and the branch's ref are written. The user's files, index and HEAD stay as they
are, and none of their uncommitted changes goes into the commit.
"""

import tempfile
from dataclasses import dataclass, field

from agents.patches.applying import ApplyResult
from agents.patches.merging import merge
from agents.workspace.git.client import Git, printable, terminated
from agents.workspace.git.conflicts import Conflict
from agents.workspace.git.transfer import unpack
from agents.workspace.git.trees import differences
from agents.workspace.shared import SharedState
from store.errors import InputError

_FILTERED = "a git filter stores it; apply the patch to your checkout, and commit it there"
_UNCOMMITTED = "the patch builds on your uncommitted changes to it; commit those first"
_DIVERGED = "the patch does not fit the version in HEAD"


@dataclass(frozen=True)
class BranchResult(ApplyResult):
    """With conflicts, or if HEAD already has the whole patch, no branch was made."""

    commit: str | None = None
    parent: str | None = None
    behind: bool = False
    """True if the patch conflicts with HEAD, so that `parent` is where its session started."""
    uncommitted: list[str] = field(default_factory=list)
    """The files whose uncommitted changes the patch was checked with, and the branch lacks."""


async def commit_on_branch(
    shared: SharedState, start: str, end: str, *, began_at: str, name: str, message: str
) -> BranchResult:
    """Commit the patch from tree `start` to tree `end` on top of HEAD, as the branch `name`.

    `began_at` is the commit that was checked out when `start` was recorded.
    """
    user, archive = shared.user, shared.archive.git
    await _check_name(user, name)
    if not (head := await user("rev-parse", "-q", "--verify", "HEAD^{commit}", check=False)):
        raise InputError("HEAD has no commit to branch from. Check out one, and try again.")
    paths = [change.path for change in await differences(archive, start, end)]
    if filtered := await _filtered(user, paths):
        return BranchResult(conflicts=[Conflict(printable(path), _FILTERED) for path in filtered])

    async def onto(commit: str) -> tuple[str, list[Conflict]]:
        return await merge(archive, start, await archive("rev-parse", f"{commit}^{{tree}}"), end)

    parent, (tree, conflicts) = head, await onto(head)
    # A commit that was amended or rebased away must not come back.
    is_ancestor = await user("merge-base", began_at, head, check=False) == began_at
    if conflicts and is_ancestor and not (earlier := await onto(began_at))[1]:
        parent, (tree, conflicts) = began_at, earlier
    lacking = await _changed(archive, parent, start)
    lacking &= (
        await _changed(archive, began_at, start) if await shared.archive.holds(began_at) else set()
    )
    if conflicts:
        paths = [each.path for each in conflicts]
        return BranchResult(
            conflicts=[Conflict(it, _UNCOMMITTED if it in lacking else _DIVERGED) for it in paths]
        )
    if not (changed := await _changed(archive, parent, tree)):
        return BranchResult(already=True)
    await _copy_objects(archive, user, tree, parent)
    commit = await _commit(user, tree, parent, message)
    # The empty old value makes git refuse a branch that has appeared meanwhile.
    await user("update-ref", "-m", "hive apply", f"refs/heads/{name}", commit, "")
    return BranchResult(
        sorted(changed),
        commit=commit,
        parent=parent,
        behind=parent != head,
        uncommitted=sorted(lacking),
    )


async def _check_name(user: Git, name: str) -> None:
    # Git prints another name for a shorthand such as `@{-1}`.
    is_valid = "\0" not in name and name not in ("", "@")
    if not is_valid or await user("check-ref-format", "--branch", name, check=False) != name:
        raise InputError(f"{name!r} is not a valid name for a branch. Choose another.")
    for taken in (await user("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")).split():
        if f"{name}/".startswith(f"{taken}/") or taken.startswith(f"{name}/"):
            raise InputError(f"There is already a branch {taken}. Choose another name.")


async def _filtered(user: Git, paths: list[str]) -> list[str]:
    """Return the paths that a filter such as LFS or git-crypt stores, which hive does not run."""
    answer = await user("check-attr", "-z", "--stdin", "filter", feed=terminated(paths, "\0"))
    fields = answer.split("\0")
    pairs = zip(fields[::3], fields[2::3], strict=False)
    return [path for path, value in pairs if value not in ("unspecified", "unset")]


async def _changed(git: Git, old: str, new: str) -> set[str]:
    return {printable(change.path) for change in await differences(git, old, new)}


async def _copy_objects(archive: Git, user: Git, tree: str, parent: str) -> None:
    with tempfile.TemporaryFile() as pack:
        wanted = terminated([tree, f"^{parent}^{{tree}}"])
        await archive.spool("pack-objects", "--revs", "--stdout", feed=wanted, sink=pack)
        await unpack(user, pack)


async def _commit(user: Git, tree: str, parent: str, message: str) -> str:
    """Commit as the user, signed if their commits are. If git knows no user, commit as hive."""
    for role in ("AUTHOR", "COMMITTER"):
        if not await user("var", f"GIT_{role}_IDENT", check=False):
            user = user.using(**{f"GIT_{role}_NAME": "hive", f"GIT_{role}_EMAIL": "hive@localhost"})
    signs = await user("config", "--type=bool", "commit.gpgSign", check=False) == "true"
    return await user("commit-tree", *["-S"] * signs, "-p", parent, tree, feed=message)

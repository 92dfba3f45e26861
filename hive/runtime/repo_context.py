"""Finds the change that a review is about."""

import os
from collections import Counter
from collections.abc import Sequence

from agents.patches.patches import PatchStore
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git
from agents.workspace.git.snapshot import Snapshot
from agents.workspace.workspaces import Workspaces
from store.errors import InputError

LONGEST_DIFF = 60_000
LONGEST_MESSAGES = 8000

_TRUNKS = ("origin/HEAD", "main", "master")


async def change_under_review(
    goal: str, checkout: Checkout, base: Snapshot, workspaces: Workspaces
) -> tuple[str, str]:
    """Return a line that names the change, with its messages and diff, and its last commit."""
    git = Git.as_user(checkout.root, os.environ)
    start, end, name = await _span(git, goal, base)
    if not (diff := await PatchStore(workspaces.shared).diff(start, end, LONGEST_DIFF)):
        raise InputError(f"There is nothing to review in {name}. Name a branch or a range A..B.")
    messages = ""
    if start != base.head or end != base.base:
        log = ("log", "--no-show-signature", "-50", "--format=commit %h%n%w(0,4,4)%B")
        messages = (await git(*log, f"{start}..{end}"))[:LONGEST_MESSAGES]
    parts = [f"The change is {name}: `git diff {start} {end}`.", messages, diff]
    return "\n\n".join(filter(None, parts)), end


async def is_on_another_branch(checkout: Checkout, commit: str) -> bool:
    """A commit that was amended or rebased is on no branch at all."""
    git = Git.as_user(checkout.root, os.environ)
    if not (commit := await _commit(git, commit)):
        return False
    is_merged = await git("merge-base", commit, "HEAD", check=False) == commit
    return not is_merged and bool(await git("branch", "--contains", commit, check=False))


async def _span(git: Git, goal: str, base: Snapshot) -> tuple[str, str, str]:
    """A goal of one word names a range, a branch or a commit. Else it is the work in hand."""
    if len(goal.split()) == 1 and ".." in goal:
        older, _, newer = goal.replace("...", "..").partition("..")
        start, end = await _commit(git, older or "HEAD"), await _commit(git, newer or "HEAD")
        if not (start and end):
            raise InputError(
                f"{goal} is not a range of commits in this repository. Check its names."
            )
        return await git("merge-base", start, end, check=False) or start, end, goal
    if len(goal.split()) == 1 and (end := await _commit(git, goal)):
        is_branch = await git(
            "rev-parse", "--symbolic-full-name", "--end-of-options", goal, check=False
        )
        return await (_since_trunk if "refs/" in is_branch else _parent)(git, end), end, goal
    if len(goal.split()) == 1:
        raise InputError(
            f"There is no branch or commit {goal!r}. Check it, or give a goal in words."
        )
    if base.base != base.head:
        return base.head, base.base, "the uncommitted work"
    return await _since_trunk(git, base.head), base.head, "the current branch"


async def _since_trunk(git: Git, end: str) -> str:
    """Return where a branch left the trunk. On the trunk itself, that is one commit back."""
    for name in _TRUNKS:
        if trunk := await _commit(git, name):
            fork = await git("merge-base", trunk, end, check=False)
            if fork and fork != end:
                return fork
    return await _parent(git, end)


async def _parent(git: Git, commit: str) -> str:
    return await _commit(git, f"{commit}^") or commit


async def _commit(git: Git, name: str) -> str:
    return await git(
        "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", check=False
    )


MOST_FILES = 200


def overview(files: Sequence[str]) -> str:
    """List the files, or for a large repository its folders, as deep as fits."""
    for depth in (None, 3, 2, 1):
        places = Counter("/".join(file.split("/")[:depth]) for file in files)
        if len(places) <= MOST_FILES:
            break
    lines = [f"{place}/ ({count} files)" if count > 1 else place for place, count in places.items()]
    return "\n".join(lines[:MOST_FILES])

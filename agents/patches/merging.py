"""Three-way merges of git trees, without a working tree."""

from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git, printable
from agents.workspace.git.conflicts import Conflict

_BASE, _OURS, _THEIRS = "1", "2", "3"
_REASONS = {
    frozenset({_BASE, _OURS, _THEIRS}): "you and the patch changed the same part of it",
    frozenset({_OURS, _THEIRS}): "the patch adds it, and you have another file of that name",
    frozenset({_BASE, _THEIRS}): "the patch changes it, and it is no longer in your checkout",
    frozenset({_BASE, _OURS}): "the patch deletes it, and you changed it",
}
_OTHER_REASON = "you and the patch moved it, or changed its kind, in different ways"


async def merge(git: Git, base: str, ours: str, theirs: str) -> tuple[str, list[Conflict]]:
    """Return the merged tree and the conflicts. If there are conflicts, do not use the tree."""
    if ours in (base, theirs):
        return theirs, []
    # Before 2.40, git merges only commits, and finds their base itself.
    git = git.as_committer("@0 +0000").with_config("merge.directoryRenames=false")
    root = await git("commit-tree", "-m", "base", base)
    sides = [await git("commit-tree", "-p", root, "-m", "side", tree) for tree in (ours, theirs)]
    merged = await git("merge-tree", "--write-tree", "--no-messages", "-z", *sides, check=False)
    if not merged:
        raise WorkspaceError("git could not merge the patch. That needs git 2.38 or later.")
    tree, *entries = filter(None, merged.split("\0"))
    stages: dict[str, set[str]] = {}
    for entry in entries:
        header, path = entry.split("\t", 1)
        # A file that is in a folder's way is listed under a name with its side added.
        path = path.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}")
        stages.setdefault(path, set()).add(header[-1])
    return tree, [
        Conflict(printable(path), _REASONS.get(frozenset(found), _OTHER_REASON))
        for path, found in stages.items()
    ]

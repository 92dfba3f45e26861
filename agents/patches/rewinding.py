"""Works out what the user's checkout would be with some of its steps taken back."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agents.patches.merging import merge
from agents.workspace.git import Git, printable
from agents.workspace.shared import Shared
from agents.workspace.snapshot import tree_of_checkout
from agents.workspace.trees import differences, set_entries


@dataclass(frozen=True)
class Rewound:
    before: str
    after: str
    paths: list[str]
    kept: list[str]
    """Files that stay as they are, since taking a step back would undo the user's own change."""


async def take_back(shared: Shared, steps: Sequence[tuple[str, str]]) -> Rewound:
    """Each step is the trees before and after it. No file changes. Inside `archive.writing()`."""
    git, kept = shared.archive.git, set[str]()
    now = await tree_of_checkout(shared.user, shared.archive, "HEAD", shared.protected)
    while True:
        tree, conflicts = await _reversed(git, now, steps, kept)
        if not conflicts:
            break
        # Starting over leaves such a file whole, and not with only its later steps taken back.
        kept |= conflicts
    await shared.archive.keep("rewind", [now, tree])
    paths = [printable(each.path) for each in await differences(git, now, tree)]
    return Rewound(now, tree, paths, sorted(kept))


async def _reversed(
    git: Git, tree: str, steps: Sequence[tuple[str, str]], kept: set[str]
) -> tuple[str, set[str]]:
    for before, after in reversed(steps):
        changes = [
            each
            for each in await differences(git, after, before)
            if printable(each.path) not in kept
        ]
        if not changes:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            index = git.using(GIT_INDEX_FILE=Path(scratch, "index"))
            await index("read-tree", after)
            await set_entries(index, ((each.path, each.new) for each in changes))
            earlier = await index("write-tree")
        tree, conflicts = await merge(git, after, tree, earlier)
        if conflicts:
            touched = {printable(each.path) for each in changes}
            return tree, touched & {each.path for each in conflicts} or touched
    return tree, set()

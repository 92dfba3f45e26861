"""Works out what the user's checkout would be with some of its steps taken back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.patches.merging import merge
from agents.workspace.git.client import Git, printable
from agents.workspace.git.snapshot import tree_of_checkout
from agents.workspace.git.trees import SUBMODULE, Difference, differences, with_entries
from agents.workspace.overlay import with_users_files
from agents.workspace.shared import WorkspaceEnvironment
from store.projections.checkout import Step


@dataclass(frozen=True)
class Rewound:
    before: str
    after: str
    paths: list[str]
    kept: list[str]
    """Files that stay as they are, since taking a step back would undo the user's own change."""
    unsure: list[str]
    """Files with changes that stay, since either a command or the user may have made them."""


class _Reversal(NamedTuple):
    tree: str
    changes: list[Difference]
    """What leads from that tree back to the one before it."""


async def take_back(shared: WorkspaceEnvironment, steps: Sequence[Step]) -> Rewound:
    """No file changes. Inside `archive.writing()`."""
    git = shared.archive.git
    whole = [await _reversal(git, step) for step in steps]
    sure = [
        each._replace(changes=[c for c in each.changes if step.is_own(printable(c.path))])
        for step, each in zip(steps, whole, strict=True)
    ]
    # A step may hold a file that git ignores.
    touched = {change.path for each in whole for change in each.changes}
    seen = await tree_of_checkout(shared.user, shared.archive, "HEAD", shared.protected)
    now = await with_users_files(shared, seen, touched)
    tree, kept = await _without(git, now, sure)
    unsure = [] if sure == whole else await _paths(git, tree, (await _without(git, now, whole))[0])
    await shared.archive.keep("rewind", [now, tree])
    return Rewound(now, tree, await _paths(git, now, tree), sorted(kept - set(unsure)), unsure)


async def _reversal(git: Git, step: Step) -> _Reversal:
    changes = await differences(git, step.after, step.before)
    # A submodule's commit is git's state, like HEAD.
    return _Reversal(step.after, [c for c in changes if SUBMODULE not in (c.old.mode, c.new.mode)])


async def _without(git: Git, now: str, reversals: Sequence[_Reversal]) -> tuple[str, set[str]]:
    kept = set[str]()
    while True:
        tree, conflicts = await _reversed(git, now, reversals, kept)
        if not conflicts:
            return tree, kept
        # Starting over leaves such a file whole, and not with only its later steps taken back.
        kept |= conflicts


async def _reversed(
    git: Git, tree: str, reversals: Sequence[_Reversal], kept: set[str]
) -> tuple[str, set[str]]:
    for after, every in reversed(reversals):
        if not (changes := [each for each in every if printable(each.path) not in kept]):
            continue
        earlier = await with_entries(git, after, ((each.path, each.new) for each in changes))
        tree, conflicts = await merge(git, after, tree, earlier)
        if conflicts:
            touched = {printable(each.path) for each in changes}
            return tree, touched & {each.path for each in conflicts} or touched
    return tree, set()


async def _paths(git: Git, before: str, after: str) -> list[str]:
    return [printable(each.path) for each in await differences(git, before, after)]

"""Works out the files that the user's checkout would have with some steps of a chat reverted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.patches.merging import merge
from agents.patches.restoring import plan_restore
from agents.workspace.backups import Changes
from agents.workspace.call_tracker import CallTracker
from agents.workspace.git.client import Git, printable
from agents.workspace.git.trees import SUBMODULE_MODE, Difference, differences, with_entries
from agents.workspace.overlay import with_users_files
from agents.workspace.shared import SharedState
from store.projections.checkout import CheckoutStep


@dataclass(frozen=True)
class RewindPlan:
    """A planned rewind: the trees before and after it, and all the `paths` that it changes."""

    before: str
    after: str
    paths: list[str]
    kept: list[str]
    """Files that are not reverted, because that would undo the user's own change."""
    unsure: list[str]
    """Files whose changes stay, because either a command or the user may have made them."""
    lost: list[str]
    """Files that cannot be reverted, because they were too big to keep."""
    ignored: Changes
    """What it does to the files that the trees do not hold."""


class _Reversal(NamedTuple):
    """How to revert one step."""

    tree: str
    changes: list[Difference]
    """The changes that lead from `tree`, the state after the step, back to the state before it."""


async def plan_rewind(shared: SharedState, steps: Sequence[CheckoutStep]) -> RewindPlan:
    """Plan the rewind without changing any file. Call it inside `archive.writing()`."""
    git = shared.archive.git
    all_changes = [await _reversal(git, step) for step in steps]
    own_changes = [
        each._replace(changes=[c for c in each.changes if step.is_own(printable(c.path))])
        for step, each in zip(steps, all_changes, strict=True)
    ]
    # A step may have changed a file that git ignores, which a snapshot would miss.
    touched = {change.path for each in all_changes for change in each.changes}
    seen = await CallTracker(shared).snapshot()
    now = await with_users_files(shared, seen, touched)
    tree, kept = await _revert_sparing_conflicts(git, now, own_changes)
    unsure = (
        []
        if own_changes == all_changes
        else await _paths(git, tree, (await _revert_sparing_conflicts(git, now, all_changes))[0])
    )
    await shared.archive.keep("rewind", [now, tree])
    paths = await _paths(git, now, tree)
    ignored = await plan_restore(shared, steps, taken=set(paths))
    unsure = sorted({*unsure, *ignored.unsure})
    paths = sorted([*paths, *map(printable, ignored.changes)])
    kept = kept.union(ignored.kept).difference(unsure)
    return RewindPlan(now, tree, paths, sorted(kept), unsure, ignored.lost, ignored.changes)


async def _reversal(git: Git, step: CheckoutStep) -> _Reversal:
    changes = await differences(git, step.after, step.before)
    # Leave submodules alone: their commit is git's state, like HEAD, and not a file.
    return _Reversal(
        step.after, [c for c in changes if SUBMODULE_MODE not in (c.old.mode, c.new.mode)]
    )


async def _revert_sparing_conflicts(
    git: Git, now: str, reversals: Sequence[_Reversal]
) -> tuple[str, set[str]]:
    kept = set[str]()
    while True:
        tree, conflicts = await _revert(git, now, reversals, kept)
        if not conflicts:
            return tree, kept
        # Start over without these files, so that none has only its later steps reverted.
        kept |= conflicts


async def _revert(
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

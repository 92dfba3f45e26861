"""Collects patches from git, and runs the checks that judge them in clean workspaces."""

from collections.abc import Sequence
from itertools import zip_longest

from agents.patches.patches import PatchStore
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from store.errors import HiveError
from store.events.patch import Check, FileChange, PatchCollected, Trial, TrialRan
from store.events.playbook import PatchLayer
from store.events.session import SessionStarted
from store.masking import Masker

LONGEST_DIFF = 100_000
OUTPUT_KEPT = 8000
SHORTEST_TIMEOUT = 900
"""A check runs a whole suite, so it gets longer than a bee's single command."""


class PatchChecker:
    def __init__(self, workspaces: Workspaces, masker: Masker) -> None:
        self._workspaces = workspaces
        self._masker = masker

    async def collect(
        self, workspace: Workspace, layer: PatchLayer, commands: Sequence[str], head: str
    ) -> PatchCollected:
        patches, tree = PatchStore(self._workspaces.shared), layer.end
        try:
            # A command that was killed, or that ran on in the background, may have left more.
            tree = (await workspace.checkpoint()).tree
            files = [
                self._masker.mask_json(each.model_dump(exclude={"ties"}))
                for each in await patches.files(layer.start, tree)
            ]
            tied = zip_longest(files, await patches.ties(layer.start, tree, head))
            return PatchCollected(
                patch=layer.patch,
                tree=tree,
                files=tuple(FileChange(**file, ties=ties) for file, ties in tied),
                diff=await patches.diff(layer.start, tree, LONGEST_DIFF),
                weakens=tuple(await patches.weakened_tests(layer.start, tree, commands)),
            )
        except HiveError as error:
            return PatchCollected(patch=layer.patch, tree=tree, error=self._masker.mask(str(error)))

    async def run(self, started: SessionStarted, trial: Trial) -> TrialRan:
        pairs = [(each.start, each.end) for each in trial.layers]
        try:
            combined = await PatchStore(self._workspaces.shared).combine(started.base, pairs)
            if combined.tree is None:
                return TrialRan(
                    trial=trial, conflicts=tuple(map(self._masker.mask, combined.conflicts))
                )
            clean = self._workspaces.temporary(started.head, started.base, combined.tree)
            async with clean as workspace:
                checks = [await _check(workspace, command) for command in trial.commands]
            return TrialRan(trial=trial, tree=combined.tree, checks=tuple(checks))
        except HiveError as error:
            return TrialRan(trial=trial, error=self._masker.mask(str(error)))


async def _check(workspace: Workspace, command: str) -> Check:
    await workspace.prepare()
    timeout = max(workspace.settings.command_timeout, SHORTEST_TIMEOUT)
    async with workspace.test_slot():
        ran = await workspace.run(workspace.translate(command), timeout)
    exit_code = None if ran.timed_out else ran.exit_code
    return Check(command=command, exit_code=exit_code, output=ran.output[-OUTPUT_KEPT:])

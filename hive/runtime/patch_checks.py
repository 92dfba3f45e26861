"""Collects patches from git, and runs the gate's commands on them in clean workspaces."""

from collections.abc import Sequence
from itertools import zip_longest

from agents.patches.patches import PatchStore
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from store.errors import HiveError
from store.events.patch import FileChange, GateCheck, PatchCollected, Trial, TrialRan
from store.events.playbook import PatchLayer
from store.events.session import SessionStarted
from store.masking import Masker

MAX_DIFF_CHARACTERS = 100_000
MAX_OUTPUT_CHARACTERS = 8000
"""How much of the end of a command's output is recorded."""
MIN_TIMEOUT_SECONDS = 900
"""A check runs a whole suite, so it gets longer than a bee's single command."""


class PatchChecker:
    """The gate's two effects. Each returns an event, which holds the error if it failed."""

    def __init__(self, workspaces: Workspaces, masker: Masker) -> None:
        self._workspaces = workspaces
        self._masker = masker

    async def collect(
        self, workspace: Workspace, layer: PatchLayer, commands: Sequence[str], head: str
    ) -> PatchCollected:
        """Describe a worker's changes: the files, the diff, and any tests that they weaken."""
        patches, tree = PatchStore(self._workspaces.shared), layer.end
        try:
            # A killed or background command may have changed files since the last checkpoint.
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
                diff=await patches.diff(layer.start, tree, MAX_DIFF_CHARACTERS),
                weakens=tuple(await patches.weakened_tests(layer.start, tree, commands)),
            )
        except HiveError as error:
            return PatchCollected(patch=layer.patch, tree=tree, error=self._masker.mask(str(error)))

    async def run(self, started: SessionStarted, trial: Trial) -> TrialRan:
        """Merge a trial's patches and, unless they conflict, run its commands on the result."""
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


async def _check(workspace: Workspace, command: str) -> GateCheck:
    await workspace.prepare()
    timeout = max(workspace.settings.command_timeout, MIN_TIMEOUT_SECONDS)
    async with workspace.test_slot():
        ran = await workspace.run(workspace.translate(command), timeout)
    exit_code = None if ran.timed_out else ran.exit_code
    return GateCheck(
        command=command, exit_code=exit_code, output=ran.output[-MAX_OUTPUT_CHARACTERS:]
    )

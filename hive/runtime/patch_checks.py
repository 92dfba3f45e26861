"""Collects patches from git, and runs the gate's commands on them in clean workspaces."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from itertools import zip_longest

from agents.builtin.checks import missing_quotes, run_check
from agents.patches.left_out import left_out
from agents.patches.patches import PatchStore
from agents.shell_rules.assessment import assess
from agents.testing.comparison import Runs, Side, Sides, repeats
from agents.testing.suite import MAX_OUTPUT_CHARACTERS
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from hive.runtime.effects import Start
from store.errors import HiveError
from store.events.patch import (
    FaultCheck,
    FaultChecked,
    FileChange,
    GateCheck,
    PatchCollected,
    TrialRan,
    TrialStarted,
)
from store.events.playbook import CHECKOUT, PatchLayer
from store.masking import Masker

MAX_DIFF_CHARACTERS = 100_000
_SUCCESS = "[exit code 0]"


class PatchChecker:
    """The gate's two effects. Each returns an event, which holds the error if it failed."""

    def __init__(self, workspaces: Workspaces, masker: Masker) -> None:
        self._workspaces = workspaces
        self._masker = masker
        self._old_runs: defaultdict[tuple[str, frozenset[str]], Runs] = defaultdict(dict)
        """By tree and allowed needs, the runs without a patch, which patches share."""

    @property
    def _patches(self) -> PatchStore:
        return PatchStore(self._workspaces.shared)

    async def collect(
        self,
        workspace: Workspace,
        layer: PatchLayer,
        commands: Sequence[str],
        started: Start,
    ) -> PatchCollected:
        """Describe a worker's changes: the files, the diff, and any tests that they weaken."""
        patches, tree = self._patches, layer.end
        try:
            # A killed or background command may have changed files since the last checkpoint.
            tree = (await workspace.checkpoint()).tree
            files = [
                self._masker.mask_json(each.model_dump(exclude={"ties"}))
                for each in await patches.files(layer.start, tree)
            ]
            tied = zip_longest(files, await patches.ties(layer.start, tree, started.head))
            source = await self._workspaces.shared.source(started.base)
            in_submodules, ignored, oversized = await left_out(workspace, source, tree)
            return PatchCollected(
                patch=layer.patch,
                tree=tree,
                files=tuple(FileChange(**file, ties=ties) for file, ties in tied),
                diff=await patches.diff(layer.start, tree, MAX_DIFF_CHARACTERS),
                weakens=tuple(await patches.weakened_tests(layer.start, tree, commands)),
                submodule_edits=tuple(map(self._masker.mask, in_submodules)),
                ignored_edits=tuple(map(self._masker.mask, ignored)),
                oversized_edits=tuple(map(self._masker.mask, oversized)),
            )
        except HiveError as error:
            return PatchCollected(patch=layer.patch, tree=tree, error=self._masker.mask(str(error)))

    async def run(self, started: Start, asked: TrialStarted) -> TrialRan:
        """Merge a trial's patches and, unless they conflict, check the result against the old."""
        trial, under = asked.trial, asked.trial.layers[: asked.under]
        own = [each for each in under if each.patch == CHECKOUT]
        try:
            trees = []
            for layers in (trial.layers, under, own):
                pairs = [(each.start, each.end) for each in layers]
                combined = await self._patches.combine(started.base, pairs)
                if combined.tree is None:
                    conflicts = tuple(map(self._masker.mask, combined.conflicts))
                    return TrialRan(trial=trial, conflicts=conflicts)
                trees.append(combined.tree)
            after, before, start = trees
            checks = await self._compare(started, trial.commands, after, before, start)
            faults = [await self._try_fault(started, each, before, after) for each in trial.faults]
            return TrialRan(
                trial=trial, tree=after, checks=tuple(checks), faults=tuple(filter(None, faults))
            )
        except HiveError as error:
            return TrialRan(trial=trial, error=self._masker.mask(str(error)))

    async def _compare(
        self, started: Start, commands: Sequence[str], after: str, before: str, start: str
    ) -> list[GateCheck]:
        new_tests = await self._patches.with_tests_of(before, after)
        access = self._workspaces.shared.access
        allowed = access.allowed()
        async with AsyncExitStack() as stack:

            def side(tree: str, runs: Runs) -> Side:
                clean = partial(self._workspaces.temporary, *started.commits, tree)
                return Side(clean, commands, runs, stack)

            patched = side(after, {})
            with_new_tests = patched if new_tests == after else side(new_tests, {})
            sides = Sides(
                after=patched,
                before=side(before, self._old_runs[before, allowed]),
                new_tests=with_new_tests if new_tests != before else None,
                start=side(start, self._old_runs[start, allowed]) if start != before else None,
            )
            checks = [await sides.check(command) for command in commands]
        access.allow(need for check in checks for need in check.lacks)
        if access.allowed() != allowed:
            # The two sides must have had the same, and with full permissions nobody is asked.
            return await self._compare(started, commands, after, before, start)
        return checks

    async def _try_fault(
        self, started: Start, fault: FaultCheck, before: str, after: str
    ) -> FaultChecked | None:
        """Run a finding's check on both trees. Return None if it can show nothing about a patch.

        One that only reads files shows that their text has changed, and not what they do. One that
        needed approval had it for a single run. One with `||` may hide a crash.
        """
        check, rules = fault.check, assess(fault.check.command)
        if rules.only_reads or rules.risks or check.network or "||" in check.command:
            return None
        edits = [check.edits] if check.edits else []
        old, new = [(await self._patches.combine(tree, edits)).tree for tree in (before, after)]
        if old is None or new is None:
            return None

        # A check that crashes does not show the fault either, so none of its steps may fail.
        strict = check.model_copy(update={"command": f"set -e -o pipefail\n{check.command}"})
        quotes = [each for each in fault.quotes if each != _SUCCESS]
        for _ in repeats():
            was = await run_check(self._workspaces, check, *started.commits, old)
            if not quotes or missing_quotes(was, quotes):
                return None
            now = await run_check(self._workspaces, strict, *started.commits, new)
            is_fixed = now.output.endswith(_SUCCESS) and missing_quotes(now, quotes) == quotes
            if not is_fixed:
                break
        return FaultChecked(
            finding=fault.finding,
            command=check.command,
            before=was.output[-MAX_OUTPUT_CHARACTERS:],
            after=(now.error or now.output)[-MAX_OUTPUT_CHARACTERS:],
            is_fixed=is_fixed,
        )

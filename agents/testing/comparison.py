"""Compares a command's tests on the code before and after a patch.

A test whose outcome differs is run again on both sides, so that a flaky one decides nothing.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from dataclasses import dataclass

from agents.testing.runners.runner import is_part_of
from agents.testing.suite import SuiteRun, run_suite
from agents.workspace.workspace import Workspace
from store.events.patch import WHOLE_COMMAND, Comparison, GateCheck

MIN_REPEATS, MAX_REPEATS = 2, 4
REPEAT_SECONDS = 120
"""Once repeats have taken this long, there are no more than `MIN_REPEATS`."""
MAX_SELECTED = 20
"""How many of the tests that differ are run again."""

_SKIPPED = re.compile(r"(?i)\b[1-9]\d* (skipped|pending|ignored)|skipped[=:]? ?[1-9]|--- SKIP")

CleanWorkspace = Callable[[], AbstractAsyncContextManager[Workspace]]
Runs = dict[str, SuiteRun]
"""The first run of each command on one state of the files."""


class Side:
    """One state of the files, on which commands are run.

    Its workspace is made on first use, and lasts as long as `stack`. `runs` are not made again.
    """

    def __init__(
        self, clean: CleanWorkspace, commands: Sequence[str], runs: Runs, stack: AsyncExitStack
    ) -> None:
        self._commands = commands
        self._clean = clean
        self._runs = runs
        self._stack = stack
        self._workspace: Workspace | None = None
        self.has_passed: set[str] = set()
        """The commands that exited with 0 when they were run again."""

    async def first(self, command: str) -> SuiteRun:
        """Return a command's first run. All run in order, as one may build what the next needs."""
        if command not in self._runs:
            workspace = await self._own_workspace()
            for each in self._commands:
                self._runs.setdefault(each, await run_suite(workspace, each))
        return self._runs[command]

    async def outcomes(self, command: str, tests: Collection[str]) -> dict[str, list[bool | None]]:
        """Run tests again, and return how each has ended in all its runs."""
        first = await self.first(command)
        seen = {test: [first.outcome(test)] for test in tests}
        if not tests or first.exit_code is None:
            return seen
        workspace = await self._own_workspace()
        selected = [] if WHOLE_COMMAND in tests or not first.is_complete else sorted(tests)
        bare = not first.names_tests
        runs = [await run_suite(workspace, command, selected, bare=bare) for _ in repeats()]
        if not selected and any(not run.failed for run in runs):
            self.has_passed.add(command)
        # A test that never ends as it first did may need the rest of the suite, or clean files.
        doubtful = {t for t in tests if all(run.outcome(t) not in seen[t] for run in runs)}
        clean_runs = [await self._run_afresh(command) for _ in (repeats() if doubtful else ())]
        for test in tests:
            seen[test] += [run.outcome(test) for run in (clean_runs if test in doubtful else runs)]
        return seen

    async def unsteady(self, command: str, tests: Collection[str]) -> set[str]:
        """Run tests again, and return those that do not always end alike."""
        return {t for t, seen in (await self.outcomes(command, tests)).items() if len({*seen}) > 1}

    async def _run_afresh(self, command: str, lent: Sequence[str] = ()) -> SuiteRun:
        async with self._clean() as clean, clean.lending(lent) if lent else nullcontext():
            earlier = self._commands[: self._commands.index(command) + 1]
            return [await run_suite(clean, each) for each in earlier][-1]

    async def lacks(self, command: str) -> list[str]:
        """Return the user's variables and paths that hive may have kept from a command."""
        run, workspace = await self.first(command), await self._own_workspace()

        async def matter(variables: Sequence[str]) -> bool:
            return _gist(await self._run_afresh(command, variables)) != _gist(run)

        return await workspace.lacks(command, run.output, run.exit_code or 1, matter=matter)

    async def _own_workspace(self) -> Workspace:
        self._workspace = self._workspace or await self._stack.enter_async_context(self._clean())
        return self._workspace


def _gist(run: SuiteRun) -> object:
    """Return how a run's tests ended, with nothing that varies between two runs that are alike."""
    skips = [found[0] for found in _SKIPPED.finditer(run.output[-2000:])]
    return run.exit_code, run.passed, run.failed, skips


def repeats() -> Iterator[int]:
    """Count the further runs that tell a steady outcome from a flaky one."""
    deadline = time.monotonic() + REPEAT_SECONDS
    return (n for n in range(MAX_REPEATS) if n < MIN_REPEATS or time.monotonic() < deadline)


@dataclass(frozen=True)
class Sides:
    """The states of the files that a patch is compared on."""

    after: Side
    before: Side
    new_tests: Side | None
    """The code before, with the patch's tests. None if it changes no test."""
    start: Side | None
    """The user's own files, if `before` has earlier patches too."""

    async def check(self, command: str) -> GateCheck:
        """Run a command with and without the patch, and compare its tests."""
        now, was = await self.after.first(command), await self.before.first(command)
        old = {test for test in now.failed if _failed_before(test, was, now)}
        if old and self.start:
            # A failure that an earlier patch brought is not the user's own.
            at_start = await self.start.first(command)
            old = {test for test in old if _failed_before(test, at_start, now)}
        new = (now.failed - old) | (old & {WHOLE_COMMAND})
        flaky, made_flaky = await self._flaky_failures(command, new)
        broken, old = now.failed - old - flaky, old - flaky
        fixed, shown = set[str](), self.before
        if not broken and WHOLE_COMMAND not in old:
            fixed, shown = await self._fixed(command, flaky)
        without = await shown.first(command)
        is_whole = now.is_complete or command in self.after.has_passed
        comparison = Comparison(
            exit_code=without.exit_code,
            output=without.output,
            has_new_tests=shown is not self.before,
            fixed=tuple(sorted(fixed)),
            broken=tuple(sorted(broken)),
            failing=tuple(sorted(old)),
            unloaded=tuple(sorted(old - was.failed)),
            flaky=tuple(sorted(flaky)),
            made_flaky=tuple(sorted(made_flaky)),
            dropped=() if broken else tuple(sorted(_dropped(was, now))),
            may_stop_early=not is_whole,
        )
        # A test that fails on both sides, or is skipped, may do so only in hive's workspace.
        is_blind = old or _SKIPPED.search(now.output[-2000:])
        return GateCheck(
            command=command,
            exit_code=now.exit_code,
            output=now.output,
            before=comparison,
            lacks=tuple(await self.after.lacks(command)) if is_blind else (),
        )

    async def _flaky_failures(
        self, command: str, failed: Collection[str]
    ) -> tuple[set[str], set[str]]:
        """Return which of the failed tests are flaky, and which seem so only with the patch."""
        some, was = sorted(failed)[:MAX_SELECTED], await self.before.first(command)
        now = await self.after.outcomes(command, some)
        often = [t for t in some if now[t].count(False) > 1 and was.outcome(t) is True]
        before = await self.before.outcomes(command, often)
        varies = {test for test in some if True in now[test]}
        # A command that names no tests is excused only by passing, as it may hide any failure.
        varied = {test for test in often if False in before[test]}
        return varies | (varied - {WHOLE_COMMAND}), (varies & {*often}) - varied

    async def _fixed(self, command: str, flaky: set[str]) -> tuple[set[str], Side]:
        """Return the tests that always fail on the old code and pass now, and where they fail.

        Those that only sometimes do are added to `flaky`.
        """
        # Where the command cannot start, it may only lack a test file that the patch adds.
        is_named = WHOLE_COMMAND not in (await self.before.first(command)).failed
        now = await self.after.first(command)
        for old in (self.before if is_named or not self.new_tests else None, self.new_tests):
            if not old:
                continue
            was = await old.first(command)
            fixed = {test for test in now.passed if was.outcome(test) is False} - flaky
            if WHOLE_COMMAND in was.failed and now.exit_code == 0:
                fixed = {WHOLE_COMMAND}
            some = sorted(fixed)[:MAX_SELECTED]
            unsteady = await old.unsteady(command, some)
            unsteady |= await self.after.unsteady(command, {*some} - unsteady)
            flaky |= unsteady
            if steady := {*some} - unsteady:
                return steady if unsteady else fixed, old
        return set(), self.before


def _failed_before(test: str, was: SuiteRun, now: SuiteRun) -> bool:
    """Whether a test that fails now had the same subtests fail before, or could not be run."""
    if test in was.subtests and test in was.failed:
        return now.subtests[test] <= was.subtests[test]
    return was.outcome(test) is False or (was.outcome(test) is None and not was.is_complete)


def _dropped(was: SuiteRun, now: SuiteRun) -> Iterator[str]:
    """Yield the tests that ran before and do not now. Their parameters and numbers may change."""

    def stem(test: str) -> str:
        return test.partition("[")[0] if "[" in test else re.sub(r"\b\d+", "", test)

    had, ran = (was.passed | was.failed) - {WHOLE_COMMAND}, now.passed | now.failed
    fewer = Counter(map(stem, had)) - Counter(map(stem, ran))
    for test in had - ran:
        is_unit = test in was.failed and any(is_part_of(each, test) for each in ran)
        if not is_unit and now.outcome(test) is None and stem(test) in fewer:
            yield test

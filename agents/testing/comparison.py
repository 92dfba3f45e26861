"""Compares a command's tests on the code before and after a patch.

A test whose outcome differs is run again on both sides, so that a flaky one decides nothing.
"""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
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

    async def unsteady(self, command: str, tests: Collection[str]) -> set[str]:
        """Run tests again, and return those that do not always end as they first did."""
        first = await self.first(command)
        if not tests or first.exit_code is None:
            return set()
        workspace = await self._own_workspace()
        selected = [] if WHOLE_COMMAND in tests or not first.is_complete else sorted(tests)
        bare = not first.names_tests
        runs = [await run_suite(workspace, command, selected, bare=bare) for _ in repeats()]
        if not selected and any(run.exit_code == 0 for run in runs):
            self.has_passed.add(command)
        outcomes = {test: {run.outcome(test) for run in runs} for test in tests}
        unsteady = {test for test in tests if len(outcomes[test]) > 1}
        # A test that always ends otherwise may need the rest of the suite, or clean files.
        if doubtful := {test for test in tests if first.outcome(test) not in outcomes[test]}:
            for _ in repeats():
                async with self._clean() as clean:
                    for each in self._commands[: self._commands.index(command) + 1]:
                        run = await run_suite(clean, each)
                unsteady |= {test for test in doubtful if run.outcome(test) != first.outcome(test)}
        return unsteady

    async def lacks(self, command: str) -> list[str]:
        """Return the user's variables and paths that hive may have kept from a command."""
        run, workspace = await self.first(command), await self._own_workspace()
        return await workspace.lacks(command, run.output, run.exit_code or 1)

    async def _own_workspace(self) -> Workspace:
        self._workspace = self._workspace or await self._stack.enter_async_context(self._clean())
        return self._workspace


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
        old = {test for test in now.failed if was.outcome(test) is False}
        if old and self.start:
            # A failure that an earlier patch brought is not the user's own.
            at_start = await self.start.first(command)
            old = {test for test in old if at_start.outcome(test) is False}
        flaky = await self._flaky_failures(command, (now.failed - old) | (old & {WHOLE_COMMAND}))
        broken, old = now.failed - old - flaky, old - flaky
        fixed: set[str] = set()
        if not broken and WHOLE_COMMAND not in old:
            fixed = await self._fixed(command, flaky)
        is_whole = now.is_complete or now.exit_code == 0 or command in self.after.has_passed
        comparison = Comparison(
            exit_code=was.exit_code,
            output=was.output,
            fixed=tuple(sorted(fixed)),
            broken=tuple(sorted(broken)),
            failing=tuple(sorted(old)),
            unloaded=tuple(sorted(old - was.failed)),
            flaky=tuple(sorted(flaky)),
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

    async def _flaky_failures(self, command: str, failed: Collection[str]) -> set[str]:
        """Return the tests that failed with the patch, but are flaky with it or without."""
        some, was = sorted(failed)[:MAX_SELECTED], await self.before.first(command)
        flaky = await self.after.unsteady(command, some)
        # A command that names no tests is excused only by passing, as it may hide any failure.
        rest = [test for test in some if test not in flaky and test in was.passed]
        return flaky | await self.before.unsteady(command, rest)

    async def _fixed(self, command: str, flaky: set[str]) -> set[str]:
        """Return the tests that always fail on the old code and pass now. Add others to `flaky`."""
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
                return steady if unsteady else fixed
        return set()


def _dropped(was: SuiteRun, now: SuiteRun) -> Iterator[str]:
    """Yield the tests that ran before and do not now. Their parameters and numbers may change."""

    def stem(test: str) -> str:
        return test.partition("[")[0] if "[" in test else re.sub(r"\b\d+", "", test)

    ran = now.passed | now.failed
    stems = set(map(stem, ran))
    for test in (was.passed | was.failed) - ran - {WHOLE_COMMAND}:
        is_unit = test in was.failed and any(is_part_of(each, test) for each in ran)
        if not is_unit and now.outcome(test) is None and stem(test) not in stems:
            yield test

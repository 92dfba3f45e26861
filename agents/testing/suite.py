"""Runs a command that checks a patch, once, and returns the outcome of each of its tests."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from agents.support.ansi import strip_ansi
from agents.testing import npm
from agents.testing.execution import TimeLimits, execute
from agents.testing.reporting import (
    read_junit_files,
    reporter_variables,
    reporters_folder,
    uses_python_hooks,
    with_python_path,
)
from agents.testing.runners import runner_for
from agents.testing.runners.opaque import read_console
from agents.testing.runners.runner import Runner, is_part_of
from agents.testing.shared_files import UNIQUE_PART, shared_file
from agents.workspace.workspace import Workspace
from store.events.patch import WHOLE_COMMAND

MAX_OUTPUT_CHARACTERS = 8000
"""How much of the end of a command's output is kept."""
MIN_TIMEOUT_SECONDS = 900
"""A check runs a whole suite, so it gets longer than a bee's single command."""
_STAMP = ".git/hive-started"


@dataclass(frozen=True)
class SuiteRun:
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    passed: frozenset[str] = frozenset()
    failed: frozenset[str] = frozenset()
    """With `WHOLE_COMMAND` if the command failed and no test explains it."""
    subtests: Mapping[str, Counter[str]] = field(default_factory=dict)
    """How often each part of a failed test has failed."""
    is_complete: bool = False
    """Whether it is known to have gone on to its last test, whatever failed."""

    @property
    def names_tests(self) -> bool:
        return bool(self.passed or self.failed - {WHOLE_COMMAND})

    def outcome(self, test: str) -> bool | None:
        """Return whether a test passed, or None if it did not run."""
        if test == WHOLE_COMMAND:
            return test not in self.failed
        if test in self.passed or test in self.failed:
            return test in self.passed
        could_not_start = WHOLE_COMMAND in self.failed and not self.passed
        if could_not_start or any(is_part_of(test, unit) for unit in self.failed):
            return False
        return None


async def run_suite(
    workspace: Workspace, command: str, tests: Sequence[str] = (), *, bare: bool = False
) -> SuiteRun:
    """Run a command, or only these of its tests if its runner can select them.

    With `bare` it runs as it is, and only its exit code counts.
    """
    await workspace.prepare()
    runner = runner_for(
        command if bare else npm.written_out(workspace, command), workspace, bare=bare
    )
    async with workspace.test_slot():
        run = await _run(workspace, runner, tests, bare=bare)
    if runner.program and run.exit_code and not (run.names_tests or tests):
        # hive's reporters may not work in it, as on Python 2.
        return await run_suite(workspace, command, bare=True)
    return run


async def _run(
    workspace: Workspace, runner: Runner, tests: Sequence[str], *, bare: bool
) -> SuiteRun:
    timeout = max(workspace.settings.command_timeout, MIN_TIMEOUT_SECONDS)
    reporters = reporters_folder(workspace)
    with shared_file(workspace, "report") as report, shared_file(workspace, "mark") as mark:
        command = runner.reporting_command(tests, report.path, reporters)
        variables = {} if bare else reporter_variables(workspace, runner, report.path)
        # Python's reporters can share a file, so the command's earlier steps may report too.
        if variables and uses_python_hooks(runner):
            exports = shlex.join(f"{name}={value}" for name, value in variables.items())
            command = replace(command, before=f"export {exports}\n{command.before}")
        else:
            command = command.with_variables(variables)
        if runner.program:
            command = replace(command, before=f"{command.before}echo >{mark.word} && ")
        script = with_python_path(
            workspace.translate(str(command)), [reporters] * (uses_python_hooks(runner) > bare)
        )
        limits = TimeLimits(timeout, patience=timeout)
        ran = await execute(
            workspace, f"touch {_STAMP}\n{script}", limits, report, lambda _: False, network=False
        )
        output, reached_runner = strip_ansi(ran.output), mark.size() > 0
        results = runner.read(output, report.text())
    if not (runner.program or results.ran or bare):
        await read_junit_files(workspace, str(runner.command), _STAMP, results)
        on_console, has_passes = read_console(output)
        results = on_console if has_passes and not results.ran else results
    if results.unfinished:
        results.failed(results.unfinished)
    shown = UNIQUE_PART.sub("", runner.console(output, results)[-200_000:])
    passed = frozenset(_name(workspace, test) for test, error in results.ran.items() if not error)
    subtests = {
        _name(workspace, test): Counter(_name(workspace, each) for each in results.subtests[test])
        for test, error in results.ran.items()
        if error
    }
    failed = frozenset(subtests)
    # A command that exits with 0 tolerates its failures, unless a pipe has hidden its status.
    if ran.exit_code == 0 and not re.search(r"(?<!\|)\|(?!\|)", str(runner.command)):
        failed = frozenset()
    elif ran.exit_code is None or (ran.exit_code and not failed):
        failed |= {WHOLE_COMMAND}
    has_stopped = results.unfinished or results.has_stopped
    return SuiteRun(
        ran.exit_code,
        workspace.masker.mask(shown)[-MAX_OUTPUT_CHARACTERS:],
        passed,
        failed,
        subtests,
        is_complete=not failed or (reached_runner and not has_stopped),
    )


def _name(workspace: Workspace, test: str) -> str:
    """Return a test's name as it is in every workspace, masked."""
    plain = re.sub(r" at 0x[\da-f]+", "", test.replace(f"{workspace.root}/", ""))
    return workspace.masker.mask(plain.encode(errors="replace").decode())

"""The `run_tests` tool, which runs tests under given conditions and reports each one's outcome."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from agents.core.tool import Arguments, Output, WorkspaceTool
from agents.features.triage.records import ProbeTrial, Run
from agents.features.triage.runners import runner_for
from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.opaque import (
    CANNOT_START,
    WHOLE_COMMAND,
    Opaque,
    name_in_source,
)
from agents.features.triage.runners.runner import ParsedOutput, unit_of
from agents.features.triage.tools.commits import Hash
from agents.features.triage.tools.execution import Execution, TimeLimits, execute
from agents.features.triage.tools.revisions import BASE, WorkspaceGit, restore
from agents.features.triage.tools.shared_files import UNIQUE_PART, shared_file
from agents.features.triage.wording import counted
from agents.support.ansi import strip_ansi
from agents.workspace.workspace import Workspace

_MAX_LINES = 30
_MAX_MESSAGE_LENGTH = 240
_MAX_COMMAND_LENGTH = 4000


class RunArguments(Arguments):
    command: str = Field(min_length=1)
    """The command that runs the whole suite."""
    tests: tuple[str, ...] = ()
    """The tests or files to run, in this order. By default, the whole suite."""
    watch: tuple[str, ...] = ()
    """The tests to report on. By default, all that run."""
    without: tuple[str, ...] = ()
    """Tests to leave out of the whole suite."""
    revision: Hash | None = None
    """The commit to test. By default, the user's files as the session found them."""
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = {}
    """Variables to set."""
    seed: int | None = None
    """Python's hash seed, unless `env` or the command sets it."""
    times: int = Field(default=1, ge=1, le=100)
    """How many runs."""
    fresh: bool = True
    """Whether each run after the first also starts from clean files."""
    alone: bool = False
    """Whether to wait until no other bee runs tests."""
    patience: float = Field(default=60, gt=0)
    """The seconds for which one test may run."""
    timeout: float = Field(default=3600, gt=0)
    """The seconds for which one run may last."""


class RunTests(WorkspaceTool[RunArguments]):
    """Run the suite or some of its tests, at any revision, and get the outcome of each test."""

    name = "run_tests"
    arguments = RunArguments
    read_only = True
    """Each call first restores the files, so it is safe to repeat and needs no checkpoint."""

    async def run(self, arguments: RunArguments, workspace: Workspace) -> Output:
        await workspace.prepare()
        trial = await _TrialRunner(arguments, workspace).trial()
        tails = dict.fromkeys(run.tail for run in trial.runs if run.tail)
        text = "\n".join([f"$ {trial.command}", trial.summary, *trial.lines.values(), *tails])
        return Output(text, trial.model_dump(mode="json", exclude_defaults=True))


class _TrialRunner:
    """Carries out one call of `run_tests`."""

    def __init__(self, arguments: RunArguments, workspace: Workspace) -> None:
        self._arguments = arguments
        self._workspace = workspace
        self._runner = runner_for(arguments.command, workspace)
        self._watched = arguments.watch or arguments.tests
        self._seed = {"PYTHONHASHSEED": str(arguments.seed)}
        own_seed = self._runner.command.variables.get("PYTHONHASHSEED", "random")
        if arguments.seed is None or own_seed != "random":
            self._seed = {}
        self._output = ""

    async def trial(self) -> ProbeTrial:
        asked, runs = self._arguments, []
        await restore(self._workspace, asked.revision or BASE)
        async with self._workspace.test_slot(asked.alone):
            for number in range(asked.times):
                if number and asked.fresh:
                    await restore(self._workspace, asked.revision or BASE)
                runs.append(await self._run())
        failed = dict.fromkeys(test for run in runs for test in run.failed)
        listed = list(self._watched or failed)[:_MAX_LINES]
        return ProbeTrial(
            runner=self._runner.name,
            command=self._clipped(str(self._command(asked.tests)), _MAX_COMMAND_LENGTH),
            steady=str(self._runner.serial_command(self._output)),
            variables=self._runner.command.variables,
            runs=tuple(runs),
            summary=self._summary(runs),
            lines={test: self._line(test, runs) for test in listed},
        )

    def _command(self, tests: Sequence[str]) -> RunnerCommand:
        runner, without = self._runner, self._arguments.without
        command = runner.select_command(tests) if tests else None
        command = command or (runner.skip_command(without) if without else None) or runner.command
        return command.with_variables(self._arguments.env)

    async def _run(self) -> Run:
        tests = self._runner.existing(self._arguments.tests)
        if self._arguments.tests and not tests:
            return Run(started=False)
        execution, parsed = await self._observe(tests)
        if tests and not parsed.loaded and (known := await self._known(tests)) not in ([], tests):
            execution, parsed = await self._observe(known)
        if isinstance(self._runner, Opaque):
            await self._infer_from_exit_code(execution, parsed)
        return self._record(execution, parsed)

    async def _observe(self, tests: Sequence[str]) -> tuple[Execution, ParsedOutput]:
        with shared_file(self._workspace, "report") as report:
            command = self._runner.reporting_command(self._command(tests), report.path)
            execution = await self._execute(command)
            self._output = strip_ansi(execution.output)
            return execution, self._runner.read(self._output, report.text())

    async def _execute(self, command: RunnerCommand) -> Execution:
        text = str(command.with_variables(self._seed | self._arguments.env))
        limits = TimeLimits(self._arguments.timeout, self._arguments.patience)
        return await execute(self._workspace, text, limits, self._is_in_a_test)

    def _is_in_a_test(self, output: str) -> bool:
        return self._runner.read(output, report="").unfinished is not None

    async def _known(self, tests: list[str]) -> list[str]:
        """Return the tests that exist at this revision and can be loaded."""
        if len(tests) == 1 or not (list_command := self._runner.list_command(tests)):
            return tests
        listed = set(map(_without_folder, (await self._execute(list_command)).output.splitlines()))
        return [test for test in tests if _without_folder(test) in listed or test == unit_of(test)]

    async def _infer_from_exit_code(self, execution: Execution, parsed: ParsedOutput) -> None:
        """Complete the outcomes of an unknown runner, whose output names at most its failures."""
        status, git = execution.exit_code, WorkspaceGit(self._workspace)
        if status != 0 and not parsed.ran:
            if status in (126, 127) or CANNOT_START.search(self._output[-2000:]):
                return
            parsed.failed(WHOLE_COMMAND, self._output.strip().rpartition("\n")[2])
            parsed.unfinished = WHOLE_COMMAND if status is None else None
            return
        if status == 0 and "|" not in self._arguments.command:  # A pipe hides the runner's status.
            parsed.ran.clear()
        parsed.loaded.add("")
        unnamed = [test for test in self._watched if test not in parsed.ran]
        if WHOLE_COMMAND in unnamed:
            parsed.ran[WHOLE_COMMAND] = None if status == 0 else ""
        elif words := "\n".join(filter(None, map(name_in_source, unnamed))):
            # A test that is not reported as failed may not exist at this revision, so count it as
            # passed only if its name is in the source.
            present = await git("grep", "-ohIwF", "-f", "-", feed=words, check=False)
            for test in unnamed:
                if name_in_source(test) in present:
                    parsed.passed(test)

    def _record(self, execution: Execution, parsed: ParsedOutput) -> Run:
        hung = execution.exit_code is None
        if parsed.unfinished:
            parsed.failed(parsed.unfinished, "did not finish" if hung else "ended the process")
        for unit in parsed.loaded.intersection(self._watched):
            parsed.passed(unit)
        shown = [test for test in self._watched or parsed.ran if test in parsed.ran]
        failed = {test: message for test in shown if (message := parsed.ran[test]) is not None}
        is_unexplained = not failed and (execution.exit_code != 0 or not parsed.loaded)
        return Run(
            passed=tuple(test for test in shown if test not in failed),
            failed={test: self._message(message) for test, message in failed.items()},
            order=() if self._watched else tuple(parsed.ran),
            unfinished=parsed.unfinished,
            hung=hung,
            exit_code=execution.exit_code,
            started=bool(parsed.ran) or (execution.exit_code == 0 and bool(parsed.loaded)),
            seconds=execution.seconds,
            tail=self._tail() if is_unexplained and not self._arguments.watch else "",
        )

    def _message(self, message: str) -> str:
        return self._clipped(" ".join(message.split()), _MAX_MESSAGE_LENGTH)

    def _tail(self) -> str:
        lines = self._clipped(self._output[-100_000:], 100_000).strip().splitlines()
        return "\n".join(line[:_MAX_MESSAGE_LENGTH] for line in lines[-12:])

    def _clipped(self, text: str, max_length: int) -> str:
        # Remove the paths that differ between bees. Mask before cutting, since a secret that is cut
        # in two is not recognised.
        text = UNIQUE_PART.sub("", text.replace(f"{self._workspace.root}/", ""))
        text = self._workspace.masker.mask(text)
        return text if len(text) <= max_length else f"{text[:max_length]}…"

    def _conditions(self) -> str:
        asked = self._arguments
        words = [f"at {asked.revision[:12]}"] if asked.revision else []
        words += [f"with {name}={value}" for name, value in asked.env.items()]
        if asked.watch and asked.tests:
            words.append(f"beside {len(asked.tests) - len(asked.watch)} of the rest")
        return "".join(f" {word}" for word in words)

    def _summary(self, runs: list[Run]) -> str:
        passed = sum(len(run.passed) for run in runs)
        failed = sum(len(run.failed) for run in runs)
        return f"{counted(len(runs), 'run')}{self._conditions()}: {passed} passed, {failed} failed"

    def _line(self, test: str, runs: list[Run]) -> str:
        messages = [run.failed[test] for run in runs if test in run.failed]
        passes = sum(test in run.passed for run in runs)
        outcome = f"failed {len(messages)}" if messages else f"passed {passes}"
        message = f": {messages[0]}" if messages and messages[0] else ""
        return f"{test} {outcome} of {len(runs)}{self._conditions()}{message}"


def _without_folder(test: str) -> str:
    """Remove the folders from a test's name, to compare it with the runner's listing.

    A listing's paths are relative to the runner's configuration file, not to the current folder.
    """
    return test[unit_of(test).rfind("/") + 1 :]

"""Runs tests under given conditions, and says what became of each."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from agents.core.tool import Arguments, Output, WorkspaceTool
from agents.features.triage.records import Run, Trial
from agents.features.triage.runners import runner_for
from agents.features.triage.runners.command import Command
from agents.features.triage.runners.opaque import CANNOT_START, WHOLE, Opaque, name_in_source
from agents.features.triage.runners.runner import Reading, unit_of
from agents.features.triage.tools.commits import Hash
from agents.features.triage.tools.exchange import UNIQUE_PART, exchange
from agents.features.triage.tools.execution import Execution, Limits, execute
from agents.features.triage.tools.revisions import BASE, WorkspaceGit, restore
from agents.features.triage.wording import counted
from agents.support.ansi import strip_ansi
from agents.workspace.workspace import Workspace

_MOST_LINES = 30
_LONGEST_MESSAGE = 240
_LONGEST_COMMAND = 4000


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
    """Each call first restores the files, so it can be made again and leaves nothing to keep."""

    async def run(self, arguments: RunArguments, workspace: Workspace) -> Output:
        await workspace.prepare()
        trial = await _Trying(arguments, workspace).trial()
        tails = dict.fromkeys(run.tail for run in trial.runs if run.tail)
        text = "\n".join([f"$ {trial.command}", trial.summary, *trial.lines.values(), *tails])
        return Output(text, trial.model_dump(mode="json", exclude_defaults=True))


class _Trying:
    def __init__(self, arguments: RunArguments, workspace: Workspace) -> None:
        self._asked = arguments
        self._workspace = workspace
        self._runner = runner_for(arguments.command, workspace)
        self._watched = arguments.watch or arguments.tests
        self._seed = {"PYTHONHASHSEED": str(arguments.seed)}
        own_seed = self._runner.command.variables.get("PYTHONHASHSEED", "random")
        if arguments.seed is None or own_seed != "random":
            self._seed = {}
        self._output = ""

    async def trial(self) -> Trial:
        asked, runs = self._asked, []
        await restore(self._workspace, asked.revision or BASE)
        async with self._workspace.test_slot(asked.alone):
            for number in range(asked.times):
                if number and asked.fresh:
                    await restore(self._workspace, asked.revision or BASE)
                runs.append(await self._run())
        failed = dict.fromkeys(test for run in runs for test in run.failed)
        listed = list(self._watched or failed)[:_MOST_LINES]
        return Trial(
            runner=self._runner.name,
            command=self._clipped(str(self._command(asked.tests)), _LONGEST_COMMAND),
            steady=str(self._runner.steadying(self._output)),
            variables=self._runner.command.variables,
            runs=tuple(runs),
            summary=self._summary(runs),
            lines={test: self._line(test, runs) for test in listed},
        )

    def _command(self, tests: Sequence[str]) -> Command:
        runner, without = self._runner, self._asked.without
        command = runner.selecting(tests) if tests else None
        command = command or (runner.skipping(without) if without else None) or runner.command
        return command.with_variables(self._asked.env)

    async def _run(self) -> Run:
        tests = self._runner.existing(self._asked.tests)
        if self._asked.tests and not tests:
            return Run(started=False)
        execution, reading = await self._observe(tests)
        if tests and not reading.loaded and (known := await self._known(tests)) not in ([], tests):
            execution, reading = await self._observe(known)
        if isinstance(self._runner, Opaque):
            await self._read_between_lines(execution, reading)
        return self._record(execution, reading)

    async def _observe(self, tests: Sequence[str]) -> tuple[Execution, Reading]:
        with exchange(self._workspace, "report") as report:
            command = self._runner.observing(self._command(tests), report.path)
            execution = await self._execute(command)
            self._output = strip_ansi(execution.output)
            return execution, self._runner.read(self._output, report.text())

    async def _execute(self, command: Command) -> Execution:
        text = str(command.with_variables(self._seed | self._asked.env))
        limits = Limits(self._asked.timeout, self._asked.patience)
        return await execute(self._workspace, text, limits, self._is_in_a_test)

    def _is_in_a_test(self, output: str) -> bool:
        return self._runner.read(output, report="").unfinished is not None

    async def _known(self, tests: list[str]) -> list[str]:
        """Return the tests that exist at this revision and can be loaded."""
        if len(tests) == 1 or not (listing := self._runner.listing(tests)):
            return tests
        listed = set(map(_without_folder, (await self._execute(listing)).output.splitlines()))
        return [test for test in tests if _without_folder(test) in listed or test == unit_of(test)]

    async def _read_between_lines(self, execution: Execution, reading: Reading) -> None:
        """An opaque command names only failures, so the rest is told from its exit status."""
        status, git = execution.exit_code, WorkspaceGit(self._workspace)
        if status != 0 and not reading.ran:
            if status in (126, 127) or CANNOT_START.search(self._output[-2000:]):
                return
            reading.failed(WHOLE, self._output.strip().rpartition("\n")[2])
            reading.unfinished = WHOLE if status is None else None
            return
        if status == 0 and "|" not in self._asked.command:  # A pipe hides the runner's status.
            reading.ran.clear()
        reading.loaded.add("")
        unnamed = [test for test in self._watched if test not in reading.ran]
        if WHOLE in unnamed:
            reading.ran[WHOLE] = None if status == 0 else ""
        elif words := "\n".join(filter(None, map(name_in_source, unnamed))):
            # A test that does not exist yet fails no more than one that passes.
            present = await git("grep", "-ohIwF", "-f", "-", feed=words, check=False)
            for test in unnamed:
                if name_in_source(test) in present:
                    reading.passed(test)

    def _record(self, execution: Execution, reading: Reading) -> Run:
        hung = execution.exit_code is None
        if reading.unfinished:
            reading.failed(reading.unfinished, "did not finish" if hung else "ended the process")
        for unit in reading.loaded.intersection(self._watched):
            reading.passed(unit)
        shown = [test for test in self._watched or reading.ran if test in reading.ran]
        failed = {test: said for test in shown if (said := reading.ran[test]) is not None}
        is_unexplained = not failed and (execution.exit_code != 0 or not reading.loaded)
        return Run(
            passed=tuple(test for test in shown if test not in failed),
            failed={test: self._message(said) for test, said in failed.items()},
            order=() if self._watched else tuple(reading.ran),
            unfinished=reading.unfinished,
            hung=hung,
            exit_code=execution.exit_code,
            started=bool(reading.ran) or (execution.exit_code == 0 and bool(reading.loaded)),
            seconds=execution.seconds,
            tail=self._tail() if is_unexplained and not self._asked.watch else "",
        )

    def _message(self, said: str) -> str:
        return self._clipped(" ".join(said.split()), _LONGEST_MESSAGE)

    def _tail(self) -> str:
        lines = self._clipped(self._output[-100_000:], 100_000).strip().splitlines()
        return "\n".join(line[:_LONGEST_MESSAGE] for line in lines[-12:])

    def _clipped(self, text: str, longest: int) -> str:
        # Paths differ from bee to bee, and a secret that is cut first can no longer be masked.
        text = UNIQUE_PART.sub("", text.replace(f"{self._workspace.root}/", ""))
        text = self._workspace.masker.mask(text)
        return text if len(text) <= longest else f"{text[:longest]}…"

    def _conditions(self) -> str:
        asked = self._asked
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
        said = f": {messages[0]}" if messages and messages[0] else ""
        return f"{test} {outcome} of {len(runs)}{self._conditions()}{said}"


def _without_folder(test: str) -> str:
    """A listing's paths start at the folder of the runner's settings, which may be another."""
    return test[unit_of(test).rfind("/") + 1 :]

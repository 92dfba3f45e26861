"""The `run_tests` tool, which runs tests under given conditions and reports each one's outcome."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pydantic import Field, JsonValue

from agents.core.tool import Arguments, Control, Output
from agents.features.triage.project.revision import Revision
from agents.features.triage.records.runs import Conditions, Hash, Run, Trial
from agents.features.triage.tools.revisions import STATE, restore
from agents.features.triage.tools.scratch import ScratchTool
from agents.features.triage.tools.staging import Stage
from agents.features.triage.wording import counted
from agents.support.ansi import strip_ansi
from agents.testing.errors import Failure, error_in, shortened, signature
from agents.testing.execution import Execution, TimeLimits, execute
from agents.testing.reporting import read_junit_files, reporters_folder
from agents.testing.runners import runner_for
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.events import python_in
from agents.testing.runners.opaque import CANNOT_START, Opaque, name_in_source, read_console
from agents.testing.runners.runner import Results, is_part_of
from agents.testing.shared_files import UNIQUE_PART, shared_file
from agents.workspace.access import Need
from agents.workspace.excerpt import cut_middle
from agents.workspace.workspace import Workspace
from store.events.patch import WHOLE_COMMAND

_MAX_LINES = 30
_MAX_DETAILS = 30
_MAX_DETAIL_LENGTH = 6000
_MAX_BARE_OUTPUT = 20_000
_MAX_COMMAND_LENGTH = 4000
_HISTORY = {"revision", "carry", "graft_since", "revert"}
"""The conditions that mean the same on any machine. The others are about the user's own."""


class RunArguments(Arguments):
    command: str = Field(min_length=1)
    """The command that runs the whole suite."""
    today: Hash
    """The commit that holds the user's files."""
    tests: tuple[str, ...] = ()
    """The tests or files to run, in this order. By default, the whole suite."""
    watch: tuple[str, ...] = ()
    """The tests to report on. By default, all that run."""
    without: tuple[str, ...] = ()
    """Tests to leave out of the whole suite."""
    widen: bool = False
    """Whether to drop the command's own choice of tests."""
    conditions: Conditions = Conditions()
    seed: int | None = None
    """Python's hash seed, unless the conditions or the command set it."""
    python: str | None = None
    """The suite's interpreter, which some conditions need."""
    provided: tuple[str, ...] = ()
    """Ignored files to copy from the checkout."""
    needs: tuple[Need, ...] = ()
    """The user's variables and paths that the tests have been allowed."""
    network: bool = False
    own_home: bool = False
    """Whether to give it an empty home folder."""
    bare: bool = False
    """Whether to run the command as a person would, with none of hive's reporters."""
    dry: bool = False
    """Whether only to return the command."""
    times: int = Field(default=1, ge=1, le=100)
    """How many runs, each from clean files."""
    patience: float = Field(default=3600, gt=0)
    """The seconds for which one test may run, and at most `workspace.command_timeout`."""
    timeout: float = Field(default=3600, gt=0)
    """The seconds for which one run may last."""


class RunTests(ScratchTool[RunArguments]):
    """Run the suite or some of its tests, at any revision, and get the outcome of each test."""

    name = "run_tests"
    arguments = RunArguments

    def reason_to_ask(self, arguments: RunArguments) -> str | None:
        conditions = arguments.conditions
        if arguments.network or conditions.packages or conditions.added:
            return "It uses the network."
        return "It copies ignored files from the checkout." if arguments.provided else None

    def is_portable(self, arguments: RunArguments) -> bool:
        is_plain = not (arguments.needs or arguments.provided or arguments.network)
        return is_plain and _differences(arguments) <= _HISTORY

    def control_for(self, arguments: RunArguments) -> Control | None:
        if arguments.dry or not (arguments.watch and _differences(arguments)):
            return None
        today = arguments.model_copy(update={"conditions": Conditions(), "times": 1})
        subject = today.model_dump_json(exclude={"timeout", "patience"})
        return Control(today, subject, (arguments.today,), partial(_failures_of, arguments.watch))

    async def run(self, arguments: RunArguments, workspace: Workspace) -> Output:
        workspace.access.allow(arguments.needs)
        with workspace.surroundings.showing_ignored(arguments.provided):
            async with workspace.test_slot(alone=True):
                trial = await TrialRunner(arguments, workspace).trial()
        failed = {test: each for run in trial.runs for test, each in run.failed.items()}
        lines = [f"{test}: {each.error}" for test, each in list(failed.items())[:_MAX_LINES]]
        outputs = dict.fromkeys(run.output for run in trial.runs if run.output)
        text = "\n".join([f"$ {trial.command}", trial.summary, *lines, *outputs])
        return Output(text, trial.model_dump(mode="json", exclude_defaults=True))


def _differences(arguments: RunArguments) -> set[str]:
    return set(arguments.conditions.model_dump(exclude_defaults=True))


def _failures_of(tests: Sequence[str], data: JsonValue) -> list[str] | None:
    """Return how each of the tests ended, if the first one failed."""
    outcomes = [Trial.model_validate(data).runs[0].outcome(test) for test in tests] if data else []
    if not (outcomes and isinstance(outcomes[0], Failure)):
        return None
    return [each if isinstance(each, str) else signature(each.error) for each in outcomes]


class TrialRunner:
    """Carries out one call of `run_tests`. With `lent`, the result must not be recorded."""

    def __init__(
        self, arguments: RunArguments, workspace: Workspace, lent: Sequence[str] | None = None
    ) -> None:
        self._lent = lent
        self._asked = arguments
        self._conditions = conditions = arguments.conditions
        self._workspace = workspace
        self._runner = runner_for(arguments.command, workspace, bare=arguments.bare)
        tests = (*conditions.before, *arguments.tests, *conditions.after)
        self._tests = [test for test in tests if test != WHOLE_COMMAND]
        self._patience = min(arguments.patience, workspace.settings.command_timeout)
        self._results = Results()
        self._python: str | None = None

    async def trial(self) -> Trial:
        asked, runs = self._asked, []
        for number in range(0 if asked.dry else asked.times):
            await restore(self._workspace, asked.today, self._conditions, asked.provided)
            if not number:
                self._adapt_command()
            async with nullcontext() if self._lent is None else self._workspace.lending(self._lent):
                runs.append(await self._run())
        runner = self._runner
        command = runner.select_command(self._tests) if self._tests else runner.command
        shown = str(command.with_variables(self._conditions.env))
        shuffled = runner.shuffled_command((asked.seed or 0) + 1)
        return Trial(
            runner=runner.name,
            command=self._clean(shown)[:_MAX_COMMAND_LENGTH],
            steady=str(runner.steady_command(self._results)),
            shuffled=shuffled and str(shuffled),
            python=self._python,
            variables=runner.command.variables,
            runs=tuple(runs),
            summary=self._summary(runs),
        )

    def _adapt_command(self) -> None:
        runner = self._runner
        if self._asked.widen:
            runner.command = runner.whole_command()
        if self._asked.without and not self._tests:
            runner.command = runner.skip_command(self._asked.without) or runner.command

    async def _run(self) -> Run:
        tests = list(filter(self._runner.may_have, self._tests))
        if self._tests and not tests:
            return Run()
        stage = Stage(self._workspace, self._runner, self._asked.python)
        stage.provide(self._asked.provided)
        if self._asked.own_home:
            stage.replace_home()
        await stage.apply(self._conditions)
        with (
            shared_file(self._workspace, "report") as report,
            shared_file(self._workspace, "plan", self._plan(tests)) as plan,
        ):
            if not self._asked.bare:
                stage.report_to(report.path)
                stage.export(TRIAGE_PLAN=plan.path)

            def is_in_a_test(output: str) -> bool:
                return self._runner.read(output, report.text()).unfinished is not None

            command = self._workspace.translate(str(self._command(tests, report.path, stage)))
            script = f"touch {STATE}/started\n{stage.script(command)}"
            limits = TimeLimits(self._asked.timeout, self._patience)
            execution = await execute(
                self._workspace, script, limits, report, is_in_a_test, network=self._asked.network
            )
            output, reported = strip_ansi(execution.output), report.text()
        self._results = self._runner.read(output, reported)
        self._python = self._relative(python_in(reported))
        if isinstance(self._runner, Opaque):
            await self._complete(execution.exit_code, output)
        return self._record(execution, output)

    def _plan(self, tests: Sequence[str]) -> bytes:
        """Return what hive's pytest plug-in is to run: nothing, to see only that a suite starts."""
        is_repeated = self._asked.watch[:1] and tests.count(self._asked.watch[0]) > 1
        plan = {
            "tests": list(tests) if self._asked.tests and self._runner.program else None,
            "stop_at": self._asked.watch[0] if is_repeated else None,
        }
        return json.dumps(plan).encode()

    def _command(self, tests: Sequence[str], report: Path, stage: Stage) -> RunnerCommand:
        runner = self._runner
        if self._conditions.interpreter and stage.python:
            runner = type(runner)(runner.with_interpreter(stage.python), runner.folder)
        command = runner.reporting_command(tests, report, reporters_folder(self._workspace))
        has_own_seed = runner.command.variables.get("PYTHONHASHSEED", "random") != "random"
        is_free = self._asked.seed is None or has_own_seed
        seed = {} if is_free else {"PYTHONHASHSEED": str(self._asked.seed)}
        return command.with_variables(seed | self._conditions.env)

    def _relative(self, python: str | None) -> str | None:
        """Name an interpreter of the workspace in a way that also holds in a fork's."""
        is_own = python and Path(python).is_relative_to(self._workspace.own_folder)
        return os.path.relpath(python, self._workspace.root) if python and is_own else python

    async def _complete(self, status: int | None, output: str) -> None:
        """Complete the results of an unknown runner, from its files, output and exit status."""
        results, has_passes = self._results, True
        if not results.ran:
            await read_junit_files(
                self._workspace, self._asked.command, f"{STATE}/started", results
            )
        if not results.ran:
            results, has_passes = read_console(output)
            self._results = results
        has_failures = any(results.ran.values())
        if status != 0 and not has_failures:
            if results.ran or not (status in (126, 127) or CANNOT_START.search(output[-2000:])):
                error = "did not finish" if status is None else error_in(output[-20_000:])
                results.failed(WHOLE_COMMAND, error or f"exit status {status}", output[-20_000:])
            return
        if status == 0 and "|" not in self._asked.command:  # A pipe hides the runner's status.
            results.ran = {test: None for test, failure in results.ran.items() if not failure}
        results.loaded.add("")
        if WHOLE_COMMAND in self._asked.watch and status != 0:
            results.failed(WHOLE_COMMAND, "some tests fail")
        # A test that is not named as failed may not exist at this revision, so it counts as passed
        # only if its name is in the source.
        unnamed = [test for test in self._asked.watch if test not in results.ran]
        revision = self._asked.today if self._conditions.carry else self._conditions.revision
        source = Revision(self._workspace, revision or self._asked.today)
        words = {test: name_in_source(test) for test in unnamed if not has_passes}
        present = {word for word in {*words.values()} if word and await source.files_with([word])}
        for test in words:
            if words[test] in present:
                results.passed(test)

    def _record(self, execution: Execution, output: str) -> Run:
        results, watch, status = self._results, self._asked.watch, execution.exit_code
        if results.unfinished:
            results.failed(
                results.unfinished, "ended the process" if status is not None else "did not finish"
            )
        has_started = bool(results.ran) or "" in results.loaded or status == 0
        for unit in watch if has_started else ():
            is_loaded = unit in results.loaded or any(
                is_part_of(test, unit) for test in results.ran
            )
            if unit not in results.ran and (is_loaded or unit == WHOLE_COMMAND):
                results.passed(unit)
        watched = set(watch)
        shown = [
            name
            for name, failure in results.ran.items()
            if not watch or name in watched or (failure and any(is_part_of(t, name) for t in watch))
        ]
        failed = self._failures({name: each for name in shown if (each := results.ran[name])})
        is_unexplained = not watch and not failed and (status != 0 or not results.ran)
        size = _MAX_BARE_OUTPUT if self._asked.bare else 1500 * is_unexplained
        return Run(
            order=tuple(shown),
            failed=failed,
            unfinished=results.unfinished,
            hung=status is None,
            exit_code=status,
            startup=None if has_started else self._startup_failure(output, status),
            seconds=max(0, execution.seconds - self._patience * (status is None)),
            passes_before_failing=results.passes.get(watch[0], 0) if watch else 0,
            output=cut_middle(self._clean(output[-200_000:]), size).strip() if size else "",
        )

    def _failures(self, failed: dict[str, Failure]) -> dict[str, Failure]:
        """Clean each failure, and keep the traceback of the last alike one, also in each file."""
        cleaned, kinds, places = {}, set[str](), set[tuple[str, str]]()
        for test, failure in reversed(failed.items()):
            error = shortened(self._clean(failure.error[:5000]))
            alike = signature(error, exact=False)
            if alike not in kinds:
                is_kept = len(kinds) < _MAX_DETAILS
            else:
                has_room = max(len(kinds), len(places) - len(kinds)) < _MAX_DETAILS
                is_kept = has_room and (alike, failure.file) not in places
            kinds.add(alike)
            places.add((alike, failure.file))
            detail = self._detail(failure.detail) if is_kept else ""
            update = {"error": error, "detail": detail, "file": self._clean(failure.file)}
            cleaned[test] = failure.model_copy(update=update)
        return dict(reversed(cleaned.items()))

    def _startup_failure(self, output: str, status: int | None) -> Failure:
        detail = self._detail(output)
        error = "did not finish" if status is None else error_in(detail)
        return Failure(
            error=shortened(error or f"exit status {status}"), detail=detail, is_loading=True
        )

    def _detail(self, text: str) -> str:
        return cut_middle(self._clean(cut_middle(text, 200_000)), _MAX_DETAIL_LENGTH)

    def _clean(self, text: str) -> str:
        # Mask before any cut that counts, since a secret that is cut in two is not recognised.
        text = UNIQUE_PART.sub("", text.replace(f"{self._workspace.root}/", ""))
        text = text.encode(errors="replace").decode()
        return self._workspace.masker.mask(strip_ansi(text))

    def _summary(self, runs: list[Run]) -> str:
        passed = sum(len(run.passed) for run in runs)
        failed = sum(len(run.failed) + bool(run.startup) for run in runs)
        revision = f" at {at[:12]}" if (at := self._conditions.revision) else ""
        variables = "".join(f" with {name}={value}" for name, value in self._conditions.env.items())
        return f"{counted(len(runs), 'run')}{revision}{variables}: {passed} passed, {failed} failed"

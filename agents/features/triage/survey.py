"""The first probe of a triage: finds the test command, runs it, and assigns the failures."""

import re
from dataclasses import dataclass, field

from pydantic import JsonValue

from agents.core.brains.probe import Assignment, Conclusion, Experiment
from agents.features.triage import ignored_files, lab
from agents.features.triage.records import (
    Batch,
    CandidateCommand,
    DiscoveredTests,
    ProbeTrial,
    RunEnvironment,
)
from agents.features.triage.runners.cargo import CargoTest
from agents.features.triage.runners.opaque import WHOLE_COMMAND, Opaque, name_in_source
from agents.features.triage.runners.pytest import Pytest
from agents.features.triage.wording import code, counted, distinct_first, failing
from store.events.playbook import TaskSpec

RUNS = 3
"""How often a quick suite with failures runs, each time with a new seed, to catch flaky tests."""
RUNS_WHILE_PASSING = 6
"""How often it runs for as long as no test has failed."""
REPEAT_SECONDS = 15.0
"""No further run starts once the runs have taken this many seconds."""
MAX_TESTS = 250
MAX_BATCHES = 6
MAX_INTERRUPTIONS = 3
"""How many tests that hang or end the process are skipped in order to run the rest of a suite."""

EXPERIMENTS = {
    "repeater": "Repeat {}",
    "isolator": "Run {} alone, and look for a polluter",
    "varier": "Vary the time zone, locale and hash seed of {}",
    "bisector": "Bisect the history of {}",
}
"""The role and the focus of each bee that is started for a batch."""
NOT_FOUND = (
    "The tests cannot be found: there is no sign of pytest, Vitest, Jest, `go test` or "
    "`cargo test`, and no test script. Name the command with `--test-command`."
)
MASKED = "[secret:"
HOLDS_A_SECRET = (
    "The suite cannot start: the test command holds a secret, which hive masks before it records "
    "anything. Export it as a variable, and leave it out of the command."
)


@dataclass
class SurveyState:
    """What the survey has found so far, across all suites."""

    environment: RunEnvironment
    batches: list[tuple[Batch, str]] = field(default_factory=list)
    """Each batch, with a quote that shows it failing."""
    remarks: list[str] = field(default_factory=list)
    ran: bool = False


@lab.probe
def survey(assignment: Assignment) -> Experiment[Conclusion]:
    """Run every test suite, and return tasks for the experiments on each batch of failures."""
    found = yield from lab.call_for(
        DiscoveredTests, "find_tests", "Look for the test command", command=assignment.test_command
    )
    if not found.candidates:
        return Conclusion(NOT_FOUND, failed=True)
    if any(MASKED in candidate.command for candidate in found.candidates):
        return Conclusion(HOLDS_A_SECRET, failed=True)
    state = SurveyState(found.site)
    for candidate in found.candidates:
        yield from _survey_suite(candidate, state)
    if not state.batches:
        return Conclusion("\n\n".join(state.remarks), failed=not state.ran)
    return (yield from _assign_batches(state))


def _survey_suite(candidate: CandidateCommand, state: SurveyState) -> Experiment[None]:
    command, trial = yield from _first_run(candidate, state.environment)
    first = trial.runs[0]
    state.ran |= first.started
    if first.started and (first.failed or first.exit_code == 0):
        yield from _SuiteSurvey(trial.steady, state).gather(command, trial)
    else:
        state.remarks.append(_startup_problem(command, trial, state.environment))


class _SuiteSurvey:
    """Collects the failures of one suite over a few runs."""

    def __init__(self, steady: str, state: SurveyState) -> None:
        self._steady = steady
        self._state = state
        self._runs = 1
        self._failed: set[str] = set()
        self._without: tuple[str, ...] = ()
        """The tests that hang or end the process, and so keep the rest from running."""

    def gather(self, command: str, trial: ProbeTrial) -> Experiment[None]:
        first = trial.runs[0]
        yield from self._collect_failures(command, trial)
        while self._runs < (RUNS if self._failed else RUNS_WHILE_PASSING):
            if self._runs * first.seconds > REPEAT_SECONDS:
                break
            self._runs += 1
            yield from self._collect_failures(
                self._steady, (yield from self._run("Run the suite again"))
            )
        if not self._failed:
            size = f"{counted(len(first.passed), 'test')}, " if first.passed else ""
            runs = counted(self._runs, "run")
            self._state.remarks.append(f"The suite passes: {code(command)} ({size}{runs}).")

    def _run(self, remark: str) -> Experiment[ProbeTrial]:
        return _run(remark, self._steady, self._runs, self._state.environment, self._without)

    def _collect_failures(self, command: str, trial: ProbeTrial) -> Experiment[None]:
        """Make batches of the new failures. If a test cut the run short, run again without it."""
        run = trial.runs[0]
        new = [test for test in run.order if test in run.failed and test not in self._failed]
        self._failed.update(new)
        last = [test for test in new if test == run.unfinished]
        for tests in filter(None, [[test for test in new if test not in last], last]):
            batch = self._batch(tests, command, trial)
            self._state.batches.append((batch, trial.quote(batch.tests[0])))
        if not last or trial.runner == Opaque.name:
            return
        if len(self._without) == MAX_INTERRUPTIONS:
            self._state.remarks.append(f"The tests after {code(last[0])} were never reached.")
            return
        self._without += (last[0],)
        yield from self._collect_failures(
            self._steady, (yield from self._run("Run the rest of the suite"))
        )

    def _batch(self, tests: list[str], command: str, trial: ProbeTrial) -> Batch:
        run, environment = trial.runs[0], self._state.environment
        kept = set(distinct_first(tests)[:MAX_TESTS])
        if len(kept) < len(tests):
            self._state.remarks.append(_left_out(len(tests) - len(kept)))
        environment = environment.model_copy(
            update={"variables": environment.variables | trial.variables}
        )
        interrupting = [run.unfinished] if run.unfinished and run.unfinished not in tests else []
        return Batch(
            runner=trial.runner,
            command=self._steady,
            first_command=command,
            seed=_seed(self._runs, environment)
            if trial.runner in (Pytest.name, Opaque.name)
            else None,
            tests=tuple(test for test in tests if test in kept),
            failures={test: run.failed[test] for test in tests if test in kept},
            without=(*self._without, *interrupting),
            hangs=run.hung and tests == [run.unfinished],
            seconds=max(0, run.seconds - run.hung * lab.TEST_TIMEOUT),
            nothing_ran=trial.runner not in (Opaque.name, CargoTest.name)
            and not any("::" in test for test in run.order),
            site=environment,
        )


def _first_run(
    candidate: CandidateCommand, environment: RunEnvironment
) -> Experiment[tuple[str, ProbeTrial]]:
    """Run the command. If it is a wrapper, prefer the runner inside it, which can select tests."""
    trial = yield from _run("Run the suite", candidate.command, 1, environment)
    failed = trial.runs[0].failed
    named = [name_in_source(test) for test in failed if test != WHOLE_COMMAND]
    if failed and candidate.inner and MASKED not in candidate.inner:
        inner = yield from _run("Run the runner inside by itself", candidate.inner, 1, environment)
        if inner.runs[0].failed and _all_fail_in(inner, named):
            return candidate.inner, inner
    for guess in candidate.guesses if named else ():
        direct = yield from _run("See whether a known runner fails alike", guess, 1, environment)
        if len(direct.runs[0].failed) == len(named) and _all_fail_in(direct, named):
            return guess, direct
    return candidate.command, trial


def _all_fail_in(trial: ProbeTrial, names: list[str]) -> bool:
    failed = "\n".join(trial.runs[0].failed)
    return all(name in failed for name in names)


def _run(
    remark: str,
    command: str,
    number: int,
    environment: RunEnvironment,
    without: tuple[str, ...] = (),
) -> Experiment[ProbeTrial]:
    arguments: dict[str, JsonValue] = {"seed": _seed(number, environment), "without": list(without)}
    arguments |= {"command": command, "alone": True, "patience": lab.TEST_TIMEOUT}
    return (yield from lab.call_for(ProbeTrial, "run_tests", remark, **arguments))


def _seed(number: int, environment: RunEnvironment) -> int | None:
    """Return the PYTHONHASHSEED for the suite's run `number`, or None if the user has set one.

    It is 1 for the first run, 2 for the second and so on, so that a failure can be reproduced.
    """
    return (
        number if environment.variables.get("PYTHONHASHSEED", "random") in ("", "random") else None
    )


def _left_out(failures: int) -> str:
    return f"Left out of the triage: {counted(failures, 'more failure')}."


def _startup_problem(command: str, trial: ProbeTrial, environment: RunEnvironment) -> str:
    """Explain a run that started no test, or that failed although no test did."""
    run = trial.runs[0]
    if run.started:
        what = f"No test fails, yet {code(command)} exits with status {run.exit_code}."
    elif run.exit_code in (0, 5) or re.search("No test(s| files) found", run.tail):
        return f"The tests cannot be found: {code(command)} runs none. Try `--test-command`."
    else:
        ending = (
            "falls silent, and is stopped"
            if run.exit_code is None
            else f"exits with status {run.exit_code}"
        )
        what = f"The suite cannot start: {code(command)} {ending} before any test has run."
    needed = ignored_files.named_in(run.tail, environment.left_behind)
    output = "\n".join(f"    {line}" for line in run.tail.splitlines())
    return "\n\n".join(filter(None, [what, output, ignored_files.remedy(needed) if needed else ""]))


def _assign_batches(state: SurveyState) -> Experiment[Conclusion]:
    if dropped := sum(len(batch.tests) for batch, _ in state.batches[MAX_BATCHES:]):
        state.remarks.append(_left_out(dropped))
    leads, lines = [], []
    for batch, quote in state.batches[:MAX_BATCHES]:
        text = failing(batch.tests, f"under {code(batch.first_command)}")
        finding = yield from lab.note(text, [quote])
        assigned = batch.model_copy(update={"finding": finding, "remarks": tuple(state.remarks)})
        given = assigned.model_dump(mode="json")
        subject = batch.tests[0] if len(batch.tests) == 1 else f"{len(batch.tests)} failing tests"
        for role, focus in EXPERIMENTS.items():
            leads.append(
                TaskSpec(role=role, focus=focus.format(subject), findings=(finding,), given=given)
            )
        lines.append(failing(batch.tests, f"under {code(batch.first_command)}"))
    return Conclusion("\n\n".join([*lines, *state.remarks]), tuple(leads))

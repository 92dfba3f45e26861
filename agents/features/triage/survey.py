"""The start of a triage: finds the suites, runs them, and collects their failures as cases."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.core.brains.probe import Assignment, Experiment
from agents.features.triage.cases import cases_of, hives_own, run_apart
from agents.features.triage.first_run import FirstRun, as_run
from agents.features.triage.lab import call_for, run_tests
from agents.features.triage.names import named_tests
from agents.features.triage.records.cases import Batch, Case, Suite
from agents.features.triage.records.facts import DiscoveredTests, Site
from agents.features.triage.records.runs import Run, Trial
from agents.features.triage.wording import block, code, counted, distinct_first, failing, listed
from agents.testing.errors import Failure
from agents.testing.runners import BY_NAME
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.opaque import Opaque
from store.events.patch import WHOLE_COMMAND

MAX_TESTS = 250
"""How many of one run's failures are looked into."""
MAX_INTERRUPTIONS = 3
"""How many tests that hang or end the process are skipped in order to run the rest of a suite."""
RUNS_WHILE_PASSING = 6
RUNS_IF_SHUFFLED = 10
"""How often a suite runs that shuffles its own tests, to say how often it fails."""
EXPLORING_SECONDS = 20.0
"""No further run starts after this long, except that a passing suite gets `MIN_RUNS`."""
MIN_RUNS, MIN_RUNS_SECONDS = 3, 120.0
"""A passing suite gets this many runs, if one takes no longer than this."""

NOT_FOUND = (
    "The tests cannot be found: there is no sign of a test runner that triage knows, and no test "
    "script. Name the command with `--test-command`."
)
UNKNOWN_TEST = "There is no test"
MASKED = "[secret:"
HOLDS_A_SECRET = (
    "The suite cannot start: the test command holds a secret, which hive masks before it records "
    "anything. Export it as a variable, and leave it out of the command."
)


@dataclass
class Survey:
    """Runs every suite. With `is_thorough`, it also tries to make a passing suite fail."""

    assignment: Assignment
    is_thorough: bool = True
    is_users_own: bool = True
    """Whether the files and the command are as the user gave them."""
    batches: list[Batch] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    problem: str = ""
    """Why there is nothing to explain, unless that is because the tests pass."""
    found_names: set[str] = field(default_factory=set)
    """Those of the tests that the user named which some suite has."""
    has_run: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.assignment.scope.tests, *(self.assignment.scope.reported or ())]

    def run(self) -> Experiment[None]:
        given = self.assignment
        if given.scope.reported == {} and not self.names:
            self.remarks.append("No test failed in the report.")
            return
        found = yield from call_for(
            DiscoveredTests, "find_tests", "Look for the test command", today=given.base,
            head=given.head, command=given.test_command, folder=given.folder, tests=self.names,
        )  # fmt: skip
        if not found.candidates or any(MASKED in each.command for each in found.candidates):
            self.problem = HOLDS_A_SECRET if found.candidates else NOT_FOUND
            return
        site = found.site.model_copy(update={"may_lend": self.is_users_own})
        holders = [each for each in found.candidates if each.units]
        for candidate in holders or found.candidates:
            first = FirstRun(site, candidate, may_wait=self.is_thorough)
            yield from first.make()
            self.remarks += first.remarks
            if first.has_nothing_to_try:
                self.remarks.append(_startup_problem(first.suite.command, first.run))
                self.remarks += [
                    hives_own(each.clues) for each in first.cases if each.clues.withheld
                ]
            else:
                self.has_run |= not first.run.startup
                yield from _SuiteSurvey(self, site, first).run()
        if not (self.has_run or self.batches):
            self.problem, self.remarks = "\n\n".join(self.remarks), []
        elif self.has_run:
            self._check_names([each.command for each in found.candidates])

    def _check_names(self, commands: Sequence[str]) -> None:
        if not (unknown := [name for name in self.names if name not in self.found_names]):
            return
        remark = f"{UNKNOWN_TEST} {listed(unknown)} among those that {listed(commands)} runs."
        if self.found_names and not set(unknown) & set(self.assignment.scope.tests):
            self.remarks.append(remark)
        else:
            self.batches, self.remarks, self.problem = [], [], remark


class _SuiteSurvey:
    """Collects the failures of one suite, over as many runs as it takes to see some."""

    def __init__(self, survey: Survey, site: Site, first: FirstRun) -> None:
        self._survey = survey
        self._site = site
        self._first = first
        self._passing = first.suite.model_copy(
            update={"passing_steady": first.suite.steady, "passing_order": first.run.order}
        )
        """The suite for tests that fail only after the first run."""
        self._is_shuffled = "seed=" in first.suite.steady.removeprefix(first.suite.command)
        self._wanted: dict[str, str] | None = None
        """If the user named tests, each test that is meant, with the name that they gave."""
        self._runs = [first.run]
        self._seen: set[str] = set()

    def run(self) -> Experiment[None]:
        first = self._first
        yield from self._collect(first.suite, first.trial, first.cases)
        if first.run.startup or self._wanted == {}:
            return
        if self._wanted and not self._seen:
            yield from self._try_named_tests()
        if self._survey.is_thorough and (self._is_shuffled or not self._seen):
            yield from self._explore()
        if self._wanted and not self._seen:
            yield from self._add_reported(self._wanted)
        if not self._seen:
            self._survey.remarks.append(self._passing_remark())

    def _run(self, remark: str, suite: Suite, **more: Any) -> Experiment[Run]:
        """Run the suite again, and collect what newly fails."""
        usual = {"command": suite.command, "tests": self._first.units, "without": suite.without}
        trial = yield from run_tests(self._site, suite, remark, **usual | more)
        if trial.runs[0].order:  # An old runner may not know the option that shuffles.
            yield from self._collect(as_run(suite, trial), trial)
        return trial.runs[0]

    def _collect(self, suite: Suite, trial: Trial, cases: Sequence[Case] = ()) -> Experiment[None]:
        """Make cases of the new failures. If a test cut the run short, run again without it."""
        run = trial.runs[0]
        if self._survey.names and not run.startup:
            folder = str(RunnerCommand.parse(suite.command).folder)
            named = named_tests(self._survey.names, run.order, folder)
            self._wanted = (self._wanted or {}) | named
            self._survey.found_names.update(named.values())
        new = {
            test: failure
            for test, failure in run.errors.items()
            if test not in self._seen and (self._wanted is None or test in self._wanted)
        }
        self._seen.update(new)
        is_cut_short = bool(run.unfinished) and run.unfinished not in suite.without
        if run.unfinished and is_cut_short:
            suite = suite.model_copy(update={"without": (*suite.without, run.unfinished)})
        if not cases or new.keys() != run.errors.keys():
            cases = yield from cases_of(self._site, suite, new)
        yield from self._add_batch(suite, cases)
        if not run.unfinished or suite.runner == Opaque.name:
            return
        if (
            BY_NAME[suite.runner].can_skip
            and is_cut_short
            and len(suite.without) <= MAX_INTERRUPTIONS
        ):
            yield from self._run("Run the rest of the suite", suite, command=suite.steady)
        else:
            self._survey.remarks.append(f"The tests after {code(run.unfinished)} never ran.")

    def _add_batch(self, suite: Suite, cases: Sequence[Case]) -> Experiment[None]:
        kept, room, left_out = [], MAX_TESTS, 0
        for case in cases:
            if reason := hives_own(case.clues):
                cannot_start = "The suite cannot start. " * (not self._survey.has_run)
                self._survey.remarks.append(
                    f"{cannot_start}{failing(list(case.failures))} in hive's workspace, which "
                    f"says nothing about the project. {reason}"
                )
                continue
            others = [test for test in distinct_first(list(case.failures)) if test != case.test]
            tests = {*others[: max(0, room - 1)], case.test}
            room, left_out = room - len(tests), left_out + len(case.failures) - len(tests)
            failures = {test: each for test, each in case.failures.items() if test in tests}
            kept.append(case.model_copy(update={"failures": failures}))
        if left_out:
            more = counted(left_out, "more failure")
            self._survey.remarks.append(f"Left out of the triage: {more}, with the same errors.")
        if kept:
            apart = yield from run_apart(self._site, suite, kept)
            self._survey.batches.append(Batch(site=self._site, suite=suite, cases=tuple(apart)))

    def _try_named_tests(self) -> Experiment[None]:
        """For named tests that have passed among their neighbours, try them alone and in all."""
        tests, suite = list(self._wanted or ())[:MAX_TESTS], self._passing
        if len(tests) < len(suite.order) and suite.runner != Opaque.name:
            yield from self._run("Run them by themselves", suite, tests=tests)
        if self._first.units and not self._seen:
            whole = suite.model_copy(update={"is_partial": False})
            yield from self._run("Run the whole suite", whole, tests=())

    def _explore(self) -> Experiment[None]:
        """Run the suite in other orders and with other seeds."""
        seconds = self._first.run.seconds
        for remark, seed, more in self._other_ways():
            is_owed = not self._seen and len(self._runs) < MIN_RUNS and seconds <= MIN_RUNS_SECONDS
            if len(self._runs) * seconds > EXPLORING_SECONDS and not is_owed:
                break
            suite = self._passing.model_copy(update={"seed": self._passing.seed and seed})
            if not (run := (yield from self._run(remark, suite, **more))).startup:
                self._runs.append(run)
        if self._seen and len(self._runs) > 1:
            failed = sum(not self._seen.isdisjoint(run.failed) for run in self._runs)
            ways = "each in a new random order" if self._is_shuffled else "in other orders or seeds"
            usual = "" if self._is_shuffled else " It passed as you run it."
            self._survey.remarks.append(
                f"The suite failed {failed} of {len(self._runs)} runs, {ways}.{usual}"
            )

    def _other_ways(self) -> Iterator[tuple[str, int, dict[str, object]]]:
        """Yield a remark, a hash seed and arguments of `run_tests` for each further run."""
        suite, shuffled = self._passing, self._first.trial.shuffled
        can_reverse = BY_NAME[suite.runner].keeps_order and len(suite.order) > 1
        for number in range(2, 1 + (RUNS_IF_SHUFFLED if self._is_shuffled else RUNS_WHILE_PASSING)):
            if number == 2 and can_reverse and not self._is_shuffled:
                yield "Run it in reverse", 1, {"command": suite.steady, "tests": suite.order[::-1]}
            elif shuffled and number <= 4:
                command = re.sub(r"\d+$", str(number), shuffled)
                yield "Run it in a random order", number, {"command": command}
            else:
                yield "Run it with a new seed", number, {}

    def _add_reported(self, wanted: dict[str, str]) -> Experiment[None]:
        """Make cases of the tests that failed in the user's report, and have only passed here."""
        errors = self._survey.assignment.scope.reported or {}
        failures = {t: Failure(error=errors[name]) for t, name in wanted.items() if name in errors}
        if cases := (yield from cases_of(self._site, self._passing, failures)):
            update = {"passes_alone": True, "is_reported": True}
            marked = tuple(case.model_copy(update=update) for case in cases)
            self._survey.batches.append(Batch(site=self._site, suite=self._passing, cases=marked))
            self._seen.update(failures)

    def _passing_remark(self) -> str:
        run, runs = self._first.run, counted(len(self._runs), "run")
        command = code(self._passing.command)
        if self._wanted:
            return f"{listed(list(self._wanted))} passed under {command} ({runs})."
        tests = [test for test in run.order if test != WHOLE_COMMAND]
        size = f"{counted(len(tests), 'test')}, " if tests else ""
        return f"The suite passes: {command} ({size}{runs})."


def _startup_problem(command: str, run: Run) -> str:
    """Explain a run that started no test, and that no experiment could say more about."""
    if run.exit_code in (0, 5) or re.search("No test(s| files) found", run.output):
        return f"The tests cannot be found: {code(command)} runs none. Try `--test-command`."
    ending = "falls silent" if run.exit_code is None else f"exits with status {run.exit_code}"
    what = f"The suite cannot start: {code(command)} {ending} before any test has run."
    return f"{what}\n\n{block(run.output)}" if run.output else what

"""Checks each first guess with control runs, during which no other tests run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from agents.core.brains.probe import Experiment
from agents.features.triage import ignored_files
from agents.features.triage.bisection import bisect
from agents.features.triage.isolation import isolate
from agents.features.triage.lab import DEFAULT_CONDITIONS, Lab
from agents.features.triage.records import (
    BatchReport,
    ProbeTrial,
    RunConditions,
    Suspect,
    SuspectKind,
)
from agents.features.triage.repetition import FLAKY_BLAME
from agents.features.triage.runners.opaque import Opaque
from agents.features.triage.variation import vary
from agents.features.triage.wording import base_name, code, counted, distinct_first, listed

UNKNOWN_BLAME = "for a cause that triage did not find"
MAX_TESTS_IN_COMMAND = 4
"""The most tests that are named in the command that reproduces a failure."""


@dataclass(frozen=True)
class Cause:
    """The final explanation for some failing tests, from which a finding is written."""

    tests: tuple[str, ...]
    blame: str
    """Completes the sentence "The test fails ..."."""
    observed: str
    """What the runs showed, in sentences."""
    command: str
    quotes: tuple[str, ...]
    key: str = ""
    """Causes are merged into one finding only if both `blame` and this are equal."""
    advice: str = "Reproduce"
    """The words that introduce `command` in the finding."""


class Confirmation:
    """Assigns exactly one cause to each test of a batch, trying the better explanations first."""

    def __init__(self, lab: Lab, reports: Sequence[BatchReport]) -> None:
        self._lab = lab
        self._batch = lab.batch
        self._suspects = [suspect for report in reports for suspect in report.suspects]
        self._cleared = {test: why for each in reports for test, why in each.cleared.items()}
        self._unexplained = list(lab.batch.tests)
        self._causes: list[Cause] = []
        # A test that fails half of the time has a 1 in 256 chance of passing four good runs and
        # then failing four bad ones.
        self._times = 2 if lab.is_slow else 4

    def causes(self) -> Experiment[list[Cause]]:
        """Check the suspects, then investigate the tests that none of them explains."""
        yield from self._check_suspects(self._suspects)
        if self._unexplained:
            trial = yield from self._repeat(self._unexplained)
            yield from self._explain_passing(trial.passing(self._unexplained))
            yield from self._explain_failing(list(self._unexplained), trial)
        return self._causes

    def _check_suspects(self, suspects: Sequence[Suspect]) -> Experiment[None]:
        for suspect in sorted(
            suspects, key=lambda suspect: get_args(SuspectKind).index(suspect.kind)
        ):
            tests = self._still_unexplained(suspect.tests)
            if suspect.kind == "commit":
                yield from self._blame_workspace(tests, suspect.needs)
                tests = self._still_unexplained(tests)
            if tests and suspect.kind == "flaky":
                yield from self._repeat(tests)
            elif tests:
                yield from self._check_suspect(suspect, tests)

    def _check_suspect(self, suspect: Suspect, tests: list[str]) -> Experiment[None]:
        """Confirm the suspect for the tests that always pass under `good` and fail under `bad`."""
        # Do all good runs, then all bad runs. If they alternated, a test that fails every other
        # time would seem to confirm the suspect.
        good = yield from self._run_controls(tests, suspect.good)
        if not (tests := good.passing(tests)):
            return
        bad = yield from self._run_controls(tests, suspect.bad)
        if not (tests := bad.failing(tests)):
            return
        runs = f"{self._times} of {self._times} runs"
        observed = f"Passed {runs} {suspect.good.words} and failed {runs} {suspect.bad.words}."
        command = yield from self._reproduction(tests, suspect.bad, bad)
        quotes = (good.quote(tests[0]), bad.quote(tests[0]))
        self._add_cause(Cause(tuple(tests), suspect.blame, observed, command, quotes))

    def _run_controls(self, tests: list[str], conditions: RunConditions) -> Experiment[ProbeTrial]:
        remark = f"Control runs {conditions.words}".replace("`", "")
        trial = yield from self._lab.run(remark, tests, conditions, times=self._times)
        yield from self._blame_flakiness(tests, trial, conditions)
        return trial

    def _repeat(self, tests: list[str]) -> Experiment[ProbeTrial]:
        remark, times = "Repeat with nothing else running", 2 * self._times
        trial = yield from self._lab.run(remark, tests, times=times, fresh=False)
        yield from self._blame_flakiness(tests, trial)
        return trial

    def _blame_flakiness(
        self, tests: list[str], trial: ProbeTrial, conditions: RunConditions = DEFAULT_CONDITIONS
    ) -> Experiment[None]:
        families: dict[str, list[str]] = {}
        for test in trial.flaky(self._still_unexplained(tests)):
            families.setdefault(base_name(test), []).append(test)
        for family, flaky in families.items():
            test = flaky[0]
            observed = (
                f"Failed {trial.failures(test)} of {len(trial.runs)} identical runs with nothing "
                "else running, so it may take several tries."
            )
            command = yield from self._reproduction(flaky, conditions, trial)
            quotes = (trial.quote(test),)
            self._add_cause(Cause(tuple(flaky), FLAKY_BLAME, observed, command, quotes, family))

    def _blame_workspace(self, tests: list[str], needs: Sequence[str] = ()) -> Experiment[None]:
        """Explain the tests that seem to need an ignored file which the workspace lacks."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for test in tests:
            named = ignored_files.named_in(self._batch.failures[test], self._batch.site.left_behind)
            if paths := tuple(named or needs):
                groups.setdefault(paths, []).append(test)
        for paths, group in groups.items():
            trial = yield from self._lab.run(
                "See the failure in this workspace", group[:MAX_TESTS_IN_COMMAND]
            )
            blame = f"in hive's workspace, most likely only for want of {listed(paths)}"
            observed = ignored_files.remedy(paths)
            cause = Cause(tuple(group), blame, observed, trial.command, (trial.summary,))
            self._add_cause(replace(cause, advice="This should pass in your checkout"))

    def _explain_passing(self, tests: list[str]) -> Experiment[None]:
        """Explain the tests that failed in the suite, but pass without it."""
        if not tests:
            return
        suite = yield from self._lab.run_suite("Run the whole suite again", tests, times=2)
        if polluted := suite.failing(tests):
            yield from self._check_suspects((yield from isolate(self._lab, polluted)).suspects)
            observed = "Passes alone and fails in the suite, but no few tests bring that about."
            self._give_up(polluted, observed, suite)
        if self._still_unexplained(tests) and self._batch.first_command != self._batch.command:
            command = self._batch.first_command
            suite = yield from self._lab.run_suite(
                "Run it as at first", tests, command=command, times=3
            )
            observed = "Fails only when the suite runs in parallel or in another order."
            self._give_up(suite.failing(tests), observed, suite)
        unreached = [test for test in tests if not suite.passes(test)]
        self._give_up(unreached, "Passes alone, and the suite did not get as far again.", suite)
        for test in self._still_unexplained(tests):
            passes = counted(2 * self._times + suite.passes(test), "run")
            observed = f"Failed in the suite, then passed {passes}, in the same suite and alone."
            quotes = (suite.quote(test),)
            self._add_cause(
                Cause((test,), FLAKY_BLAME, observed, suite.command, quotes, base_name(test))
            )

    def _explain_failing(self, tests: list[str], trial: ProbeTrial) -> Experiment[None]:
        """Explain the tests that fail every time, and for which no first guess was confirmed."""
        yield from self._blame_workspace(tests)
        # A refuted guess may have come from concurrent runs that disturbed each other, so repeat
        # the experiments with nothing else running.
        misled = {test for suspect in self._suspects for test in suspect.tests}
        for method in (vary, bisect):
            if again := [test for test in self._unexplained if test in misled]:
                report = yield from method(self._lab, again)
                self._cleared |= report.cleared
                yield from self._check_suspects(report.suspects)
        if self._unexplained and not (self._lab.is_slow or self._batch.nothing_ran):
            yield from self._check_suspects(
                (yield from vary(self._lab, self._unexplained[:], rarer=True)).suspects
            )
        self._give_up(
            [test for test in self._unexplained if not trial.failures(test)],
            "The runner does not run it when it is selected by name.",
            trial,
        )
        for history in dict.fromkeys(self._cleared.get(test, "") for test in self._unexplained):
            alike = [test for test in self._unexplained if self._cleared.get(test, "") == history]
            apart = "" if self._batch.runner == Opaque.name else ", without the rest of the suite"
            observed = f"Fails every time{apart}, and in every variation tried. {history}"
            command = yield from self._reproduction(alike, DEFAULT_CONDITIONS, None)
            self._give_up(alike, observed.strip(), trial, command)

    def _give_up(
        self, tests: list[str], observed: str, trial: ProbeTrial, command: str = ""
    ) -> None:
        if tests := self._still_unexplained(tests):
            messages = dict.fromkeys(filter(None, (self._batch.failures[test] for test in tests)))
            details = "".join(f" It says {code(message)}." for message in list(messages)[:3])
            quotes = (trial.quote(tests[0]),)
            command = command or trial.command
            self._add_cause(
                Cause(tuple(tests), UNKNOWN_BLAME, observed + details, command, quotes, observed)
            )

    def _reproduction(
        self, tests: list[str], conditions: RunConditions, ran: ProbeTrial | None
    ) -> Experiment[str]:
        """Return a command that reproduces the failure, and is short enough to type if possible."""
        if ran and len(tests) <= MAX_TESTS_IN_COMMAND and ran.lines.keys() == set(tests):
            return ran.command
        few = distinct_first(tests)[:MAX_TESTS_IN_COMMAND]
        today = conditions.model_copy(update={"revision": None})
        trial = yield from self._lab.run("Check the command to report", few, today)
        return trial.command if trial.failing(few) or not ran else ran.command

    def _still_unexplained(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test in self._unexplained]

    def _add_cause(self, cause: Cause) -> None:
        self._causes.append(cause)
        self._unexplained = [test for test in self._unexplained if test not in cause.tests]

"""Holds each first guess against control runs, which have the machine to themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from agents.core.brains.probe import Experiment
from agents.features.triage import ignored_files
from agents.features.triage.bisection import bisect
from agents.features.triage.isolation import isolate
from agents.features.triage.lab import AS_IS, Lab
from agents.features.triage.records import Dossier, Kind, Setup, Suspect, Trial
from agents.features.triage.repetition import AT_RANDOM
from agents.features.triage.runners.opaque import Opaque
from agents.features.triage.variation import vary
from agents.features.triage.wording import code, counted, family_of, listed, varied_first

UNKNOWN = "for a cause that triage did not find"
FEW = 4
"""Up to this many tests are all named in the command that reproduces their failure."""


@dataclass(frozen=True)
class Cause:
    tests: tuple[str, ...]
    blame: str
    observed: str
    command: str
    quotes: tuple[str, ...]
    key: str = ""
    """Keeps apart causes that are worded alike."""
    advice: str = "Reproduce"


class Confirmation:
    """Gives each test of a batch exactly one cause, trying the better explanations first."""

    def __init__(self, lab: Lab, dossiers: Sequence[Dossier]) -> None:
        self._lab = lab
        self._batch = lab.batch
        self._suspects = [suspect for dossier in dossiers for suspect in dossier.suspects]
        self._cleared = {test: why for each in dossiers for test, why in each.cleared.items()}
        self._open = list(lab.batch.tests)
        self._causes: list[Cause] = []
        # A coin passes four times running and then fails four times once in 256 tries.
        self._times = 2 if lab.is_slow else 4

    def causes(self) -> Experiment[list[Cause]]:
        yield from self._try(self._suspects)
        if self._open:
            trial = yield from self._repeat(self._open)
            yield from self._explain_passing(trial.passing(self._open))
            yield from self._explain_failing(list(self._open), trial)
        return self._causes

    def _try(self, suspects: Sequence[Suspect]) -> Experiment[None]:
        for suspect in sorted(suspects, key=lambda suspect: get_args(Kind).index(suspect.kind)):
            tests = self._still_open(suspect.tests)
            if suspect.kind == "commit":
                yield from self._blame_workspace(tests, suspect.needs)
                tests = self._still_open(tests)
            if tests and suspect.kind == "flaky":
                yield from self._repeat(tests)
            elif tests:
                yield from self._control(suspect, tests)

    def _control(self, suspect: Suspect, tests: list[str]) -> Experiment[None]:
        # Each side runs in one block: a test that fails every other time fools runs that alternate.
        good = yield from self._block(tests, suspect.good)
        if not (tests := good.passing(tests)):
            return
        bad = yield from self._block(tests, suspect.bad)
        if not (tests := bad.failing(tests)):
            return
        runs = f"{self._times} of {self._times} runs"
        observed = f"Passed {runs} {suspect.good.words} and failed {runs} {suspect.bad.words}."
        command = yield from self._reproduction(tests, suspect.bad, bad)
        quotes = (good.quote(tests[0]), bad.quote(tests[0]))
        self._close(Cause(tuple(tests), suspect.blame, observed, command, quotes))

    def _block(self, tests: list[str], setup: Setup) -> Experiment[Trial]:
        remark = f"Control runs {setup.words}".replace("`", "")
        trial = yield from self._lab.run(remark, tests, setup, times=self._times)
        yield from self._blame_chance(tests, trial, setup)
        return trial

    def _repeat(self, tests: list[str]) -> Experiment[Trial]:
        remark, times = "Repeat with nothing else running", 2 * self._times
        trial = yield from self._lab.run(remark, tests, times=times, fresh=False)
        yield from self._blame_chance(tests, trial)
        return trial

    def _blame_chance(
        self, tests: list[str], trial: Trial, setup: Setup = AS_IS
    ) -> Experiment[None]:
        families: dict[str, list[str]] = {}
        for test in trial.wavering(self._still_open(tests)):
            families.setdefault(family_of(test), []).append(test)
        for family, wavering in families.items():
            test = wavering[0]
            observed = (
                f"Failed {trial.failures(test)} of {len(trial.runs)} identical runs with nothing "
                "else running, so it may take several tries."
            )
            command = yield from self._reproduction(wavering, setup, trial)
            quotes = (trial.quote(test),)
            self._close(Cause(tuple(wavering), AT_RANDOM, observed, command, quotes, family))

    def _blame_workspace(self, tests: list[str], needs: Sequence[str] = ()) -> Experiment[None]:
        groups: dict[tuple[str, ...], list[str]] = {}
        for test in tests:
            named = ignored_files.named_in(self._batch.failures[test], self._batch.site.left_behind)
            if paths := tuple(named or needs):
                groups.setdefault(paths, []).append(test)
        for paths, group in groups.items():
            trial = yield from self._lab.run("See the failure in this workspace", group[:FEW])
            blame = f"in hive's workspace, most likely only for want of {listed(paths)}"
            observed = ignored_files.remedy(paths)
            cause = Cause(tuple(group), blame, observed, trial.command, (trial.summary,))
            self._close(replace(cause, advice="This should pass in your checkout"))

    def _explain_passing(self, tests: list[str]) -> Experiment[None]:
        """These failed in the suite, and pass without it."""
        if not tests:
            return
        suite = yield from self._lab.run_suite("Run the whole suite again", tests, times=2)
        if polluted := suite.failing(tests):
            yield from self._try((yield from isolate(self._lab, polluted)).suspects)
            observed = "Passes alone and fails in the suite, but no few tests bring that about."
            self._give_up(polluted, observed, suite)
        if self._still_open(tests) and self._batch.first_command != self._batch.command:
            command = self._batch.first_command
            suite = yield from self._lab.run_suite(
                "Run it as at first", tests, command=command, times=3
            )
            observed = "Fails only when the suite runs in parallel or in another order."
            self._give_up(suite.failing(tests), observed, suite)
        unreached = [test for test in tests if not suite.passes(test)]
        self._give_up(unreached, "Passes alone, and the suite did not get as far again.", suite)
        for test in self._still_open(tests):
            passes = counted(2 * self._times + suite.passes(test), "run")
            observed = f"Failed in the suite, then passed {passes}, in the same suite and alone."
            quotes = (suite.quote(test),)
            self._close(Cause((test,), AT_RANDOM, observed, suite.command, quotes, family_of(test)))

    def _explain_failing(self, tests: list[str], trial: Trial) -> Experiment[None]:
        """These fail every time, and no first guess has held."""
        yield from self._blame_workspace(tests)
        # A guess that fell may have come from runs that disturbed each other, so look again alone.
        misled = {test for suspect in self._suspects for test in suspect.tests}
        for method in (vary, bisect):
            if again := [test for test in self._open if test in misled]:
                dossier = yield from method(self._lab, again)
                self._cleared |= dossier.cleared
                yield from self._try(dossier.suspects)
        if self._open and not (self._lab.is_slow or self._batch.nothing_ran):
            yield from self._try((yield from vary(self._lab, self._open[:], rarer=True)).suspects)
        self._give_up(
            [test for test in self._open if not trial.failures(test)],
            "The runner does not run it when it is selected by name.",
            trial,
        )
        for history in dict.fromkeys(self._cleared.get(test, "") for test in self._open):
            alike = [test for test in self._open if self._cleared.get(test, "") == history]
            apart = "" if self._batch.runner == Opaque.name else ", without the rest of the suite"
            observed = f"Fails every time{apart}, and in every variation tried. {history}"
            command = yield from self._reproduction(alike, AS_IS, None)
            self._give_up(alike, observed.strip(), trial, command)

    def _give_up(self, tests: list[str], observed: str, trial: Trial, command: str = "") -> None:
        if tests := self._still_open(tests):
            messages = dict.fromkeys(filter(None, (self._batch.failures[test] for test in tests)))
            said = "".join(f" It says {code(message)}." for message in list(messages)[:3])
            quotes = (trial.quote(tests[0]),)
            command = command or trial.command
            self._close(Cause(tuple(tests), UNKNOWN, observed + said, command, quotes, observed))

    def _reproduction(self, tests: list[str], setup: Setup, ran: Trial | None) -> Experiment[str]:
        """Return a command of a size that can be typed, having seen it fail."""
        if ran and len(tests) <= FEW and ran.lines.keys() == set(tests):
            return ran.command
        few = varied_first(tests)[:FEW]
        today = setup.model_copy(update={"revision": None})
        trial = yield from self._lab.run("Check the command to report", few, today)
        return trial.command if trial.failing(few) or not ran else ran.command

    def _still_open(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test in self._open]

    def _close(self, cause: Cause) -> None:
        self._causes.append(cause)
        self._open = [test for test in self._open if test not in cause.tests]

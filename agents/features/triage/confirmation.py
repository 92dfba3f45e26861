"""Finds the cause of one case, by making experiments until control runs confirm a suspect.

A cause is confirmed only if changing that one thing makes the test pass every time, and changing
it back gives the same error every time. A commit must also hold in other environments.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from agents.core.brains.probe import Experiment
from agents.features.triage import experiments
from agents.features.triage.cases import prepare
from agents.features.triage.experiments.variation import variations
from agents.features.triage.lab import HANGS, Lab, ToolFailedError
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.runs import Conditions, Trial
from agents.features.triage.wording import base_name, listed
from agents.testing.errors import Failure, signature
from agents.testing.runners.opaque import name_in_source
from store.events.patch import WHOLE_COMMAND

RECENT_DAYS = 30
"""A commit of this age or less was written against about the same packages as are installed."""

_CHANGES = ("commit", "uncommitted")
_SURROUNDINGS = ("interpreter", "dependency", "service", "missing_file")
_OTHER_THAN_HISTORY = ("earlier", "settings", "clock", "variable", "interpreter", "packages")


@dataclass
class Verdict:
    """A suspect, with the tests that it accounts for."""

    suspect: Suspect | None
    """None if nothing was found."""
    failures: dict[str, Failure]
    """The case's own test comes first."""
    is_confirmed: bool = False
    passes: int = 0
    fails: int = 0
    """How many control runs passed and failed, as they should."""
    ruled_out: Sequence[str] = ()
    untried: str = ""


class Confirmation:
    """Explains one case. `others` are the suite's other failures, which may share its cause."""

    def __init__(self, lab: Lab, others: Mapping[str, Failure]) -> None:
        self._lab = lab
        self._others = {**lab.case.failures, **others}
        self._unconfirmed: list[Suspect] = []
        self._called_for: list[str] = []
        """Experiments that a control run has called for, which come before the rest."""

    def verdict(self) -> Experiment[Verdict]:
        lab = self._lab
        yield from prepare(lab)
        self._others[lab.test] = lab.case.failure
        if lab.case.suspect and (verdict := (yield from self._judge(lab.case.suspect))):
            return verdict
        while names := self._untried([*self._called_for, *experiments.plan(lab.case, lab.suite)]):
            if verdict := (yield from self._try(names[:1])):
                return verdict
        best = min(self._unconfirmed, key=_rank, default=None)
        ruled_out, untried = lab.case.ruled_out, lab.case.untried
        if not lab.runner.program and len(lab.suite.order) > 1:
            untried += " This command cannot run a test alone, so another test may be the cause."
        if lab.case.failure.error == HANGS:
            untried += " If it is only slow, raise the setting `workspace.command_timeout`."
        return Verdict(best, self._sharing(best), ruled_out=ruled_out, untried=untried.strip())

    def _untried(self, names: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name not in self._lab.case.tried]

    def _try(self, names: Sequence[str]) -> Experiment[Verdict | None]:
        for name in self._untried(names):
            suspect = yield from experiments.make(name, self._lab)
            if suspect and (verdict := (yield from self._judge(suspect))):
                return verdict
        return None

    def _judge(self, suspect: Suspect) -> Experiment[Verdict | None]:
        """Return the verdict if a suspect settles the case."""
        if not suspect.good:
            self._unconfirmed.append(suspect)
            verdict = Verdict(suspect, self._sharing(suspect), suspect.kind == "flaky")
            return verdict if suspect.is_final else None
        if suspect.kind in _CHANGES:
            if better := (yield from self._try((yield from self._rivals_of(suspect)))):
                return better
            if doubt := self._doubt_about(suspect):
                self._doubt(suspect, doubt)
                return None
        try:
            return (yield from self._control(suspect, suspect.good))
        except ToolFailedError as error:
            self._doubt(suspect, f"Its control runs could not be made: {error}")
            return None

    def _rivals_of(self, suspect: Suspect) -> Experiment[list[str]]:
        """Return the experiments on what a commit's author may not have had."""
        lab, names = self._lab, list(_OTHER_THAN_HISTORY) * suspect.is_long_standing
        if runtime := (yield from lab.runtime()):
            is_later = runtime.released > self._date_of(suspect)
            if runtime.is_too_old or (is_later and runtime.version not in runtime.declared):
                names.append("interpreter")
            if any(each.is_mismatched and each.is_in_error for each in runtime.packages):
                names.append("dependency")
        return names

    def _date_of(self, suspect: Suspect) -> str:
        """Return when a commit's test was last known to its people as it is now."""
        assert suspect.commit
        return self._lab.site.head_date if suspect.bad.carry else suspect.commit.landed

    def _doubt_about(self, suspect: Suspect) -> str:
        """Return why a commit cannot be confirmed, whatever its control runs would show."""
        if suspect.is_long_standing:
            return (
                "It passes just before that commit and fails at it. But the project would have "
                "noticed long ago, so something on this machine is the likelier cause."
            )
        provided = self._lab.suite.provided
        if provided and suspect.commit and suspect.commit.changes_tests and not suspect.bad.carry:
            return f"It also changes the tests, so {listed(provided)} may only need building again."
        age = date.fromisoformat(self._lab.site.now) - date.fromisoformat(self._date_of(suspect))
        is_recent = suspect.kind == "uncommitted" or age.days <= RECENT_DAYS
        rivals = {"interpreter", "service"} | (set() if is_recent else {"dependency"})
        has_rival = any(each.kind in rivals and not each.is_weak for each in self._unconfirmed)
        return "The environment may explain it better." * has_rival

    def _doubt(self, suspect: Suspect, why: str) -> None:
        observed = f"{suspect.observed} {why}".strip()
        self._unconfirmed.append(suspect.model_copy(update={"observed": observed}))

    def _control(self, suspect: Suspect, good: Conditions) -> Experiment[Verdict | None]:
        # All good runs come before all bad ones. If they alternated, a test that fails every other
        # time would seem to confirm the suspect.
        lab = self._lab
        if not suspect.controls and len(self._others) == 1:
            return Verdict(suspect, dict(self._others), is_confirmed=True, passes=1, fails=1)
        passes = max(1, min(suspect.controls, 2) if lab.is_slow else suspect.controls)
        tests = yield from self._passing_with(suspect, good)
        if tests and (more := passes - 1 - suspect.earlier_passes) > 0:
            remark = _remark(suspect.good_words)
            trial = yield from lab.run(remark, good, times=more, also=tests[1:])
            tests = trial.passing(tests)
        # The run of the command that is reported is one more, and so is each other environment.
        environments = self._other_environments(suspect) if suspect.kind in _CHANGES else []
        fails = 1 if environments else passes if passes > 1 else int(len(tests) > 1)
        if lab.test in tests and fails:
            remark = _remark(suspect.bad_words)
            trial = yield from lab.run(remark, suspect.bad, times=fails, also=tests[1:])
            tests = self._failing_alike(trial, tests)
        if lab.test not in tests:
            self._called_for.append("repeat")
            return None
        for conditions in environments:
            trial = yield from lab.run(
                _remark("in another environment"), conditions, also=tests[1:]
            )
            if trial.passes(lab.test):
                self._doubt(suspect, "But it also passed there once, in another environment.")
                self._called_for += ["settings", "variable", "clock", "repeat"]
                return None
            tests = [test for test in tests if not trial.passes(test)]
            fails += bool(trial.failures(lab.test))
        failures = {test: self._others[test] for test in tests}
        made = max(1, passes - suspect.earlier_passes)
        return Verdict(suspect, failures, is_confirmed=True, passes=made, fails=fails)

    def _passing_with(self, suspect: Suspect, good: Conditions) -> Experiment[list[str]]:
        """Make the first good run, and return the case's test and the others that pass with it."""
        lab = self._lab
        apart = {*suspect.bad.before, *suspect.bad.after, *good.before, *lab.suite.without}
        others = tuple(
            test for test in self._others if test not in {*apart, lab.test, WHOLE_COMMAND}
        )
        alike = tuple(test for test in others if test in lab.case.failures)
        for also in dict.fromkeys([others, alike, ()]):
            trial = yield from lab.run(_remark(suspect.good_words), good, also=also)
            if trial.passes(lab.test):
                return trial.passing([lab.test, *also])
            # Another test may have kept it from running, or have polluted it.
            if lab.runner.keeps_order and trial.runs[0].failed.get(lab.test):
                break
        return []

    def _failing_alike(self, trial: Trial, tests: Sequence[str]) -> list[str]:
        """Return the tests that failed in every run, and with the error that they are known by."""
        runs = len(trial.runs)
        return [
            test
            for test in tests
            if [each.likeness for each in trial.failures(test)]
            == [self._others[test].likeness] * runs
        ]

    def _other_environments(self, suspect: Suspect) -> list[Conditions]:
        """Return the conditions under which a commit must still make the test fail."""
        lab, then = self._lab, self._date_of(suspect)
        first, second = variations(lab)[:2]
        unset = {name: values[0] for name, values in lab.case.clues.variables.items()}
        clock = {"date": then} if lab.has_clock and then != lab.site.now else {}
        changes = [{"env": first, "reseed": True, **clock}, {"env": second | unset, "reseed": True}]
        return [suspect.bad.model_copy(update=each) for each in changes]

    def _sharing(self, suspect: Suspect | None) -> dict[str, Failure]:
        """Return the failures that a suspect accounts for, where no control run can tell."""
        lab, own = self._lab, self._lab.case.failure
        is_general = suspect is not None and suspect.kind in (*_SURROUNDINGS, "variable")

        def shares(test: str, failure: Failure) -> bool:
            if is_general and signature(failure.error) == signature(own.error):
                return True
            # One function can be several tests, through parameters or subclasses.
            is_inherited = lab.runner.language == "Python" and (
                (name_in_source(test), failure.file, test.partition("::")[0] * ("::" in test))
                == (
                    name_in_source(lab.test),
                    own.file,
                    lab.test.partition("::")[0] * ("::" in test),
                )
            )
            return is_inherited or base_name(test) == base_name(lab.test)

        return {lab.test: own} | {
            t: each for t, each in lab.case.failures.items() if shares(t, each)
        }


def _remark(words: str) -> str:
    return f"Control run {words}".replace("`", "")


def _rank(suspect: Suspect) -> int:
    """Sort the suspects that were not confirmed. What the error points to comes first."""
    if suspect.kind in _SURROUNDINGS:
        return 2 if suspect.is_weak else 0
    return 3 if suspect.is_long_standing else 1

"""The experiment that runs a test on another Python or Node, with the same packages."""

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.project.interpreters import number_of
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.facts import Runtime
from agents.features.triage.records.runs import Conditions
from agents.features.triage.wording import joined
from agents.testing.errors import Failure

MAX_INTERPRETERS = 3
"""How many others are tried, unless the error points to the interpreter."""


def interpreter(lab: Lab) -> Experiment[Suspect | None]:
    runtime = yield from lab.runtime()
    # On an interpreter that the project supports, the commit that broke it there is the cause.
    if not runtime or (runtime.version in runtime.declared and "history" not in lab.case.tried):
        return None
    return (yield from _InterpreterSearch(lab, runtime).suspect())


class _InterpreterSearch:
    def __init__(self, lab: Lab, runtime: Runtime) -> None:
        self._lab = lab
        self._runtime = runtime
        self._same: list[str] = []
        """The series on which the test has failed with its usual error."""

    def suspect(self) -> Experiment[Suspect | None]:
        runtime, is_named = self._runtime, "interpreter" in self._lab.case.clues.points_to
        for series in list(runtime.others)[: None if is_named else MAX_INTERPRETERS]:
            if good := (yield from self._passing_on(series)):
                if (yield from self._passes_on_its_own(good)):
                    self._lab.rule_out("the interpreter")
                    return None
                return (yield from self._nearest_that_passes(series, good))
            if self._same and not is_named:
                break
        if self._same:
            others = f"{runtime.language} {joined(self._same)}"
            self._lab.rule_out(f"the interpreter (the same on {others})")
        elif is_named or runtime.is_too_old:
            observed = f"No other {runtime.language} on this machine could run it."
            return self._blame(f"another {runtime.language}", observed, None)
        return None

    def _passing_on(self, series: str) -> Experiment[Conditions | None]:
        """Return the conditions under which the test passes on a series, if there are any."""
        lab, runtime = self._lab, self._runtime
        remark = f"Try {runtime.language} {series}"
        conditions = Conditions(interpreter=runtime.others[series])
        outcome = yield from lab.outcome(remark, conditions)
        # Compiled packages do not load on another Python, and an older one may need further ones.
        runner = tuple(each for each in runtime.frozen if each.startswith("pytest=="))
        for packages in filter(None, (runtime.frozen, runner)):
            has_loaded = isinstance(outcome, Failure) and not outcome.is_loading
            if outcome == "passed" or has_loaded or lab.is_same(outcome):
                break
            if not (yield from lab.may_install(f"the same packages for Python {series}")):
                break
            conditions = conditions.model_copy(update={"packages": packages})
            outcome = yield from lab.outcome(
                f"{remark}, with packages installed for it", conditions
            )
        if lab.is_same(outcome):
            self._same.append(series)
        return conditions if outcome == "passed" else None

    def _passes_on_its_own(self, good: Conditions) -> Experiment[bool]:
        """Whether the suite's own Python passes too, when it is started as the other one was.

        That start skips the command's launcher, and puts the current folder on Python's path.
        """
        lab = self._lab
        if self._runtime.language != "Python" or not lab.suite.python:
            return False
        own = good.model_copy(update={"interpreter": lab.suite.python})
        return (yield from lab.passes("Start its own Python in the same way", own))

    def _nearest_that_passes(self, series: str, good: Conditions) -> Experiment[Suspect]:
        runtime, observed = self._runtime, ""
        low, high = number_of(series), number_of(runtime.version)
        for later in sorted(
            (x for x in runtime.others if low < number_of(x) < high), key=number_of
        ):
            if conditions := (yield from self._passing_on(later)):
                series, good = later, conditions
            elif later in self._same:
                observed = f"It already fails on {runtime.language} {later}."
                break
        return self._blame(f"{runtime.language} {series}", observed, good)

    def _blame(self, other: str, observed: str, good: Conditions | None) -> Suspect:
        runtime = self._runtime
        name = f"{runtime.language} {runtime.version}"
        support = f"The project names {joined(runtime.declared)}." * bool(runtime.declared)
        return Suspect(
            kind="interpreter",
            title=f"The interpreter, {name}",
            blame=f"because of the interpreter, {name}",
            advice=f"Run the tests on {other}, or update the code and its packages for {name}.",
            good=good,
            good_words=f"on {other} with the same packages",
            bad_words=f"on {name}",
            observed=f"{observed} {support}".strip(),
        )

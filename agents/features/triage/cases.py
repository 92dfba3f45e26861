"""Groups a run's failures into cases, and learns the first things about each."""

from collections.abc import Mapping, Sequence

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import (
    HANGING_TEST_TIMEOUT,
    HANGS,
    Lab,
    call,
    call_for,
    run_tests,
    suite_arguments,
)
from agents.features.triage.records.cases import Case, Suite
from agents.features.triage.records.facts import Clues, Site, VariablesTried
from agents.features.triage.records.runs import Trial
from agents.testing.errors import Failure, signature
from agents.testing.runners.opaque import Opaque
from store.events.patch import WHOLE_COMMAND

MAX_CLUES = 250
"""How many cases of one run have their clues read at once. The rest do when their turn comes."""


def cases_of(site: Site, suite: Suite, failures: Mapping[str, Failure]) -> Experiment[list[Case]]:
    """Return one case for each group of alike errors, with its clues."""
    groups: dict[str, dict[str, Failure]] = {}
    for test, failure in failures.items():
        groups.setdefault(failure.likeness, {})[test] = failure
    cases = [Case(failures=group) for group in groups.values()]
    clues = yield from _clues_to(site, suite, cases[:MAX_CLUES])
    if site.may_lend and clues:
        clues |= yield from _with_variables_tried(site, suite, cases[:MAX_CLUES], clues)
    return [case.model_copy(update={"clues": clues.get(case.test, Clues())}) for case in cases]


def _with_variables_tried(
    site: Site, suite: Suite, cases: Sequence[Case], clues: Mapping[str, Clues]
) -> Experiment[dict[str, Clues]]:
    """Correct the clues to withheld variables, which come from reading, by a run with them."""
    ending = [case for case in cases if case.failure.error != HANGS]
    errors = {case.test: case.failure.likeness for case in ending or cases[:1]}
    arguments = suite_arguments(site, suite) | {
        "network": False,
        "tests": list(errors),
        "watch": list(errors),
        "errors": errors,
        "patience": round(15 + 3 * suite.seconds) if ending else HANGING_TEST_TIMEOUT,
    }
    remark = "Try the variables that hive withholds"
    tried = yield from call_for(VariablesTried, "try_variables", remark, **arguments)

    def corrected(test: str) -> Clues:
        rest = [each for each in clues[test].withheld if each not in tried.cleared]
        needs = dict.fromkeys([*(tried.needed if test in tried.tests else ()), *rest])
        return clues[test].model_copy(update={"withheld": tuple(needs)})

    return {test: corrected(test) for test in errors if test not in tried.unclear}


def _clues_to(site: Site, suite: Suite, cases: Sequence[Case]) -> Experiment[dict[str, Clues]]:
    if not cases:
        return {}
    failures = {case.test: case.failure for case in cases}
    about = {"command": suite.command, "today": site.today, "network": suite.network}
    found = (yield from call("find_clues", failures=failures, **about)).data
    assert isinstance(found, dict)
    return {test: Clues.model_validate(each) for test, each in found.items()}


def run_apart(site: Site, suite: Suite, cases: Sequence[Case]) -> Experiment[list[Case]]:
    """Run the cases' tests together, but without the rest of the suite, to see which then pass."""
    if suite.runner == Opaque.name or len(suite.order) <= 1:
        return [case.model_copy(update={"passes_alone": False}) for case in cases]
    tests = [case.test for case in cases if case.test not in (WHOLE_COMMAND, *suite.without)]
    if not tests:
        return list(cases)
    remark = "Run the failing tests without the rest"
    trial = yield from run_tests(site, suite, remark, tests=tests, watch=tests)
    return [
        _seen(case, trial, is_alone=len(tests) == 1) if case.test in tests else case
        for case in cases
    ]


def prepare(lab: Lab) -> Experiment[None]:
    """Run a case's test with no other, and read its clues, unless that has been done."""
    if lab.case.passes_alone is None:
        before = lab.case.failure
        lab.case = _seen(lab.case, (yield from lab.run(f"Run {lab.test} alone")), is_alone=True)
        if lab.case.failure.likeness != before.likeness:
            lab.update(clues=Clues())
    if lab.case.clues == Clues():
        lab.update(clues=(yield from _clues_to(lab.site, lab.suite, [lab.case]))[lab.test])


def _seen(case: Case, trial: Trial, *, is_alone: bool) -> Case:
    """Update a case with how its test did apart from the suite."""
    outcome = trial.runs[0].outcome(case.test)
    if outcome == "passed" or not is_alone:
        return case.model_copy(update={"passes_alone": outcome == "passed" or None})
    update: dict[str, object] = {"passes_alone": False}
    if isinstance(outcome, Failure):
        is_same = signature(outcome.error) == signature(case.failure.error)
        update |= {
            "failures": case.failures | {case.test: outcome},
            "is_exact": is_same or outcome.likeness != case.failure.likeness,
            "ruled_out": (*case.ruled_out, "other tests (it fails alone)"),
        }
    return case.model_copy(update=update)

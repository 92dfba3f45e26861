"""Groups a run's failures into cases, and learns the first things about each."""

from collections.abc import Callable, Hashable, Mapping, Sequence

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
from agents.features.triage.wording import code, listed
from agents.testing.errors import Failure, signature
from agents.testing.runners.opaque import Opaque
from agents.workspace.access import MAX_NEEDS, how_to_allow
from store.events.patch import WHOLE_COMMAND

MAX_CLUES = 250
"""How many cases of one run have their clues read at once. The rest do when their turn comes."""
MAX_TRIED = 250
"""How many tests run with the withheld variables. The rest count as their case's own test does."""


def cases_of(site: Site, suite: Suite, failures: Mapping[str, Failure]) -> Experiment[list[Case]]:
    """Return one case for each group of alike errors, with its clues.

    An error as bare as `assert False` may be hive's doing in only some of a group's tests. So each
    test is tried with the withheld variables, and clues are read for each file with a traceback.
    """
    alike = _grouped(failures, lambda test: failures[test].likeness)
    errors = _errors_to_try(alike) if site.may_lend else {}
    tried = yield from _try_variables(site, suite, errors)
    lacking = set(tried.tests)
    for case in alike:
        if case.test in tried.tests:
            lacking |= case.failures.keys() - tried.unchanged
    traced = {(each.likeness, each.file) for each in failures.values() if each.detail}
    own_file = {case.failure.likeness: case.failure.file for case in alike}

    def part_of(test: str) -> Hashable:
        likeness, file = failures[test].likeness, failures[test].file
        return likeness, file if (likeness, file) in traced else own_file[likeness], test in lacking

    parts = _grouped(failures, part_of)
    read = yield from _clues_to(site, suite, parts[:MAX_CLUES])
    clues = {part_of(test): each for test, each in read.items()}
    for test in read.keys() & errors.keys() - tried.unclear:
        rest = [each for each in read[test].withheld if each not in tried.cleared]
        needs = dict.fromkeys([*(tried.needed if test in lacking else ()), *rest])
        clues[part_of(test)] = read[test].model_copy(update={"withheld": tuple(needs)})

    def clues_of(test: str) -> Clues:
        return clues.get(part_of(test)) or Clues(withheld=tried.needed if test in lacking else ())

    cases = _grouped(failures, lambda test: (failures[test].likeness, hives_own(clues_of(test))))
    return [case.model_copy(update={"clues": clues_of(case.test)}) for case in cases]


def hives_own(clues: Clues) -> str:
    """Return why a failure is due to hive's workspace or sandbox, or an empty string."""
    if clues.address and clues.address.is_listening:
        place = code(clues.address.name) if clues.address.name else "the network"
        return f"The sandbox blocks {place}. To allow it, set `workspace.network = true`."
    if needs := clues.withheld:
        return f"hive keeps {listed(needs, MAX_NEEDS)} from commands. {how_to_allow(needs)}"
    return clues.blocked


def _grouped(failures: Mapping[str, Failure], key: Callable[[str], Hashable]) -> list[Case]:
    groups: dict[Hashable, dict[str, Failure]] = {}
    for test, failure in failures.items():
        groups.setdefault(key(test), {})[test] = failure
    return [Case(failures=group) for group in groups.values()]


def _errors_to_try(cases: Sequence[Case]) -> dict[str, str]:
    """Return the likeness of each test to try. If all of them hang, one is enough."""
    if not (ending := [case for case in cases if case.failure.error != HANGS]):
        return {case.test: case.failure.likeness for case in cases[:1]}
    failures = {test: each for case in ending for test, each in case.failures.items()}
    traced = (test for test, each in failures.items() if each.detail)
    first = dict.fromkeys([*(case.test for case in ending), *traced, *failures])
    chosen = set(list(first)[:MAX_TRIED])
    return {test: each.likeness for test, each in failures.items() if test in chosen}


def _try_variables(site: Site, suite: Suite, errors: dict[str, str]) -> Experiment[VariablesTried]:
    """Run tests with the withheld variables, since the clues to those come only from reading."""
    if not errors:
        return VariablesTried()
    is_hanging = HANGS in errors.values()
    arguments = suite_arguments(site, suite) | {
        "network": False,
        "tests": list(errors),
        "watch": list(errors),
        "errors": errors,
        "patience": HANGING_TEST_TIMEOUT if is_hanging else round(15 + 3 * suite.seconds),
    }
    remark = "Try the variables that hive withholds"
    return (yield from call_for(VariablesTried, "try_variables", remark, **arguments))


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

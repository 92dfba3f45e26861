"""The experiment that runs failing tests alone, and finds the tests that pollute them.

A polluter is a test that leaves state behind which makes another test, its victim, fail.
"""

from collections.abc import Sequence

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records import BatchReport, RunConditions, Suspect
from agents.features.triage.runners.cargo import CargoTest
from agents.features.triage.runners.opaque import Opaque
from agents.features.triage.runners.pytest import Pytest
from agents.features.triage.runners.runner import unit_of
from agents.features.triage.wording import distinct_first, listed

MAX_RUN_ALONE = 12
MAX_SEARCHES = 6
MAX_POLLUTERS = 3
"""If a failure needs more other tests than this, no polluter is reported."""


def isolate(lab: Lab, tests: list[str]) -> Experiment[BatchReport]:
    """Find the tests that pass alone, and return a suspect for each polluter that is found."""
    if lab.batch.runner == Opaque.name:
        return BatchReport(batch=lab.batch)
    victims = yield from _passing_alone(lab, tests)
    if not victims:
        return BatchReport(batch=lab.batch)
    suite = yield from lab.run_suite("Run the suite to learn its order")
    left, suspects = suite.failing(victims), []
    for _ in range(MAX_SEARCHES):
        if not left:
            break
        victim, *left = left
        if suspect := (yield from _PolluterSearch(lab, victim, suite.runs[0].order).suspect()):
            if left:
                trial = yield from lab.run("See what else it pollutes", left, suspect.bad)
                suspect = suspect.model_copy(update={"tests": (victim, *trial.failing(left))})
                left = [test for test in left if test not in suspect.tests]
            suspects.append(suspect)
    return BatchReport(batch=lab.batch, suspects=tuple(suspects))


def _passing_alone(lab: Lab, tests: list[str]) -> Experiment[list[str]]:
    together = yield from lab.run("Run the failing tests without the rest", tests)
    passing = set(together.passing(tests))
    # One failing test may pollute another.
    doubtful = distinct_first(together.failing(tests)) if len(tests) > 1 else []
    for test in doubtful[:MAX_RUN_ALONE]:
        passing.update((yield from lab.run(f"Run {test} alone", [test])).passing([test]))
    return [test for test in tests if test in passing]


class _PolluterSearch:
    """Finds one victim's polluters by halving the rest of the suite, by file and then by test."""

    def __init__(self, lab: Lab, victim: str, order: Sequence[str]) -> None:
        self._lab = lab
        self._victim = victim
        self._order = order
        self._position = {
            unit_of(test): position for position, test in reversed(list(enumerate(order)))
        }
        self._position |= {test: position for position, test in enumerate(order)}
        self._quote = ""
        self._splits = 0
        """How often the failure has needed something from both halves."""

    def suspect(self) -> Experiment[Suspect | None]:
        candidates = self._candidates()
        if not candidates or not (yield from self._fails_with(candidates)):
            return None
        narrowed = yield from self._narrow(candidates, [])
        if len(narrowed) > MAX_POLLUTERS:
            return None
        for file in [name for name in narrowed if self._tests_of(name)]:
            narrowed.remove(file)
            narrowed += yield from self._within(file, narrowed)
        if len(narrowed) > MAX_POLLUTERS:
            return None
        bad = self._conditions(narrowed)
        names = listed([*bad.before, *bad.after])
        is_loading = all(map(self._tests_of, narrowed))
        blame = f"because of pollution by {'importing ' if is_loading else ''}{names}"
        words = f"{'with' if is_loading else 'after'} {'it' if len(narrowed) == 1 else 'them'}"
        return Suspect(
            kind="polluter",
            tests=(self._victim,),
            blame=blame,
            good=RunConditions(words="alone"),
            bad=bad.model_copy(update={"words": words}),
            quotes=(self._quote,),
        )

    def _candidates(self) -> list[str]:
        own_unit = unit_of(self._victim)
        earlier = self._order[: self._position[self._victim]]
        if self._lab.batch.runner != Pytest.name:
            # These runners give each file or package its own process, so only tests of the same one
            # can pollute. Rust's test names do not show the file, so all earlier tests count.
            is_rust = self._lab.batch.runner == CargoTest.name
            return [test for test in earlier if is_rust or unit_of(test) == own_unit]
        files = dict.fromkeys(unit_of(test) for test in self._order if unit_of(test) != own_unit)
        # pytest imports every file before it runs any, so a later one can pollute too.
        neighbours = [test for test in earlier if unit_of(test) == own_unit]
        return sorted([*files, *neighbours], key=self._position.__getitem__)

    def _tests_of(self, file: str) -> list[str]:
        if self._lab.batch.runner != Pytest.name:
            return []
        return [test for test in self._order if test.startswith(f"{file}::")]

    def _within(self, file: str, others: list[str]) -> Experiment[list[str]]:
        """Narrow a polluting file down to tests, or return the file if its import is enough."""
        tests = self._tests_of(file)
        # If the victim fails even when it runs before the file's tests, the import is the cause.
        imported = self._conditions(others)
        imported = imported.model_copy(update={"after": (*imported.after, tests[0])})
        trial = yield from self._lab.run(f"Only import {file}", [self._victim], imported)
        if trial.failures(self._victim):
            return [file]
        return (yield from self._narrow(tests, others))

    def _narrow(self, candidates: list[str], kept: list[str]) -> Experiment[list[str]]:
        """Return the fewest candidates that, with `kept`, make the victim fail."""
        if len(candidates) == 1:
            return candidates
        middle = len(candidates) // 2
        first, second = candidates[:middle], candidates[middle:]
        for half in (first, second):
            if (yield from self._fails_with([*kept, *half])):
                return (yield from self._narrow(half, kept))
        if self._splits == MAX_POLLUTERS - 1:
            return candidates
        self._splits += 1
        first = yield from self._narrow(first, [*kept, *second])
        return first + (yield from self._narrow(second, [*kept, *first]))

    def _fails_with(self, others: list[str]) -> Experiment[bool]:
        remark = f"Run {self._victim} with {len(others)} of the rest"
        trial = yield from self._lab.run(remark, [self._victim], self._conditions(others))
        if trial.failures(self._victim):
            self._quote = trial.quote(self._victim)
        return bool(trial.failures(self._victim))

    def _conditions(self, others: list[str]) -> RunConditions:
        ordered = sorted(others, key=self._position.__getitem__)
        before = [name for name in ordered if self._position[name] < self._position[self._victim]]
        return RunConditions(before=tuple(before), after=tuple(ordered[len(before) :]))

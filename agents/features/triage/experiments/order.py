"""The experiments on the order of tests.

A polluter leaves state behind that makes a later test fail. The reverse is a test that passes only
after another.
"""

from collections.abc import Callable, Sequence
from math import ceil

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab, run_tests
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.runs import Conditions, Outcome
from agents.features.triage.wording import listed
from agents.testing.errors import Failure
from agents.testing.runners.python import Pytest
from agents.testing.runners.runner import unit_of

MAX_OTHERS = 3
"""If the outcome needs more other tests than this, none is named."""
CHECKPOINTS = 32
"""How often the victim runs among the other tests of one process, to see when it starts to fail."""
SURE_PASSES = 8
"""A victim that passed this often in a row, and then failed twice, needs no more control runs."""
WHOLE_SUITE_SECONDS = 120
"""How long the whole suite may run, to see whether a test that the user picked passes in it."""


def polluter(lab: Lab) -> Experiment[Suspect | None]:
    """Find the tests that make the case's test fail, which passes alone."""
    order = lab.suite.order
    earlier = _earlier(lab, order)
    later_files = _first_of_each_file(order[order.index(lab.test) + 1 :], [*earlier, lab.test])
    importable = later_files if lab.runner is Pytest else []
    search = _Search(lab, lambda outcome: _is_alike(outcome, lab.case.failure))
    found, passes = yield from _interleaved(lab, earlier, importable)
    if found and (yield from search.holds(before=[found])):
        return _polluted_by(Conditions(before=(found,)), controls=0 if passes >= SURE_PASSES else 3)
    if lab.runner is Pytest and not passes:
        # pytest imports every file before it runs any test, so a later one can pollute too.
        files = _first_of_each_file(order, [lab.test])
        if imported := (yield from search.smallest(files, after=True)):
            return _polluted_by(Conditions(after=tuple(imported)), controls=3)
    if culprits := (yield from search.smallest(earlier)):
        return _polluted_by(Conditions(before=tuple(culprits)), controls=3)
    lab.rule_out("a few tests that run before it")
    return None


def _polluted_by(bad: Conditions, controls: int) -> Suspect:
    names = listed(bad.before) if bad.before else f"importing {listed([*map(unit_of, bad.after)])}"
    them = "it" if len(bad.before + bad.after) == 1 else "them"
    return Suspect(
        kind="pollution",
        title=f"Pollution by {names}",
        blame=f"because of pollution by {names}",
        advice=f"Have {names} put back what {'it changes' if them == 'it' else 'they change'}.",
        good=Conditions(),
        bad=bad,
        good_words="alone",
        bad_words=f"{'after' if bad.before else 'with'} {them}",
        controls=controls,
    )


def _interleaved(
    lab: Lab, candidates: Sequence[str], importable: Sequence[str]
) -> Experiment[tuple[str | None, int]]:
    """Run the victim again and again among the candidates, and return the one that it fails after.

    That takes a run or two where halving takes ten. It also returns how often the victim passed.
    """
    passes, checkpoints = 0, 4 if lab.seconds > 3 else CHECKPOINTS
    if (own := lab.case.failure.seconds) and lab.suite.seconds < 3:
        checkpoints = max(checkpoints, int(0.5 / (own + 0.001)))  # Half a second's worth.
    while lab.runner.repeats_tests and candidates:
        size = ceil(len(candidates) / checkpoints)
        blocks = [candidates[start : start + size] for start in range(0, len(candidates), size)]
        # It first runs twice in a row, since some tests cannot.
        before = [lab.test, *(test for block in blocks for test in (lab.test, *block))]
        conditions = Conditions(before=tuple(before), after=tuple(importable))
        run = (yield from lab.run(f"Look for a polluter among {len(candidates)}", conditions)).runs[
            0
        ]
        passes += run.passes_before_failing
        if lab.test not in run.failed or run.passes_before_failing < 2:
            break
        candidates, importable = blocks[run.passes_before_failing - 2], ()
        if len(candidates) == 1:
            return candidates[0], passes
    return None, passes


def earlier_test(lab: Lab) -> Experiment[Suspect | None]:
    """Find the tests after which the case's test passes, which fails alone."""
    suite = lab.suite
    if suite.passing_order:
        lab.suite = suite.model_copy(update={"steady": suite.passing_steady})
    order = suite.passing_order or (yield from _order_in_which_it_may_pass(lab))
    search = _Search(lab, lambda outcome: outcome == "passed")
    if lab.test not in order or not (needed := (yield from search.smallest(_earlier(lab, order)))):
        lab.suite = suite
        return None
    names = listed(needed)
    return Suspect(
        kind="needs_earlier_test",
        title=f"A test that passes only after {names}",
        blame=f"unless {names} has run first",
        advice=f"Have the test set up for itself what {names} leaves behind.",
        good=Conditions(before=tuple(needed)),
        good_words="after it" if len(needed) == 1 else "after them",
        bad_words="alone",
    )


def _order_in_which_it_may_pass(lab: Lab) -> Experiment[Sequence[str]]:
    suite = lab.suite
    if "seed=" in suite.steady and lab.runner.keeps_order and lab.test in suite.order:
        # The suite is shuffled, so the test may need any other in its file.
        others = (test for test in suite.order if unit_of(test) == unit_of(lab.test))
        return sorted(others, key=lambda test: test == lab.test)
    if not suite.is_partial:
        return ()
    remark = "See whether it passes in the whole suite"
    trial = yield from run_tests(
        lab.site, lab.suite, remark, widen=True, timeout=WHOLE_SUITE_SECONDS
    )
    return trial.runs[0].order if trial.passes(lab.test) else ()


def _earlier(lab: Lab, order: Sequence[str]) -> list[str]:
    """Return the tests that run before the case's, and can affect it."""
    before = [test for test in order[: order.index(lab.test)] if test not in lab.suite.without]
    if not lab.runner.shares_process:
        return [test for test in before if unit_of(test) == unit_of(lab.test)]
    return [test for test in before if lab.runner is not Pytest or "::" in test]


def _first_of_each_file(tests: Sequence[str], except_those_of: Sequence[str]) -> list[str]:
    firsts = {unit_of(test): test for test in reversed(tests) if "::" in test}
    known = set(map(unit_of, except_those_of))
    return [test for unit, test in reversed(firsts.items()) if unit not in known]


def _is_alike(outcome: Outcome, failure: Failure) -> bool:
    is_own = isinstance(outcome, Failure) and not outcome.is_loading
    return is_own and isinstance(outcome, Failure) and outcome.likeness == failure.likeness


class _Search:
    """Halves a list of other tests, down to the few that give the case's test some outcome."""

    def __init__(self, lab: Lab, is_wanted: Callable[[Outcome], bool]) -> None:
        self._lab = lab
        self._is_wanted = is_wanted
        self._position: dict[str, int] = {}
        self._is_after = False
        self._splits = 0
        """How often the outcome has needed something from both halves."""

    def holds(self, *, before: Sequence[str] = (), after: Sequence[str] = ()) -> Experiment[bool]:
        remark = f"Run it with {len(before) + len(after)} of the other tests"
        conditions = Conditions(before=tuple(before), after=tuple(after))
        return self._is_wanted((yield from self._lab.outcome(remark, conditions)))

    def smallest(self, candidates: list[str], *, after: bool = False) -> Experiment[list[str]]:
        """Return the fewest candidates that bring the outcome about, or none."""
        self._position = {test: index for index, test in enumerate(candidates)}
        self._is_after, self._splits = after, 0
        if not candidates or not (yield from self._holds_with(candidates)):
            return []
        found = yield from self._narrow(candidates, [])
        return found if len(found) <= MAX_OTHERS else []

    def _narrow(self, candidates: list[str], kept: list[str]) -> Experiment[list[str]]:
        if len(candidates) == 1:
            return candidates
        middle = len(candidates) // 2
        first, second = candidates[:middle], candidates[middle:]
        for half in (second, first):
            if (yield from self._holds_with([*kept, *half])):
                return (yield from self._narrow(half, kept))
        if self._splits == MAX_OTHERS - 1:
            return candidates * (MAX_OTHERS + 1)
        self._splits += 1
        first = yield from self._narrow(first, [*kept, *second])
        return first + (yield from self._narrow(second, [*kept, *first]))

    def _holds_with(self, others: list[str]) -> Experiment[bool]:
        others = sorted(set(others), key=self._position.__getitem__)
        return (
            yield from (self.holds(after=others) if self._is_after else self.holds(before=others))
        )

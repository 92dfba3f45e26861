"""The experiment that finds the commit at which a test started to fail.

Uncommitted changes count as the newest commit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab, call_for
from agents.features.triage.records import (
    BatchReport,
    Commit,
    History,
    ProbeTrial,
    RunConditions,
    Suspect,
)
from agents.features.triage.wording import code, counted, listed

MAX_RUNS = 80
SHORT_HISTORY = 12
"""In a history up to this long, every commit is tried before reporting that a test never passed."""

Outcome = Literal["passed", "failed", "absent"]
"""A test's outcome at one commit. It is absent if it does not exist, cannot load or is skipped."""


def next_to_try(outcomes: dict[int, Outcome], length: int) -> int | None:
    """Return the index of the next commit to test, or None when the search is over.

    Index 0 is the newest of the `length` commits, and `outcomes` has those already tested.
    """
    failed = [index for index, outcome in outcomes.items() if outcome == "failed"]
    if passed := [index for index, outcome in outcomes.items() if outcome == "passed"]:
        good = min(passed)
        return _between(max(index for index in failed if index < good), good, outcomes)
    # The breaking commit is usually recent, so go back in steps that double.
    strides = [min(2**power, length - 1) for power in range(length.bit_length() + 1)]
    if untried := [index for index in strides if index not in outcomes]:
        return untried[0]
    if length <= SHORT_HISTORY:
        return _between(0, length, outcomes)
    # The test may have passed for a short while after it was added.
    oldest = max(failed)
    return _between(
        oldest, min((index for index in outcomes if index > oldest), default=0), outcomes
    )


def _outcome(trial: ProbeTrial, test: str) -> Outcome:
    return "passed" if trial.passes(test) else "failed" if trial.failures(test) else "absent"


def _between(newer: int, older: int, outcomes: dict[int, Outcome]) -> int | None:
    untried = [index for index in range(newer + 1, older) if index not in outcomes]
    return untried[len(untried) // 2] if untried else None


@dataclass(frozen=True)
class _BreakingRange:
    """The last commit at which a test passes, and the first at which it fails."""

    good: str
    bad: str
    skipped: tuple[str, ...]
    """The commits between the two, at which the test could not run."""


def bisect(lab: Lab, tests: list[str]) -> Experiment[BatchReport]:
    """Find the breaking commit of each test, and return one suspect for each such commit."""
    search = _CommitSearch(lab, tests)
    base, head = lab.assignment.base, lab.assignment.head
    search.unresolved = (yield from search.trial_at(base)).failing(tests)
    history = yield from call_for(History, "list_commits", revision=head)
    commits = list(dict.fromkeys([base, *history.commits]))
    breaks: dict[_BreakingRange, list[str]] = {}
    cleared = {}
    for test in list(search.unresolved):
        if found := (yield from search.find(test, commits)):
            breaks.setdefault(found, []).append(test)
        else:
            cleared[test] = search.explain_no_suspect(test, history)
        search.unresolved.remove(test)
    suspects = []
    for found, broken in breaks.items():
        suspects.append((yield from search.suspect_for(found, broken)))
    return BatchReport(batch=lab.batch, suspects=tuple(suspects), cleared=cleared)


class _CommitSearch:
    """Bisects for several tests at once.

    Each run at a commit includes all unresolved tests, so many failures cost little more than one.
    """

    def __init__(self, lab: Lab, tests: list[str]) -> None:
        self._lab = lab
        self.unresolved = tests
        self._trials: dict[str, ProbeTrial] = {}
        self._commits: dict[str, Commit] = {}
        self._branch_histories: dict[str, History] = {}

    def trial_at(self, commit: str) -> Experiment[ProbeTrial]:
        if commit not in self._trials:
            conditions = RunConditions(revision=commit)
            self._trials[commit] = yield from self._lab.run(
                f"Try {commit[:8]}", self.unresolved, conditions
            )
        return self._trials[commit]

    def find(self, test: str, commits: Sequence[str]) -> Experiment[_BreakingRange | None]:
        """Bisect `commits`, newest first. Return None if no passing commit is found."""
        while (
            index := next_to_try(outcomes := self._outcomes(test, commits), len(commits))
        ) is not None:
            if len(self._trials) >= MAX_RUNS:
                return None
            yield from self.trial_at(commits[index])
        if "passed" not in outcomes.values():
            return None
        good = min(index for index, outcome in outcomes.items() if outcome == "passed")
        bad = max(
            index for index, outcome in outcomes.items() if outcome == "failed" and index < good
        )
        inner = yield from self._within_merge(test, commits[bad])
        return inner or _BreakingRange(commits[good], commits[bad], tuple(commits[bad + 1 : good]))

    def _within_merge(self, test: str, commit: str) -> Experiment[_BreakingRange | None]:
        """If `commit` merges a branch on which the test already failed, bisect that branch."""
        for parent in (yield from self._describe(commit)).parents[1:]:
            if (yield from self.trial_at(parent)).failures(test):
                if parent not in self._branch_histories:
                    self._branch_histories[parent] = yield from call_for(
                        History, "list_commits", revision=parent
                    )
                return (yield from self.find(test, self._branch_histories[parent].commits))
        return None

    def _outcomes(self, test: str, commits: Sequence[str]) -> dict[int, Outcome]:
        return {
            index: _outcome(trial, test)
            for index, commit in enumerate(commits)
            if (trial := self._trials.get(commit))
        }

    def _describe(self, commit: str) -> Experiment[Commit]:
        if commit not in self._commits:
            paths = self._lab.batch.site.left_behind
            self._commits[commit] = yield from call_for(
                Commit, "describe_commit", revision=commit, paths=list(paths)
            )
        return self._commits[commit]

    def suspect_for(self, found: _BreakingRange, tests: list[str]) -> Experiment[Suspect]:
        commit = yield from self._describe(found.bad)
        assignment = self._lab.assignment
        if found.bad == assignment.base != assignment.head:
            culprit = f"the uncommitted changes to {listed(commit.files)}"
            good, bad = "without them", "with them"
        else:
            culprit = f"commit {found.bad} ({code(commit.subject)})"
            good, bad = "just before that commit", "at it"
        if found.skipped:
            culprit += f" or of {listed(found.skipped, 5)} before it, where the tests cannot run"
            good = "before those"
        return Suspect(
            kind="commit",
            tests=tuple(tests),
            blame=f"because of {culprit}",
            good=RunConditions(revision=found.good, words=good),
            bad=RunConditions(revision=found.bad, words=bad),
            needs=commit.mentions,
            quotes=tuple(self._trials[each].quote(tests[0]) for each in (found.good, found.bad)),
        )

    def explain_no_suspect(self, test: str, history: History) -> str:
        if len(self._trials) >= MAX_RUNS:
            return f"The bisection was given up after {MAX_RUNS} commits."
        tried = counted(len(self._trials), "revision")
        if history.whole:
            return f"Never passed in the history ({tried} tried)."
        return (
            f"Never passed in the history at hand ({tried} tried), which is shallow or cut short."
        )

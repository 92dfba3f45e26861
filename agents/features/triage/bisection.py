"""Since which commit does the test fail? Uncommitted changes count as the newest commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab, ask
from agents.features.triage.records import Commit, Dossier, History, Setup, Suspect, Trial
from agents.features.triage.wording import code, counted, listed

MOST_RUNS = 80
SHORT_HISTORY = 12
"""Up to this length every commit is tried before a test is said never to have passed."""

Mark = Literal["passed", "failed", "absent"]
"""A test is absent where it does not exist, cannot be loaded or is skipped."""


def next_to_try(marks: dict[int, Mark], length: int) -> int | None:
    """Choose a commit, by its distance from the newest. None means that the search is over."""
    failed = [place for place, mark in marks.items() if mark == "failed"]
    if passed := [place for place, mark in marks.items() if mark == "passed"]:
        good = min(passed)
        return _between(max(place for place in failed if place < good), good, marks)
    # What broke is usually recent, so look back in strides that double.
    strides = [min(2**power, length - 1) for power in range(length.bit_length() + 1)]
    if untried := [place for place in strides if place not in marks]:
        return untried[0]
    if length <= SHORT_HISTORY:
        return _between(0, length, marks)
    # The test may have passed for a short while after it was added.
    oldest = max(failed)
    return _between(oldest, min((place for place in marks if place > oldest), default=0), marks)


def _mark(trial: Trial, test: str) -> Mark:
    return "passed" if trial.passes(test) else "failed" if trial.failures(test) else "absent"


def _between(newer: int, older: int, marks: dict[int, Mark]) -> int | None:
    untried = [place for place in range(newer + 1, older) if place not in marks]
    return untried[len(untried) // 2] if untried else None


@dataclass(frozen=True)
class _Break:
    good: str
    bad: str
    skipped: tuple[str, ...]
    """The commits between the two, at which the test could not run."""


def bisect(lab: Lab, tests: list[str]) -> Experiment[Dossier]:
    search = _Search(lab, tests)
    base, head = lab.assignment.base, lab.assignment.head
    search.open = (yield from search.trial_at(base)).failing(tests)
    history = yield from ask(History, "list_commits", revision=head)
    line = list(dict.fromkeys([base, *history.commits]))
    breaks: dict[_Break, list[str]] = {}
    cleared = {}
    for test in list(search.open):
        if found := (yield from search.find(test, line)):
            breaks.setdefault(found, []).append(test)
        else:
            cleared[test] = search.account(test, history)
        search.open.remove(test)
    suspects = []
    for found, broken in breaks.items():
        suspects.append((yield from search.accuse(found, broken)))
    return Dossier(batch=lab.batch, suspects=tuple(suspects), cleared=cleared)


class _Search:
    """One run at a commit serves all the tests, so many failures cost little more than one."""

    def __init__(self, lab: Lab, tests: list[str]) -> None:
        self._lab = lab
        self.open = tests
        self._trials: dict[str, Trial] = {}
        self._commits: dict[str, Commit] = {}
        self._sides: dict[str, History] = {}

    def trial_at(self, commit: str) -> Experiment[Trial]:
        if commit not in self._trials:
            setup = Setup(revision=commit)
            self._trials[commit] = yield from self._lab.run(f"Try {commit[:8]}", self.open, setup)
        return self._trials[commit]

    def find(self, test: str, line: Sequence[str]) -> Experiment[_Break | None]:
        while (place := next_to_try(marks := self._marks(test, line), len(line))) is not None:
            if len(self._trials) >= MOST_RUNS:
                return None
            yield from self.trial_at(line[place])
        if "passed" not in marks.values():
            return None
        good = min(place for place, mark in marks.items() if mark == "passed")
        bad = max(place for place, mark in marks.items() if mark == "failed" and place < good)
        inner = yield from self._within_merge(test, line[bad])
        return inner or _Break(line[good], line[bad], tuple(line[bad + 1 : good]))

    def _within_merge(self, test: str, commit: str) -> Experiment[_Break | None]:
        """Follow a branch that was already failing when it was merged."""
        for parent in (yield from self._describe(commit)).parents[1:]:
            if (yield from self.trial_at(parent)).failures(test):
                if parent not in self._sides:
                    self._sides[parent] = yield from ask(History, "list_commits", revision=parent)
                return (yield from self.find(test, self._sides[parent].commits))
        return None

    def _marks(self, test: str, line: Sequence[str]) -> dict[int, Mark]:
        return {
            place: _mark(trial, test)
            for place, commit in enumerate(line)
            if (trial := self._trials.get(commit))
        }

    def _describe(self, commit: str) -> Experiment[Commit]:
        if commit not in self._commits:
            paths = self._lab.batch.site.left_behind
            self._commits[commit] = yield from ask(
                Commit, "describe_commit", revision=commit, paths=list(paths)
            )
        return self._commits[commit]

    def accuse(self, found: _Break, tests: list[str]) -> Experiment[Suspect]:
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
            good=Setup(revision=found.good, words=good),
            bad=Setup(revision=found.bad, words=bad),
            needs=commit.mentions,
            quotes=tuple(self._trials[each].quote(tests[0]) for each in (found.good, found.bad)),
        )

    def account(self, test: str, history: History) -> str:
        if len(self._trials) >= MOST_RUNS:
            return f"The bisection was given up after {MOST_RUNS} commits."
        tried = counted(len(self._trials), "revision")
        if history.whole:
            return f"Never passed in the history ({tried} tried)."
        return (
            f"Never passed in the history at hand ({tried} tried), which is shallow or cut short."
        )

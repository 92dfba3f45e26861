"""Halves a history, to find the commits at which a test's outcome changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice

from pydantic import JsonValue

from agents.core.brains.probe import Experiment, ProbeCall
from agents.features.triage.lab import Lab, call_for
from agents.features.triage.records.facts import Commit, History
from agents.features.triage.records.runs import Conditions
from agents.testing.errors import Failure
from agents.testing.runners.opaque import name_in_source
from store.events.patch import WHOLE_COMMAND

MAX_RUNS = 60
MAX_RUNS_WITHOUT_A_PASS = 20
"""After this many, no further stretch of history is begun unless the test has passed somewhere."""
SHORT_HISTORY = 12
"""In a history up to this long, every commit is tried before saying that a test never passed."""
USUAL_WEIGHT = 10
MAX_AHEAD = 14
"""The commits of the next three steps, which idle machines may try in advance."""

PASSED, ABSENT, SAME = "passed", "absent", "same"
"""A test's state at a commit is one of these, or else it names another error."""
CANNOT_LOAD = "cannot load: "
"""Starts the state of a test whose file or suite did not load."""


def next_to_try(
    weights: Sequence[int], start: int, newer: int, older: int, *, is_open: bool
) -> int:
    """Return the commit between `newer` and `older` that best halves the chances.

    Commits count from the newest. The one sought is likelier the nearer it is to `start`, and the
    more it weighs. With `is_open`, `older` is past the end of the history.
    """
    chances = [
        (weights[index] if index < len(weights) else USUAL_WEIGHT) / (index - start + 4)
        for index in range(newer, older)
    ]
    if is_open:
        chances[-1] += sum(chances) / 4  # The test may do the same right back to the start.
    sums = list(accumulate(chances))
    return newer + 1 + min(range(len(sums) - 1), key=lambda at: abs(2 * sums[at] - sums[-1]))


@dataclass(frozen=True)
class Place:
    """A commit in a line of first parents, and how the tests are brought to it."""

    line: History
    index: int
    tests: Conditions

    @property
    def commit(self) -> str:
        return self.line.commits[self.index]

    @property
    def parent(self) -> "Place | None":
        return self.at(self.index + 1) if self.index + 1 < len(self.line.commits) else None

    @property
    def conditions(self) -> Conditions:
        return self.tests.model_copy(update={"revision": self.commit})

    def at(self, index: int) -> "Place":
        return replace(self, index=index)


class Bisection:
    """Runs one test at commits, and remembers its state at each."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._states: dict[tuple[str | None, str | None], dict[str, str]] = {}
        """By the way in which tests are carried, the state at each commit that has been tried."""
        self._commits: dict[tuple[str, bool], Commit] = {}
        self.runs = 0
        clues = lab.case.clues
        word = "" if lab.test == WHOLE_COMMAND else name_in_source(lab.test)
        self._about = {"test": word, "test_file": clues.test_file, "files": clues.files}

    def line(self, revision: str, good: str | None, **about: object) -> Experiment[History]:
        arguments = {"revision": revision, "good": good, **self._about, **about}
        return (yield from call_for(History, "list_commits", **arguments))

    def describe(self, place: Place, *, for_tests: bool = False) -> Experiment[Commit]:
        """Return a commit, with an excerpt of its change to the code, or else to the test."""
        case, key = self._lab.case, (place.commit, for_tests)
        if key not in self._commits:
            words = "" if for_tests else f"{case.failure.error}\n{case.clues.source}"
            self._commits[key] = yield from call_for(
                Commit, "describe_commit", revision=place.commit, words=words, **self._about
            )
        return self._commits[key]

    def state(self, place: Place) -> Experiment[str]:
        known = self._known(place)
        if place.commit not in known:
            self.runs += 1
            remark = f"Try {place.commit[:8]}" + " with today's tests" * bool(place.tests.carry)
            outcome = yield from self._lab.outcome(remark, place.conditions)
            if isinstance(outcome, Failure) and not self._lab.is_same(outcome):
                state = CANNOT_LOAD * outcome.is_loading + f"error: {outcome.likeness}"
            else:
                state = SAME if isinstance(outcome, Failure) else outcome
            known[place.commit] = state
            self._note_progress(place)
        return known[place.commit]

    def _note_progress(self, place: Place) -> None:
        newer, older = _bounds(self._known(place), place.line.commits, 0, SAME)
        if newer:
            since = f"The commits after {place.line.commits[newer][:8]} are ruled out"
            is_bounded = older < len(place.line.commits)
            until = (
                f", and it does otherwise at {place.line.commits[older][:8]}" if is_bounded else ""
            )
            self._lab.update(progress=f"{since}{until}.")

    def first_with_same_error(self, start: Place) -> Experiment[Place]:
        """Return the commit since which the test has failed as it does today, and at `start`."""
        self._known(start)[start.commit] = SAME
        if start.line.good is not None and start.line.good > start.index:
            yield from self.state(start.at(start.line.good))
        return (yield from self._oldest_alike(start))

    def first_after_a_pass(self, oldest: Place) -> Experiment[Place | None]:
        """Go on from `oldest`, across stretches of other errors, to a commit after a pass."""
        first_same = oldest
        while (parent := oldest.parent) and (yield from self._may_hide_a_pass(parent)):
            if (state := (yield from self.state(parent))) == PASSED:
                return oldest
            oldest = yield from self._oldest_alike(parent)
            first_same = oldest if state == SAME else first_same
        if start := (yield from self._start_if_a_pass_was_missed(first_same)):
            return (yield from self.first_after_a_pass((yield from self._oldest_alike(start))))
        return None

    def has_skipped(self, start: Place, end: Place) -> bool:
        """Whether there is a commit between two places at which the test has not been run."""
        between = start.line.commits[start.index : end.index]
        return end.line != start.line or any(each not in self._known(end) for each in between)

    def finds_a_later_pass(
        self, start: Place, end: Place, files: Sequence[str]
    ) -> Experiment[bool]:
        """Try the commits after `end` that may have mended the test for a while.

        Those are the ones that change the same `files`, and the latest.
        """
        commits = start.line.commits
        stop = end.index if end.line == start.line else min(len(commits), 2 * SHORT_HISTORY)
        between = range(start.index + 1, stop)
        weights = (yield from self.line(commits[0], None, files=files, test_file="")).weights
        touching = [i for i in between if i < len(weights) and weights[i] > USUAL_WEIGHT]
        spread = [*between[:1], *between[len(between) // 2 :][:1]]
        indexes = list(dict.fromkeys([*touching[-2:], *touching[:2], *spread]))
        for number, index in enumerate(indexes):
            trying, rest = self.state(start.at(index)), partial(iter, indexes[number:])
            if (yield from _with_next_commits(trying, start.line, rest)) == PASSED:
                return True
        return False

    def _may_hide_a_pass(self, place: Place) -> Experiment[bool]:
        """Whether the test may have passed at a commit or before it."""
        state, known = (yield from self.state(place)), self._known(place)
        if any(known.get(commit) == PASSED for commit in place.line.commits[place.index :]):
            return state == PASSED or self.runs < MAX_RUNS
        if self.runs >= MAX_RUNS_WITHOUT_A_PASS or state == ABSENT:
            return False
        if not state.startswith(CANNOT_LOAD):
            return True
        # It may be only a commit or two that cannot load it.
        for index in (place.index + 1, place.index + 3):
            if index < len(place.line.commits):
                other = yield from self.state(place.at(index))
                if other != ABSENT and not other.startswith(CANNOT_LOAD):
                    return True
        return False

    def _start_if_a_pass_was_missed(self, oldest: Place) -> Experiment[Place | None]:
        """Try commits that the halving stepped over, as a test can fail alike before and after."""
        known, commits = self._known(oldest), oldest.line.commits
        start = next(index for index, commit in enumerate(commits) if commit in known)
        length = oldest.index - start
        for step in range(length) if length <= SHORT_HISTORY else (2, 8, 32, 128):
            is_new = step < length and commits[start + step] not in known
            if is_new and (yield from self.state(oldest.at(start + step))) == PASSED:
                return oldest.at(start)
        return None

    def _oldest_alike(self, start: Place) -> Experiment[Place]:
        """Return the oldest commit of the stretch in which the test does as it does at `start`."""
        wanted, commits = (yield from self.state(start)), start.line.commits
        while True:
            newer, older = _bounds(self._known(start), commits, start.index, wanted)
            if older - newer == 1 or self.runs >= MAX_RUNS:
                return (yield from self._within_merge(start.at(newer), wanted))
            # Given a good commit, a later one is hardly likelier for being recent.
            nearest = start.index - (start.line.good or 0)
            steps = partial(_steps, start.line, nearest, newer, older)
            yield from _with_next_commits(self.state(start.at(next(steps()))), start.line, steps)

    def _within_merge(self, place: Place, wanted: str) -> Experiment[Place]:
        """If a commit merges a branch on which the test already did the same, search that."""
        parents = (yield from self.describe(place)).parents if wanted == SAME else ()
        for other in parents[1:]:
            branch = Place((yield from self.line(other, parents[0])), 0, place.tests)
            if (yield from self.state(branch)) == SAME:
                return (yield from self.first_with_same_error(branch))
        return place

    def _known(self, place: Place) -> dict[str, str]:
        return self._states.setdefault((place.tests.carry, place.tests.graft_since), {})


def _steps(line: History, start: int, newer: int, older: int) -> Iterator[int]:
    """Yield the commit to try, then the two that may follow it, then the four after those."""
    stretches = [(newer, older)]
    for first, end in stretches:
        if end - first > 1:
            index = next_to_try(line.weights, start, first, end, is_open=end == len(line.commits))
            stretches += [(first, index), (index, end)]
            yield index


def _with_next_commits(
    experiment: Experiment[str], line: History, steps: Callable[[], Iterator[int]]
) -> Experiment[str]:
    """Make an experiment's calls, and say with each at which commits it may be made next."""

    def ahead(call: ProbeCall) -> Iterator[dict[str, JsonValue]]:
        if isinstance(conditions := call.arguments.get("conditions"), dict):
            for index in islice(steps(), 1, 1 + MAX_AHEAD):
                revision: dict[str, JsonValue] = {"revision": line.commits[index]}
                yield call.arguments | {"conditions": conditions | revision}

    try:
        call = next(experiment)
        while True:
            call = experiment.send((yield replace(call, ahead=partial(ahead, call))))
    except StopIteration as end:
        return str(end.value)


def _bounds(
    known: Mapping[str, str], commits: Sequence[str], start: int, wanted: str
) -> tuple[int, int]:
    """Return the oldest commit that is known to be in a stretch, and the first known not to be."""
    newer = start
    for index in range(start + 1, len(commits)):
        if (state := known.get(commits[index])) == wanted:
            newer = index
        elif state:
            return newer, index
    return newer, len(commits)

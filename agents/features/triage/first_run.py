"""Runs a suite for the first time, and sees to it that hive's own set-up causes no failure."""

import re
from typing import Any

from agents.core.brains.probe import Experiment
from agents.features.triage.cases import cases_of
from agents.features.triage.lab import is_permitted, may_have, run_tests
from agents.features.triage.project.needs import READ_ONLY
from agents.features.triage.records.cases import Case, Suite
from agents.features.triage.records.facts import CandidateCommand, Site
from agents.features.triage.records.runs import Run, Trial
from agents.features.triage.wording import listed
from agents.testing.runners.opaque import Opaque, name_in_source
from agents.workspace.variables import is_provider_key
from store.events.patch import WHOLE_COMMAND

_MAX_SELECTED = 250
_MAX_QUESTIONS = 3
_WRONG_COMMAND = re.compile(
    "unrecognized arguments|: not found|No module named '?pytest|No tests? "
)


class FirstRun:
    """Finds the way to run a suite. With `may_wait`, it can stop the session to ask for a yes."""

    def __init__(self, site: Site, candidate: CandidateCommand, *, may_wait: bool) -> None:
        self._site = site
        self._candidate = candidate
        self._may_wait = may_wait
        self._asked_for: set[str] = set()
        self.units = candidate.units
        is_free = site.variables.get("PYTHONHASHSEED", "random") == "random"
        self.suite = Suite(
            runner=Opaque.name,
            command=candidate.command,
            steady=candidate.command,
            # The seed is fixed, so that a test that depends on it does not look flaky.
            seed=1 if is_free else None,
            is_partial=candidate.is_partial or bool(candidate.units),
        )
        self.trial: Trial
        self.cases: list[Case] = []
        self.remarks: list[str] = []

    @property
    def run(self) -> Run:
        return self.trial.runs[0]

    @property
    def has_nothing_to_try(self) -> bool:
        """Whether it ran no test, for a reason that no experiment could add to."""
        is_opaque = self.suite.runner == Opaque.name
        if not (startup := self.run.startup):
            return not (self.run.order or is_opaque)
        is_wrong = self.run.exit_code in (5, 126, 127) or _WRONG_COMMAND.search(startup.error)
        return is_opaque or bool(is_wrong)

    def make(self) -> Experiment[None]:
        remark = "Run the named tests' files" if self.units else "Run the suite"
        self.suite, self.trial = yield from self._try(remark)
        yield from self._give_it_a_home()
        yield from self._do_without_reporters()
        yield from self._prefer_a_known_runner()
        yield from self._add_ignored_files()
        self.cases = yield from cases_of(self._site, self.suite, self.run.errors)
        yield from self._add_what_is_withheld()
        if (yield from self._may_have_network()):
            self.suite, self.trial = yield from self._try("Run it with the network", network=True)
            self.cases = yield from cases_of(self._site, self.suite, self.run.errors)
            yield from self._add_what_is_withheld()

    def _try(
        self, remark: str, only: list[str] | None = None, **changes: Any
    ) -> Experiment[tuple[Suite, Trial]]:
        suite = self.suite.model_copy(update=changes)
        selection = {"tests": only, "watch": only} if only else {"tests": self.units}
        trial = yield from run_tests(self._site, suite, remark, command=suite.command, **selection)
        return as_run(suite, trial), trial

    def _give_it_a_home(self) -> Experiment[None]:
        """Use an empty home folder, if that ends errors about the sandbox's read-only files."""
        if before := _read_only_errors(self.run):
            suite, trial = yield from self._try("Give it a home folder", own_home=True)
            if _read_only_errors(trial.runs[0]) < before:
                self.suite, self.trial = suite, trial

    def _do_without_reporters(self) -> Experiment[None]:
        """Read the console instead, if the report does not say why the command fails."""
        if self.run.order and self.run.exit_code and not (self.run.errors or self.units):
            self.suite, self.trial = yield from self._try("Run it as a whole", is_bare=True)
        elif self.run.startup and not self.has_nothing_to_try:
            suite, bare = yield from self._try("Run it without hive's reporter", is_bare=True)
            if bare.runs[0].errors.keys() != {WHOLE_COMMAND}:
                self.suite, self.trial, self.units = suite, bare, ()

    def _prefer_a_known_runner(self) -> Experiment[None]:
        """Change to a runner that can select tests, if the same ones pass and fail under it."""
        inner, whole = self._candidate.inner, self.run.errors.get(WHOLE_COMMAND)
        # A command that ran a test runner has named tests, or has printed more than a line or two.
        may_hold_one = whole.detail.strip().count("\n") > 1 if whole else bool(self.run.order)
        for command in filter(None, (inner, *self._candidate.guesses)) if may_hold_one else ():
            suite, direct = yield from self._try("Run its test runner directly", command=command)
            if _do_alike(self.run, direct.runs[0], is_inner=command == inner):
                self.suite, self.trial = suite, direct
                return

    def _add_ignored_files(self) -> Experiment[None]:
        """Copy in the untracked files that the workspace lacks, if they change an outcome."""
        errors, ignored = self.run.errors, self._site.left_behind
        text = "\n".join(each.error + each.detail for each in errors.values())
        named = tuple(path for path in ignored if path.rstrip("/").rpartition("/")[2] in text)
        tests = [] if WHOLE_COMMAND in errors else list(errors)[:_MAX_SELECTED]
        for provided in dict.fromkeys(filter(None, (named, ignored)) if errors else ()):
            _, given = yield from self._try("Add untracked files", tests, provided=provided)
            if _likenesses(given.runs[0]).items() >= _likenesses(self.run, tests).items():
                continue
            # The tests may have changed only for running without the rest.
            _, plain = yield from self._try("Leave them out", tests)
            if _likenesses(given.runs[0]) != _likenesses(plain.runs[0]):
                self.suite, self.trial = yield from self._try("Run it all", provided=provided)
                self.remarks.append(
                    f"The tests need {listed(provided, 6)}, which git does not track, so triage "
                    "copied that from your checkout. For bees, name it in `workspace.copy`."
                )
                return

    def _add_what_is_withheld(self) -> Experiment[None]:
        """Ask for the user's variables and files that failing tests may use, and run with them."""
        for _ in range(_MAX_QUESTIONS):
            withheld = dict.fromkeys(each for case in self.cases for each in case.clues.withheld)
            new = [n for n in withheld if not (n in self._asked_for or is_provider_key(n))]
            self._asked_for.update(new)
            if not (new and (yield from may_have(new, self.suite.command, wait=self._may_wait))):
                return
            changes = {"needs": (*self.suite.needs, *new), "own_home": False}
            self.suite, self.trial = yield from self._try(
                "Run it with what it lacked", None, **changes
            )
            yield from self._give_it_a_home()
            self.cases = yield from cases_of(self._site, self.suite, self.run.errors)

    def _may_have_network(self) -> Experiment[bool]:
        """Ask for the network, if the sandbox has kept the tests from a server."""
        addresses = (case.clues.address for case in self.cases)
        cut_off = [each for each in addresses if each and each.is_listening]
        if not cut_off:
            return False
        server = next((each for each in cut_off if each.is_local), cut_off[0])
        reason = f"The sandbox keeps the tests from {server.name or 'the network'}."
        action = f"Run with the network, and so with this machine's servers: {self.suite.command}"
        wait = server.is_local and self._may_wait
        return (yield from is_permitted("connect", action, reason, wait=wait))


def as_run(suite: Suite, trial: Trial) -> Suite:
    """Return the suite with what one run of it has shown."""
    run = trial.runs[0]
    return suite.model_copy(
        update={
            "runner": trial.runner,
            "steady": trial.steady,
            "order": run.order,
            "seconds": run.seconds,
            "python": trial.python,
            "variables": trial.variables,
        }
    )


def _read_only_errors(run: Run) -> int:
    return sum(bool(READ_ONLY.search(each.error)) for each in run.errors.values())


def _likenesses(run: Run, only: list[str] | None = None) -> dict[str, str]:
    return {test: each.likeness for test, each in run.errors.items() if not only or test in only}


def _do_alike(wrapper: Run, direct: Run, *, is_inner: bool) -> bool:
    """Whether a known runner has the same failures as a command that may start it.

    If the command does start it, the runner may have more, as it goes on after the first.
    """
    theirs, own = wrapper.errors, direct.errors
    if not (theirs and own):
        return not (theirs or own) and len(direct.order) == len(wrapper.order)
    if WHOLE_COMMAND in own:
        return _likenesses(wrapper) == _likenesses(direct)
    said = "\n".join([*theirs, *(each.detail for each in theirs.values())])
    names = [name_in_source(test) for test in own]
    if WHOLE_COMMAND in theirs:
        return any(name and name in said for name in names)
    is_covered = all(name_in_source(test) in "\n".join(own) for test in theirs)
    return is_covered and (is_inner or len(theirs) == len(own))

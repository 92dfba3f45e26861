"""`Runner`, the base class for a test runner's adapter, which builds commands and reads reports."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal

from agents.testing.errors import Failure, error_in
from agents.testing.runners.command import RunnerCommand, unquote

# Programs that run the rest of their words on this machine, in this folder.
_LAUNCHER = re.compile(
    r"(python|pypy)[\d.]*|uvx?|poetry|pipenv|pdm|hatch|coverage|env|cross-env|timeout|nice|exec"
    r"|xvfb-run|node|npx|bunx|pnpm|yarn|npm|nyc|c8|conda|(micro)?mamba"
)
_ALIASES = {"py.test": "pytest", "_mocha": "mocha"}


def unit_of(test: str) -> str:
    """Return a test's unit: its file or package. A unit that cannot load fails under this name."""
    return test.partition("::")[0]


def is_part_of(test: str, unit: str) -> bool:
    """Whether a test belongs to a file, package or class, which fails whole if it cannot load."""
    # A Go package, whose name starts with a dot, does not hold the packages below it.
    separators = ("::",) if unit.startswith(".") else ("::", ".", "/")
    return test.startswith(unit) and test[len(unit) :].startswith(separators)


@dataclass
class Results:
    """The outcomes of tests in one run, as its report gives them."""

    ran: dict[str, Failure | None] = field(default_factory=dict)
    """Each test in the order of the run, with None if it passed."""
    loaded: set[str] = field(default_factory=set)
    """The units that could be loaded. The empty name means that the runner itself started."""
    unfinished: str | None = None
    """The test during which the run ended, so that later ones never started."""
    passes: dict[str, int] = field(default_factory=dict)
    """How often each test passed before it first failed."""
    subtests: dict[str, list[str]] = field(default_factory=dict)
    """For each failure of a test, the subtest that failed, or an empty string."""
    has_stopped: bool = False
    """The runner chose to stop at a failure."""
    options: list[str] = field(default_factory=list)
    """The options that would repeat this run's order, one test at a time."""

    def passed(self, test: str) -> None:
        if self.ran.setdefault(test, None) is None:
            self.passes[test] = self.passes.get(test, 0) + 1

    def failed(
        self,
        test: str,
        error: str = "",
        detail: str = "",
        file: str = "",
        seconds: float | None = None,
        subtests: Sequence[str] = ("",),
    ) -> None:
        self.subtests.setdefault(test, []).extend(subtests)
        if not self.ran.get(test):
            said = error or error_in(detail)
            self.ran[test] = Failure(error=said, detail=detail, file=file, seconds=seconds)


class Runner(ABC):
    """A test command, with the knowledge of how to control its runner and read its report."""

    name: ClassVar[str]
    program: ClassVar[tuple[str, ...]]
    """The words that start the runner."""
    language: ClassVar[Literal["Python", "Node"] | None] = None
    value_options: ClassVar[frozenset[str]] = frozenset()
    """The options whose value is the next word."""
    filter_options: ClassVar[frozenset[str]] = frozenset()
    """The options that filter tests, which are dropped when triage selects tests itself."""
    can_skip: ClassVar[bool] = False
    """Whether it has a `skip_command`."""
    keeps_order: ClassVar[bool] = False
    """Whether it runs selected tests in the order given."""
    repeats_tests: ClassVar[bool] = False
    """Whether it runs a test as often as it is selected."""
    shares_process: ClassVar[bool] = True
    """Whether the tests of different units run in one process, and so can affect each other."""

    def __init__(self, command: RunnerCommand, folder: Path) -> None:
        self.command = command
        self.folder = folder
        """The folder in which the runner starts. Test names are relative to it."""

    @classmethod
    def first_argument_index(cls, command: RunnerCommand) -> int | None:
        """Return the index of the runner's first argument, if the command starts this runner."""
        names = [re.sub(r"\.[cm]?js$", "", _ALIASES.get(name, name)) for name in command.names]
        first = next((name for name in names if name), "")
        if first != cls.program[0] and not _LAUNCHER.fullmatch(first):
            return None
        if first in ("npm", "pnpm", "yarn") and "run" in names[:2]:
            return None
        for start in range(len(names)):
            end = start + len(cls.program)
            if tuple(names[start:end]) == cls.program and names[start - 1 : start] != ["--with"]:
                return end
        return None

    @abstractmethod
    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        """Return the command that runs only these tests or units."""

    def whole_command(self) -> RunnerCommand:
        """Return the command that runs every test, whichever this one picks out."""
        return self.without_selection() if self.is_partial else self.command

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand | None:
        """Return the command that runs the suite without these tests, if there is one."""
        return None

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        """Return the command that runs `tests`, or else all, and goes on after a failure.

        It writes its results to the file `report`. `reporters` is the folder of hive's reporters.
        """
        return self.select_command(tests) if tests else self.command

    @abstractmethod
    def read(self, output: str, report: str) -> Results:
        """Read the report and the output of a run, which may not have finished."""

    def console(self, output: str, results: Results) -> str:
        """Return what a person would have seen of a run, had it not written a report."""
        return output

    def steady_command(self, results: Results) -> RunnerCommand:
        """Return the command that runs the suite one test at a time, in the order just seen."""
        new = [each for each in results.options if each not in self.command.words]
        return self.command.with_arguments(new)

    def shuffled_command(self, seed: int) -> RunnerCommand | None:
        """Return the command that runs the suite in a random order, if there is one."""
        return None

    def unit_for(self, path: str) -> str | None:
        """Return the name that selects the tests in a file, given from the runner's folder."""
        return path

    def file_of(self, test: str) -> str:
        """Return a test's file from the runner's folder, if its name tells."""
        return unit_of(test)

    def may_have(self, test: str) -> bool:
        """Return False if a test cannot exist in the files as they are."""
        return True

    def with_interpreter(self, python: str) -> RunnerCommand:
        """Return the command with this Python in place of whatever starts the runner's."""
        return self.command

    @property
    def is_partial(self) -> bool:
        """Whether the command picks out single files or tests, and not whole folders."""
        kept = self.without_selection().words
        dropped = [unquote(word) for word in self.command.words if word not in kept]
        return any(
            not ("*" in word or word.endswith("...") or (self.folder / word).is_dir())
            for word in dropped
        )

    def without_selection(self) -> RunnerCommand:
        """Return the command without the paths and filters that say which tests to run."""
        start = self.first_argument_index(self.command) or 0
        kept, words = list(self.command.words[:start]), list(self.command.words[start:])
        while words:
            word = words.pop(0)
            if not word.startswith("-"):
                kept += [word] * self._is_needed(word)
                continue
            option = [word, words.pop(0)] if words and self._takes_value(word, words[0]) else [word]
            if word.partition("=")[0] not in self.filter_options:
                kept += option
        return replace(self.command, words=tuple(kept))

    def _is_needed(self, argument: str) -> bool:
        """Whether an argument that is no option must stay, whichever tests are selected."""
        return False

    def _takes_value(self, option: str, following: str) -> bool:
        if option in self.value_options or option in self.filter_options:
            return True
        if "=" in option or not option.startswith("--") or following.startswith("-"):
            return False
        # An unknown option, probably a plug-in's. The next word is its value, unless it names
        # tests.
        return "*" not in following and not (self.folder / unit_of(unquote(following))).exists()


def options(text: str) -> frozenset[str]:
    """Return the set of the options in a whitespace-separated list."""
    return frozenset(text.split())


def any_of(names: Sequence[str]) -> str:
    """Return a regular expression for these literal names, valid in both Go and JavaScript."""
    return "(" + "|".join(re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", name) for name in names) + ")"

"""`Runner`, the base class for a test runner's adapter, which builds commands and parses output."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from agents.features.triage.runners.command import RunnerCommand, unquote

# Programs that run the rest of their words on this machine, in this folder.
_LAUNCHER = re.compile(
    r"(python|pypy)[\d.]*|uvx?|poetry|pipenv|pdm|hatch|coverage|env|cross-env|timeout|nice|exec"
    r"|xvfb-run|node|npx|bunx|pnpm|yarn|npm"
)


def unit_of(test: str) -> str:
    """Return a test's unit: its file or package. A unit that cannot load fails under this name."""
    return test.partition("::")[0]


@dataclass
class ParsedOutput:
    """The outcomes of tests, as parsed from the output of one run."""

    ran: dict[str, str | None] = field(default_factory=dict)
    """Each test in the order of the run, with None if it passed, or else its failure message."""
    loaded: set[str] = field(default_factory=set)
    """The units that could be loaded."""
    unfinished: str | None = None
    """The test during which the run ended, so that later ones never started."""

    def passed(self, test: str) -> None:
        self.ran.setdefault(test, None)

    def failed(self, test: str, message: str = "") -> None:
        self.ran[test] = self.ran.get(test) or message.strip()


class Runner(ABC):
    """A test command, with the knowledge of how to control its runner and parse the output."""

    name: ClassVar[str]
    program: ClassVar[tuple[str, ...]]
    """The words that start the runner."""
    value_options: ClassVar[frozenset[str]] = frozenset()
    """The options whose value is the next word."""
    filter_options: ClassVar[frozenset[str]] = frozenset()
    """The options that filter tests, which are dropped when triage selects tests itself."""

    def __init__(self, command: RunnerCommand, folder: Path) -> None:
        self.command = command
        self.folder = folder
        """The folder in which the runner starts. Test names are relative to it."""

    @classmethod
    def first_argument_index(cls, command: RunnerCommand) -> int | None:
        """Return the index of the runner's first argument, if the command starts this runner."""
        names = [re.sub(r"\.m?js$|^py\.(?=test)", _plain, name) for name in command.names]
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

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand | None:
        """Return the command that runs the suite without these tests, if there is one."""
        return None

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        """Add the options that continue after a failure, and give the output that `read` parses.

        A runner that reports to a file is told to write to `report`.
        """
        return command

    @abstractmethod
    def read(self, output: str, report: str) -> ParsedOutput:
        """Parse the output and the report file of a run, which may not have finished."""

    def serial_command(self, output: str) -> RunnerCommand:
        """Return the command that runs the suite one test at a time, in the order just seen."""
        return self.command

    def existing(self, tests: Sequence[str]) -> list[str]:
        """Return the tests without those whose file does not exist."""
        return list(tests)

    def list_command(self, tests: Sequence[str]) -> RunnerCommand | None:
        """Return a command that lists the existing tests in the files of `tests`.

        Only a runner that refuses a whole selection because of one unknown test needs this.
        """
        return None

    def without_selection(self) -> RunnerCommand:
        """Return the command without the paths and filters that say which tests to run."""
        start = self.first_argument_index(self.command) or 0
        kept, words = list(self.command.words[:start]), list(self.command.words[start:])
        while words:
            word = words.pop(0)
            if not word.startswith("-"):
                continue
            option = [word, words.pop(0)] if words and self._takes_value(word, words[0]) else [word]
            if word.partition("=")[0] not in self.filter_options:
                kept += option
        return replace(self.command, words=tuple(kept))

    def _takes_value(self, option: str, following: str) -> bool:
        if option in self.value_options or option in self.filter_options:
            return True
        if "=" in option or not option.startswith("--") or following.startswith("-"):
            return False
        # An unknown option, probably a plug-in's. The next word is its value, unless it names
        # tests.
        return "*" not in following and not (self.folder / unit_of(unquote(following))).exists()


def _plain(suffix: re.Match[str]) -> str:
    return "py" if suffix[0] == "py." else ""


def options(text: str) -> frozenset[str]:
    """Return the set of the options in a whitespace-separated list."""
    return frozenset(text.split())


def any_of(names: Sequence[str]) -> str:
    """Return a regular expression for these literal names, valid in both Go and JavaScript."""
    return "(" + "|".join(re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", name) for name in names) + ")"

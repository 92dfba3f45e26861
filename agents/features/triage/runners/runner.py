"""What triage needs from a test runner: to select tests, and to read what became of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from agents.features.triage.runners.command import Command, unquote

# Programs that run the rest of their words on this machine, in this folder.
_LAUNCHER = re.compile(
    r"(python|pypy)[\d.]*|uvx?|poetry|pipenv|pdm|hatch|coverage|env|cross-env|timeout|nice|exec"
    r"|xvfb-run|node|npx|bunx|pnpm|yarn|npm"
)


def unit_of(test: str) -> str:
    """Return the file or package of a test. A unit that cannot be loaded fails under this name."""
    return test.partition("::")[0]


@dataclass
class Reading:
    """What one run's output says."""

    ran: dict[str, str | None] = field(default_factory=dict)
    """Each test in the order of the run, with None if it passed and else its message."""
    loaded: set[str] = field(default_factory=set)
    """The units that could be loaded."""
    unfinished: str | None = None
    """The test during which the run ended, so that later ones never started."""

    def passed(self, test: str) -> None:
        self.ran.setdefault(test, None)

    def failed(self, test: str, message: str = "") -> None:
        self.ran[test] = self.ran.get(test) or message.strip()


class Runner(ABC):
    """A test command, understood."""

    name: ClassVar[str]
    program: ClassVar[tuple[str, ...]]
    """The words that start the runner."""
    valued: ClassVar[frozenset[str]] = frozenset()
    """The options whose value is the next word."""
    filters: ClassVar[frozenset[str]] = frozenset()
    """The options that choose tests, and so give way to a selection."""

    def __init__(self, command: Command, folder: Path) -> None:
        self.command = command
        self.folder = folder
        """Where the runner starts, and so what the names of tests are relative to."""

    @classmethod
    def arguments_at(cls, command: Command) -> int | None:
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
    def selecting(self, tests: Sequence[str]) -> Command:
        """Return the command that runs only these tests or units."""

    def skipping(self, tests: Sequence[str]) -> Command | None:
        """Return the command that runs the suite without these tests, if there is one."""
        return None

    def observing(self, command: Command, report: Path) -> Command:
        """Make the command go on after a failure, and report in the form that `read` knows."""
        return command

    @abstractmethod
    def read(self, output: str, report: str) -> Reading: ...

    def steadying(self, output: str) -> Command:
        """Return the command that runs the suite one test at a time, in the order just seen."""
        return self.command

    def existing(self, tests: Sequence[str]) -> list[str]:
        """Leave out the tests whose file is not there."""
        return list(tests)

    def listing(self, tests: Sequence[str]) -> Command | None:
        """For a runner that refuses a selection with one unknown test: list the known ones."""
        return None

    def unselected(self) -> Command:
        """Return the command without the paths and filters that say which tests to run."""
        start = self.arguments_at(self.command) or 0
        kept, words = list(self.command.words[:start]), list(self.command.words[start:])
        while words:
            word = words.pop(0)
            if not word.startswith("-"):
                continue
            option = [word, words.pop(0)] if words and self._takes(word, words[0]) else [word]
            if word.partition("=")[0] not in self.filters:
                kept += option
        return replace(self.command, words=tuple(kept))

    def _takes(self, option: str, following: str) -> bool:
        if option in self.valued or option in self.filters:
            return True
        if "=" in option or not option.startswith("--") or following.startswith("-"):
            return False
        # An option of some plug-in: what follows is its value, unless it names tests.
        return "*" not in following and not (self.folder / unit_of(unquote(following))).exists()


def _plain(suffix: re.Match[str]) -> str:
    return "py" if suffix[0] == "py." else ""


def options(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(names: Sequence[str]) -> str:
    """Return a pattern for exactly these names, which Go and JavaScript read alike."""
    return "(" + "|".join(re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", name) for name in names) + ")"

"""Runs of the tests: their conditions and their outcomes."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from agents.testing.errors import Failure
from agents.testing.runners.runner import is_part_of
from store.events.event import Value
from store.events.patch import WHOLE_COMMAND

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]


class Conditions(Value):
    """How a run differs from one on the user's files as they are."""

    revision: Hash | None = None
    carry: str | None = None
    """A test file to take from today's files to `revision`, with the tests' helpers and data."""
    graft_since: Hash | None = None
    """If set, only the lines that `carry` has gained since this commit are taken along."""
    revert: Hash | None = None
    """A commit whose changes to the code are taken back."""
    env: dict[VariableName, str] = {}
    reseed: bool = False
    """Whether the runner may choose a new random seed."""
    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")] | None = None
    """The date that the clock shows."""
    interpreter: str | None = None
    """The path of another Python or Node."""
    packages: tuple[str, ...] = ()
    """Releases to use in place of the installed ones, as `name==1.0`, or `name@1.0` for npm."""
    added: tuple[str, ...] = ()
    """Packages to install that are missing, with all that they need."""
    files: dict[str, str] = {}
    """Files to add, each with the tracked file to copy, if any. A folder ends in a slash."""
    program: str | None = None
    """The name of a program to put on the PATH, which does nothing."""
    port: int | None = None
    """A port on which a stand-in server listens."""
    before: tuple[str, ...] = ()
    """Other tests to run first. Those in `after` run last."""
    after: tuple[str, ...] = ()


Outcome = Failure | Literal["passed", "absent"]
"""A test is absent if it does not exist or is skipped."""


class Run(Value):
    """The outcome of running a test command once."""

    order: tuple[str, ...] = ()
    """The tests that passed or failed, in the order in which they ran."""
    failed: dict[str, Failure] = {}
    unfinished: str | None = None
    """The test that was running when the process hung or ended."""
    hung: bool = False
    exit_code: int | None = None
    startup: Failure | None = None
    """Set if the runner did not get as far as loading tests."""
    seconds: float = 0.0
    passes_before_failing: int = 0
    """How often the watched test passed first, if it was run several times in one process."""
    output: str = ""
    """What the command printed: much of it for a bare run, else its end if no test explains it."""

    @cached_property
    def passed(self) -> frozenset[str]:
        return frozenset(self.order) - self.failed.keys()

    @property
    def errors(self) -> dict[str, Failure]:
        """The failures, of which a suite that cannot start has one."""
        return {WHOLE_COMMAND: self.startup} if self.startup else self.failed

    def outcome(self, test: str) -> Outcome:
        if test in self.passed:
            return "passed"
        if failure := self.failed.get(test) or self.startup:
            return failure
        units = (each for unit, each in self.failed.items() if is_part_of(test, unit))
        return next((each.model_copy(update={"is_loading": True}) for each in units), "absent")


class Trial(Value):
    """The result of the `run_tests` tool: one or more runs under the same conditions."""

    runner: str
    command: str
    """The command with which the user can repeat the run."""
    steady: str
    """The suite's command, changed to run one test at a time in the order that was seen."""
    shuffled: str | None = None
    """The suite's command, changed to run in a new random order."""
    python: str | None = None
    """The interpreter that ran the tests, from the workspace's root."""
    variables: dict[str, str] = {}
    """The variables that the command sets itself."""
    runs: tuple[Run, ...] = ()
    summary: str
    """The line of the tool's text that a finding can quote."""

    def failures(self, test: str) -> list[Failure]:
        return [each for each in self._outcomes(test) if isinstance(each, Failure)]

    def passes(self, test: str) -> int:
        return sum(each == "passed" for each in self._outcomes(test))

    def passing(self, tests: Iterable[str]) -> list[str]:
        """Return the tests that passed in every run."""
        return [test for test in tests if self.passes(test) == len(self.runs)]

    def _outcomes(self, test: str) -> Iterator[Outcome]:
        return (run.outcome(test) for run in self.runs)

"""What the probes' tools return, and what one probe hands to the next."""

from collections.abc import Iterable
from typing import Literal

from store.events.event import Value


class Site(Value):
    """The surroundings in which the tests run."""

    variables: dict[str, str] = {}
    """The user's own values of the variables that triage varies."""
    locales: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()
    """Ignored files and folders that the checkout has and a workspace lacks."""


class Candidate(Value):
    command: str
    inner: str | None = None
    """The known runner that the command's Makefile or npm script starts."""
    guesses: tuple[str, ...] = ()
    """Known runners that a script may start."""


class Found(Value):
    candidates: tuple[Candidate, ...]
    site: Site


class Run(Value):
    passed: tuple[str, ...] = ()
    failed: dict[str, str] = {}
    """Each failed test's message."""
    order: tuple[str, ...] = ()
    """Every test in the order of the run, when no test was watched."""
    unfinished: str | None = None
    hung: bool = False
    exit_code: int | None = None
    started: bool = True
    seconds: float = 0.0
    tail: str = ""
    """The end of the output, when no failed test explains the exit status."""


class Trial(Value):
    """One or more runs under the same conditions."""

    runner: str
    command: str
    """The same run as the user would type it."""
    steady: str
    """The suite's command, made to run one test at a time in the order seen."""
    variables: dict[str, str] = {}
    """Those that the command sets itself."""
    runs: tuple[Run, ...]
    summary: str
    lines: dict[str, str] = {}
    """What the result's text says of each test."""

    def passes(self, test: str) -> int:
        return sum(test in run.passed for run in self.runs)

    def failures(self, test: str) -> int:
        return sum(test in run.failed for run in self.runs)

    def passing(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if self.passes(test) == len(self.runs)]

    def failing(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if self.failures(test) == len(self.runs)]

    def wavering(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if self.passes(test) and self.failures(test)]

    def quote(self, test: str) -> str:
        return self.lines.get(test, self.summary)


class History(Value):
    commits: tuple[str, ...]
    """First parents, newest first."""
    whole: bool
    """False when a shallow clone or the limit hides older commits."""


class Commit(Value):
    subject: str
    parents: tuple[str, ...]
    files: tuple[str, ...]
    mentions: tuple[str, ...] = ()
    """The paths asked about whose names the commit adds to the code."""


class Batch(Value):
    """Failures that were seen under the same conditions, and are experimented on together."""

    runner: str
    command: str
    first_command: str
    """What the tests failed under, before it was steadied."""
    seed: int | None
    failures: dict[str, str]
    tests: tuple[str, ...]
    without: tuple[str, ...] = ()
    """Other tests that would cut a run of the whole suite short."""
    hangs: bool = False
    seconds: float
    """How long the whole suite took."""
    nothing_ran: bool = False
    site: Site
    finding: str = ""
    remarks: tuple[str, ...] = ()
    """What the report must say besides the causes."""


class Setup(Value):
    """The conditions of a run. By default they are the user's, with no other tests."""

    revision: str | None = None
    env: dict[str, str] = {}
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    words: str = ""
    """The same in a finding's words."""


Kind = Literal["polluter", "flaky", "variable", "commit"]


class Suspect(Value):
    """A guess: the tests pass under `good` and fail under `bad`."""

    kind: Kind
    tests: tuple[str, ...]
    blame: str
    """Ends the sentence "The test fails ..."."""
    good: Setup = Setup()
    bad: Setup = Setup()
    needs: tuple[str, ...] = ()
    """Files left behind in the checkout that the suspected commit starts to use."""
    quotes: tuple[str, ...] = ()
    finding: str = ""


class Dossier(Value):
    """What one bee learned about a batch."""

    batch: Batch
    suspects: tuple[Suspect, ...] = ()
    cleared: dict[str, str] = {}
    """For a test with no suspect, a sentence on what was tried."""

"""The data that triage's tools return, and that one probe passes to the next.

It is stored in events, so field names must not change.
"""

from collections.abc import Iterable
from typing import Literal

from store.events.event import Value


class RunEnvironment(Value):
    """Facts about the user's machine and checkout that may affect the tests."""

    variables: dict[str, str] = {}
    """The user's own values of the variables that triage varies."""
    locales: tuple[str, ...] = ()
    """The installed locales that triage can try."""
    left_behind: tuple[str, ...] = ()
    """Ignored files and folders that the checkout has and a workspace lacks."""


class CandidateCommand(Value):
    """A command that may run the test suite."""

    command: str
    inner: str | None = None
    """The command of a known runner that this command's Makefile or npm script starts."""
    guesses: tuple[str, ...] = ()
    """Commands of known runners that may be equivalent, if it is unknown what this one starts."""


class DiscoveredTests(Value):
    """The result of the `find_tests` tool."""

    candidates: tuple[CandidateCommand, ...]
    site: RunEnvironment


class Run(Value):
    """The outcome of running a test command once."""

    passed: tuple[str, ...] = ()
    failed: dict[str, str] = {}
    """Each failed test's message."""
    order: tuple[str, ...] = ()
    """Every test in the order in which it ran. Empty if particular tests were asked for."""
    unfinished: str | None = None
    """The test that was running when the process hung or ended."""
    hung: bool = False
    exit_code: int | None = None
    started: bool = True
    """False if the runner did not get as far as running or loading tests."""
    seconds: float = 0.0
    tail: str = ""
    """The end of the output, when no failed test explains the exit status."""


class ProbeTrial(Value):
    """The result of the `run_tests` tool: one or more runs under the same conditions."""

    runner: str
    command: str
    """The command with which the user can repeat the run."""
    steady: str
    """The suite's command, changed to run one test at a time in the order that was seen."""
    variables: dict[str, str] = {}
    """The variables that the command sets itself."""
    runs: tuple[Run, ...]
    summary: str
    lines: dict[str, str] = {}
    """The line about each test in the tool's text, which findings quote as evidence."""

    def passes(self, test: str) -> int:
        return sum(test in run.passed for run in self.runs)

    def failures(self, test: str) -> int:
        return sum(test in run.failed for run in self.runs)

    def passing(self, tests: Iterable[str]) -> list[str]:
        """Return the tests that passed in every run."""
        return [test for test in tests if self.passes(test) == len(self.runs)]

    def failing(self, tests: Iterable[str]) -> list[str]:
        """Return the tests that failed in every run."""
        return [test for test in tests if self.failures(test) == len(self.runs)]

    def flaky(self, tests: Iterable[str]) -> list[str]:
        """Return the tests that both passed and failed."""
        return [test for test in tests if self.passes(test) and self.failures(test)]

    def quote(self, test: str) -> str:
        """Return the line of the tool's text to cite as evidence about a test."""
        return self.lines.get(test, self.summary)


class History(Value):
    """The result of the `list_commits` tool."""

    commits: tuple[str, ...]
    """First parents, newest first."""
    whole: bool
    """False when a shallow clone or the limit hides older commits."""


class Commit(Value):
    """The result of the `describe_commit` tool."""

    subject: str
    parents: tuple[str, ...]
    files: tuple[str, ...]
    mentions: tuple[str, ...] = ()
    """Those of the requested paths whose names appear in the lines that the commit adds."""


class Batch(Value):
    """Failures that were seen under the same conditions, and are experimented on together."""

    runner: str
    command: str
    """The suite's command for experiments, which runs the tests one at a time in a fixed order."""
    first_command: str
    """The command under which the tests first failed."""
    seed: int | None
    """The PYTHONHASHSEED under which they failed, if triage chose it."""
    failures: dict[str, str]
    """Each test's failure message."""
    tests: tuple[str, ...]
    without: tuple[str, ...] = ()
    """Other tests that hang or end the process, and so are left out of runs of the whole suite."""
    hangs: bool = False
    seconds: float
    """How long the whole suite took."""
    nothing_ran: bool = False
    """True if the runner could not load a single test."""
    site: RunEnvironment
    finding: str = ""
    """The id of the finding that reports these failures."""
    remarks: tuple[str, ...] = ()
    """What the report must say besides the causes."""


class RunConditions(Value):
    """The conditions of a run. By default: the user's files and variables, and no other tests."""

    revision: str | None = None
    env: dict[str, str] = {}
    before: tuple[str, ...] = ()
    """Other tests or files to run first. Those in `after` run last."""
    after: tuple[str, ...] = ()
    words: str = ""
    """The conditions as a finding describes them, such as "alone"."""


SuspectKind = Literal["polluter", "flaky", "variable", "commit"]
"""The kinds of cause, in the order in which their suspects are checked."""


class Suspect(Value):
    """A guess: the tests pass under `good` and fail under `bad`."""

    kind: SuspectKind
    tests: tuple[str, ...]
    blame: str
    """Completes the sentence "The test fails ..."."""
    good: RunConditions = RunConditions()
    bad: RunConditions = RunConditions()
    needs: tuple[str, ...] = ()
    """Ignored files, which workspaces lack, that the suspected commit starts to use."""
    quotes: tuple[str, ...] = ()
    finding: str = ""
    """The id of the finding that states this guess."""


class BatchReport(Value):
    """What one probe found out about a batch."""

    batch: Batch
    suspects: tuple[Suspect, ...] = ()
    cleared: dict[str, str] = {}
    """For a test with no suspect, a sentence on what was tried."""

"""The data that triage's tools take and return, and that one probe passes to the next."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from agents.testing.errors import Failure
from agents.testing.runners.runner import is_part_of
from store.events.event import Value
from store.events.finding import Cause, CauseKind, CheckRan
from store.events.patch import WHOLE_COMMAND

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]


class Site(Value):
    """Facts about the user's machine and checkout."""

    today: Hash
    """The commit that holds the files to explain."""
    now: str
    """The date, as in 2025-03-07."""
    is_dirty: bool = False
    """Whether `today` stands for uncommitted changes."""
    zone: str = ""
    """The machine's time zone, if it is UTC."""
    head_date: str
    """The date of the latest commit."""
    variables: dict[str, str] = {}
    """The user's own values of the variables that triage varies."""
    locales: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()
    """Untracked files and folders that the checkout has and a workspace lacks."""
    may_lend: bool = False
    """Whether tests may be tried with withheld variables, as no model wrote them or the command."""


class CandidateCommand(Value):
    """A command that may run the test suite."""

    command: str
    inner: str = ""
    """The command of a known runner that this one's Makefile starts."""
    guesses: tuple[str, ...] = ()
    """Commands of known runners that may do the same, and with which tests can be selected."""
    units: tuple[str, ...] = ()
    """The files or packages that may hold the tests that the user named."""
    is_partial: bool = False
    """Whether the command itself picks out some files or tests."""


class DiscoveredTests(Value):
    """The result of the `find_tests` tool."""

    candidates: tuple[CandidateCommand, ...]
    site: Site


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


class History(Value):
    """The result of the `list_commits` tool."""

    commits: tuple[str, ...]
    """First parents, newest first."""
    weights: tuple[int, ...]
    """For the newest commits, how likely each is to matter to the test. The usual weight is 10."""
    good: int | None = None
    """The index of the newest commit that is in the history of the good revision."""
    end: Literal["root", "shallow", "limit"] = "root"
    """Why there are no older ones."""


class Commit(Value):
    """The result of the `describe_commit` tool."""

    hash: str
    subject: str
    author: str
    date: str
    """When it was written."""
    landed: str
    """When it was committed."""
    parents: tuple[str, ...]
    files: tuple[str, ...]
    changes_tests: bool
    changes_code: bool
    """Whether it changes anything but tests and prose."""
    excerpt: str
    """The part of its diff that is closest to the failure."""


class Address(Value):
    """A server that a test could not reach."""

    name: str
    """As the error gives it, or empty."""
    port: int | None = None
    is_local: bool = True
    is_listening: bool = False
    """Whether it is there outside the sandbox."""


class MissingFile(Value):
    """A file or program that a test could not find."""

    path: str
    sample: str = ""
    """A tracked file that seems to be its template."""
    is_program: bool = False
    lacks_folder: bool = False
    was_moved: bool = False
    """The history has it, or today's files have one of nearly the same name."""


class Clues(Value):
    """The result of the `find_clues` tool: what a failure points to."""

    test_file: str = ""
    source: str = ""
    """The test's own lines, and those around each frame of the traceback."""
    files: tuple[str, ...] = ()
    """The project's files in the traceback."""
    variables: dict[str, tuple[str, ...]] = {}
    """Unset variables that the failing code may need, each with values to try."""
    missing: MissingFile | None = None
    address: Address | None = None
    withheld: tuple[str, ...] = ()
    """The user's variables and paths that the test may use, and that commands do not get."""
    blocked: str = ""
    """If hive itself keeps something from the test, a sentence on what, and how to allow it."""
    dates: tuple[str, ...] = ()
    """Other dates on which the test might pass."""
    points_to: tuple[str, ...] = ()
    """The experiments that the error calls for, by name."""


class VariablesTried(Value):
    """The result of the `try_variables` tool."""

    tests: tuple[str, ...] = ()
    """The tests that end otherwise with the withheld variables in `needed`."""
    needed: tuple[str, ...] = ()
    unclear: tuple[str, ...] = ()
    """The tests about which the runs say nothing."""
    cleared: tuple[str, ...] = ()
    """The variables that make no difference to the other tests."""


class Package(Value):
    """A dependency that may have a part in a failure."""

    name: str
    installed: str | None
    pinned: str | None = None
    pinned_in: str = ""
    declared: str = ""
    """The range that the project declares."""
    is_in_range: bool = True
    is_wanted: bool = True
    """Whether the project's files ask for it."""
    is_in_error: bool = False
    """The error names it, or was raised inside it."""

    @property
    def is_mismatched(self) -> bool:
        is_off = not self.is_in_range or self.pinned not in (None, self.installed)
        return self.is_wanted and is_off


class Runtime(Value):
    """The result of the `inspect_runtime` tool: the interpreter and packages of a suite."""

    language: Literal["Python", "Node"]
    version: str
    released: str
    """The date on which that series came out."""
    declared: tuple[str, ...] = ()
    """The series that the project says it supports or tests on."""
    is_too_old: bool = False
    """The project requires a later one."""
    others: dict[str, str] = {}
    """The paths of other installed series, those most worth trying first."""
    packages: tuple[Package, ...] = ()
    """The likeliest first."""
    frozen: tuple[str, ...] = ()
    """The installed releases, as `name==1.0`, with which to equip another Python."""


class Suite(Value):
    """A test command, and how it was run when some tests failed."""

    runner: str
    command: str
    steady: str
    """The command for experiments, which runs the tests one at a time in a fixed order."""
    seed: int | None = None
    """The PYTHONHASHSEED, if triage chose it."""
    order: tuple[str, ...] = ()
    """The tests in the order in which they ran. Empty if the whole suite has not been run."""
    passing_steady: str = ""
    passing_order: tuple[str, ...] = ()
    """The command and the order of an earlier run in which these tests passed, if there was one."""
    without: tuple[str, ...] = ()
    """The tests that hang or end the process, and so keep the rest from running."""
    seconds: float = 0.0
    is_partial: bool = False
    is_bare: bool = False
    """Whether to run it as it is and read its console, since hive's reporters do not work in it."""
    python: str | None = None
    variables: dict[str, str] = {}
    network: bool = False
    own_home: bool = False
    """Whether it needs an empty home folder, since it writes there and the sandbox forbids that."""
    provided: tuple[str, ...] = ()
    """Ignored files of the checkout that the tests need."""
    needs: tuple[str, ...] = ()
    """The user's variables and paths that the tests need, and have been allowed."""


class Suspect(Value):
    """A possible cause: the tests may pass under `good`, and fail under `bad`."""

    kind: CauseKind
    title: str
    """Names it. Suspects with the same title are one cause."""
    blame: str
    """Completes the sentence "The test fails ..."."""
    advice: str
    good: Conditions | None = None
    """None if nothing is known that makes the tests pass."""
    bad: Conditions = Conditions()
    good_words: str = ""
    bad_words: str = ""
    """The two conditions as a finding describes them, such as "alone"."""
    observed: str = ""
    """What is known apart from the control runs, in sentences."""
    commit: Commit | None = None
    earlier_passes: int = 0
    """How many of its good control runs its search has already made."""
    is_long_standing: bool = False
    """The project's own test would have failed for months, which its people would have noticed."""
    needs_suite: bool = False
    """The test fails only now and then, and only in the whole suite."""
    is_weak: bool = False
    """The error does not point to it."""
    is_final: bool = False
    """No other experiment is needed, even though it has no `good`."""
    controls: int = 3
    """How many runs it needs under each condition. With 0, its search has made them."""
    evidence: str = ""
    """A line of a tool's result that supports it."""


class Case(Value):
    """Tests that fail with alike errors. Experiments are on the last of them."""

    failures: dict[str, Failure]
    clues: Clues = Clues()
    passes_alone: bool | None = None
    """None until it has been run with no other test."""
    is_reported: bool = False
    """It failed in the user's JUnit report, but has not failed here."""
    is_exact: bool = True
    """Whether it gives the very same error each time."""
    dates: tuple[str, ...] = ()
    """Dates on which the test is thought to have passed."""
    progress: str = ""
    """The latest thing that an unfinished experiment has learnt."""
    untried: str = ""
    """A sentence on an experiment that was not allowed."""
    tried: tuple[str, ...] = ()
    """The experiments that have been made."""
    ruled_out: tuple[str, ...] = ()
    suspect: Suspect | None = None
    """The first one, which no control run has tested yet."""
    guess: str = ""
    """The id of the finding that states it."""

    @property
    def test(self) -> str:
        return next(reversed(self.failures))

    @property
    def failure(self) -> Failure:
        return self.failures[self.test]


class Proof(Value):
    """The command that reproduces a failure, and what shows that it does."""

    command: str = ""
    evidence: tuple[str, ...] = ()
    """Parts of `check`'s output, or else of an earlier tool result."""
    check: CheckRan | None = None


class Note(Value):
    """A finding about a cause, ready for the board."""

    text: str
    cause: Cause
    proof: Proof
    guess: bool = False


class Batch(Value):
    """Cases that were seen in one run of a suite."""

    site: Site
    suite: Suite
    cases: tuple[Case, ...]

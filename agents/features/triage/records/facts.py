"""What triage's tools find out about the project, its history and the machine."""

from typing import Literal

from agents.features.triage.records.runs import Hash
from store.events.event import Value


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
    unchanged: tuple[str, ...] = ()
    """If there are such tests, those among the rest that show no need of any variable."""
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

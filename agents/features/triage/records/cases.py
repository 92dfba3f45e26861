"""The failures under study and their suspected causes, which one probe passes to the next."""

from agents.features.triage.records.facts import Clues, Commit, Site
from agents.features.triage.records.runs import Conditions
from agents.testing.errors import Failure
from store.events.event import Value
from store.events.finding import Cause, CauseKind, CheckRan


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

"""What triage's experiments are built from: tool calls, and test runs for one case.

An experiment is a generator that yields tool calls, so use these helpers with `yield from`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

from pydantic_core import to_jsonable_python

from agents.core.brains.probe import Experiment, ProbeCall
from agents.features.triage.records.cases import Case, Suite
from agents.features.triage.records.facts import Runtime, Site
from agents.features.triage.records.runs import Conditions, Outcome, Trial
from agents.features.triage.wording import base_name
from agents.testing.errors import Failure, signature
from agents.testing.runners import BY_NAME
from agents.testing.runners.runner import unit_of
from agents.workspace.git.fetching import NOT_FETCHED
from store.events.bee import ToolReturned
from store.events.event import Value
from store.events.patch import WHOLE_COMMAND

V = TypeVar("V", bound=Value)

AS_IT_IS = Conditions()
HANGING_TEST_TIMEOUT = 4.0
"""The seconds for a test that is known to hang, which would otherwise cost minutes in each run."""
HANGS = "did not finish"


MAX_COMPANY = 20

Memory = dict[tuple[str, str, str], Outcome]
"""Outcomes by the suite's command, the conditions as JSON, and the test."""


class ToolFailedError(Exception):
    """A tool could not do what the probe asked."""


def call(tool: str, remark: str = "", /, **arguments: Any) -> Experiment[ToolReturned]:
    """Call a tool, leaving out empty arguments. Raise `ToolFailedError` if it fails.

    `remark` tells a person who watches the run what the call is for.
    """
    plain = to_jsonable_python({name: _plain(value) for name, value in arguments.items()})
    given = {name: value for name, value in plain.items() if value}
    result = yield ProbeCall(tool, given, remark)
    if result.outcome == "error" or result.data is None:
        raise ToolFailedError(result.text)
    return result


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return value.model_dump(exclude_defaults=True) if isinstance(value, Value) else value


def call_for(answer: type[V], tool: str, remark: str = "", /, **arguments: Any) -> Experiment[V]:
    """Call a tool, and return its data as an instance of `answer`."""
    return answer.model_validate((yield from call(tool, remark, **arguments)).data)


def run_tests(site: Site, suite: Suite, remark: str, /, **arguments: Any) -> Experiment[Trial]:
    """Call `run_tests` with all that a suite needs. `arguments` add to that, or override it."""
    usual = suite_arguments(site, suite)
    return (yield from call_for(Trial, "run_tests", remark, **usual | arguments))


def suite_arguments(site: Site, suite: Suite) -> dict[str, Any]:
    return {
        "command": suite.steady,
        "today": site.today,
        "seed": suite.seed,
        "python": suite.python,
        "provided": suite.provided,
        "needs": suite.needs,
        "network": suite.network,
        "own_home": suite.own_home,
        "bare": suite.is_bare,
    }


def is_permitted(
    to: Literal["connect", "install"], action: str, reason: str, *, wait: bool = False
) -> Experiment[bool]:
    asked = yield from call("ask_permission", to=to, action=action, reason=reason, wait=wait)
    return asked.data is True


def may_have(needs: Sequence[str], command: str, *, wait: bool) -> Experiment[bool]:
    """Ask whether commands may have variables or paths of the user's."""
    asked = yield from call("ask_for_needs", needs=needs, command=command, wait=wait)
    return asked.data is True


class Lab:
    """Experiments on one case, and keeps what has been learnt about it."""

    def __init__(self, site: Site, suite: Suite, case: Case, good: str | None = None) -> None:
        self.site = site
        self.suite = suite
        self.case = case
        self.good = good
        """The commit at which the user says that the tests passed."""
        self.runner = BY_NAME[suite.runner]
        self.test = case.test
        self.seconds = suite.seconds
        """How long the latest run of the test took."""
        self.last_summary = ""
        self.lacks_commits = False
        """Whether a commit could not be tried, because the clone does not have its files."""
        self._runtime: Runtime | None = None
        self._company: dict[str, Failure] = {}
        self._memory: Memory = {}

    def share(self, others: Mapping[str, Failure], memory: Memory) -> None:
        """Take other failing tests along in experiments, so that their own searches are shorter."""
        apart = (self.test, WHOLE_COMMAND, *self.suite.without)
        firsts = {base_name(test): test for test in others if test not in apart}
        self._company = {test: others[test] for test in firsts.values()}
        self._memory = memory

    def update(self, **changes: object) -> None:
        self.case = self.case.model_copy(update=changes)

    def rule_out(self, what: str) -> None:
        """Note something that is not the cause, in words that can follow "Ruled out:"."""
        self.update(ruled_out=tuple(dict.fromkeys([*self.case.ruled_out, what])))

    @property
    def is_slow(self) -> bool:
        return self.case.failure.error == HANGS or self.seconds > 20

    @property
    def may_be_python(self) -> bool:
        return self.runner.language == "Python" or not self.runner.program

    @property
    def is_on_node(self) -> bool:
        return self.runner.language == "Node" or "node_modules" in self.suite.command

    @property
    def has_clock(self) -> bool:
        """Whether its clock can be set, as that of a compiled program cannot."""
        return bool(self.runner.language) or not self.runner.program

    def may_install(self, what: str) -> Experiment[bool]:
        reason = "That needs the network, and leaves your own environment as it is."
        return (yield from is_permitted("install", f"Install {what} in a scratch folder", reason))

    def run(
        self,
        remark: str,
        conditions: Conditions = AS_IT_IS,
        *,
        times: int = 1,
        also: Sequence[str] = (),
        **more: Any,
    ) -> Experiment[Trial]:
        """Run the case's test, followed by those in `also`."""
        tests, has_company = [self.test, *also], bool(conditions.before or conditions.after or also)
        patience = round(15 + 3 * self.suite.seconds)
        is_hanging = self.case.failure.error == HANGS and not has_company
        arguments = {
            "command": self.suite.command if conditions.reseed else self.suite.steady,
            "tests": tests,
            "watch": tests,
            "conditions": conditions,
            "times": times,
            "patience": HANGING_TEST_TIMEOUT if is_hanging else patience,
            "timeout": round(300 + 3 * self.suite.seconds),
        }
        trial = yield from run_tests(self.site, self.suite, remark, **arguments | more)
        if trial.runs:
            self.last_summary = trial.summary
            self.seconds = self.seconds if has_company else trial.runs[-1].seconds
        return trial

    def outcome(self, remark: str, conditions: Conditions = AS_IT_IS) -> Experiment[Outcome]:
        """Run the test once. It counts as absent if the conditions cannot be brought about."""
        key = self.suite.steady, conditions.model_dump_json()
        if known := self._memory.get((*key, self.test)):
            return known
        also = self._company_in(conditions)
        try:
            run = (yield from self.run(remark, conditions, also=also)).runs[0]
            if also and run.unfinished and self.test not in run.order:
                also, run = [], (yield from self.run(remark, conditions)).runs[0]
        except ToolFailedError as error:
            self.lacks_commits |= NOT_FETCHED in str(error)
            return "absent"
        if not run.unfinished:
            self._memory |= {(*key, test): run.outcome(test) for test in also}
        return run.outcome(self.test)

    def _company_in(self, conditions: Conditions) -> list[str]:
        if conditions.before or conditions.after or self.is_slow or self.case.passes_alone:
            return []
        # At another revision, a second file that does not load could keep the runner from starting.
        own = self.case.failure.file or unit_of(self.test)
        files = {test: each.file or unit_of(test) for test, each in self._company.items()}
        return [test for test in files if files[test] == own or not conditions.revision][
            :MAX_COMPANY
        ]

    def passes(self, remark: str, conditions: Conditions) -> Experiment[bool]:
        return (yield from self.outcome(remark, conditions)) == "passed"

    def is_same(self, outcome: Outcome, failure: Failure | None = None) -> bool:
        """Whether an outcome is a failure with the case's error, or with that of `failure`."""
        known, exact = failure or self.case.failure, self.case.is_exact
        return isinstance(outcome, Failure) and (
            signature(outcome.error, exact=exact) == signature(known.error, exact=exact)
        )

    def runtime(self) -> Experiment[Runtime | None]:
        """Return the suite's interpreter and packages, if it runs on Python or Node."""
        if self._runtime is None and (self.suite.python or self.is_on_node):
            clues = self.case.clues
            try:
                self._runtime = yield from call_for(
                    Runtime,
                    "inspect_runtime",
                    command=self.suite.command,
                    today=self.site.today,
                    python=None if self.is_on_node else self.suite.python,
                    failure=self.case.failure,
                    files=[*clues.files, *filter(None, [clues.test_file])],
                    head_date=self.site.head_date,
                )
            except ToolFailedError:
                return None
        return self._runtime

"""What triage's probes are built from: tool calls, test runs, and the wrappers that make a probe.

An experiment is a generator that yields tool calls, so use these helpers with `yield from`.
"""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar

from pydantic import JsonValue

from agents.core.brains.probe import Assignment, Conclusion, Experiment, Probe, ProbeCall
from agents.features.triage.records import Batch, BatchReport, ProbeTrial, RunConditions
from agents.features.triage.wording import counted, failing
from store.events.bee import ToolReturned
from store.events.event import Value
from store.events.playbook import TaskSpec

V = TypeVar("V", bound=Value)

DEFAULT_CONDITIONS = RunConditions()
TEST_TIMEOUT = 60.0
"""The seconds for which one test may run before it counts as hanging."""
HANGING_TEST_TIMEOUT = 4.0
"""The same for a test that is known to hang, which would otherwise cost a minute in every run."""

_VARYING_DETAILS = re.compile(r"0x[\da-f]+|\d+|/[^\s'\"]+")


class ToolFailedError(Exception):
    """A tool could not do what the probe asked."""


def probe(experiment: Probe) -> Probe:
    """Decorate a probe so that a `ToolFailedError` becomes a failed conclusion."""

    @wraps(experiment)
    def guarded(assignment: Assignment) -> Experiment[Conclusion]:
        try:
            return (yield from experiment(assignment))
        except ToolFailedError as error:
            return Conclusion(str(error), failed=True)

    return guarded


def call(tool: str, remark: str = "", **arguments: JsonValue) -> Experiment[ToolReturned]:
    """Call a tool, leaving out empty arguments. Raise `ToolFailedError` if it fails.

    `remark` tells a person who reads the log what the call is for.
    """
    given = {name: value for name, value in arguments.items() if value not in (None, [], {})}
    result = yield ProbeCall(tool, dict(given), remark)
    if result.outcome == "error" or result.data is None:
        raise ToolFailedError(f"`{tool}` failed: {result.text}")
    return result


def call_for(answer: type[V], tool: str, remark: str = "", **arguments: JsonValue) -> Experiment[V]:
    """Call a tool, and return its data as an instance of `answer`."""
    return answer.model_validate((yield from call(tool, remark, **arguments)).data)


def note(text: str, quotes: Sequence[str], **more: JsonValue) -> Experiment[str]:
    """Put a finding on the board, and return its id. `more` are the tool's other arguments."""
    evidence: list[JsonValue] = list(dict.fromkeys(quotes))
    result = yield from call("note", "", text=text, evidence=evidence, **more)
    assert isinstance(result.data, dict)
    return str(result.data["finding"])


class Lab:
    """Runs the tests of one batch under chosen conditions, through the `run_tests` tool."""

    def __init__(self, assignment: Assignment, batch: Batch, *, alone: bool = False) -> None:
        self.assignment = assignment
        self.batch = batch
        self.alone = alone
        """Whether every run waits until no other bee is running tests."""
        self._known_failures = {_failure_key(*failure) for failure in batch.failures.items()}

    @property
    def is_slow(self) -> bool:
        return self.batch.hangs or self.batch.seconds > TEST_TIMEOUT

    def run(
        self,
        remark: str,
        tests: Sequence[str],
        conditions: RunConditions = DEFAULT_CONDITIONS,
        *,
        times: int = 1,
        fresh: bool = True,
    ) -> Experiment[ProbeTrial]:
        """Run `tests` under the given conditions.

        If a test fails with a new message, the run is repeated with no other run in progress. That
        way two runs that share a port cannot mislead a search.
        """
        others = [*conditions.before, *conditions.after]
        arguments: dict[str, JsonValue] = {
            "command": self.batch.command,
            "revision": conditions.revision,
            "tests": [*conditions.before, *tests, *conditions.after],
            "watch": list(tests) if others else None,
            "env": dict(conditions.env),
            "times": times,
            "fresh": fresh,
        }
        trial = yield from self._run_tests(remark, arguments, self.alone, bool(others))
        if not self.alone and not _failure_keys(trial) <= self._known_failures:
            concurrent = trial
            trial = yield from self._run_tests(
                "Run that again, undisturbed", arguments, True, bool(others)
            )
            self._known_failures |= _failure_keys(trial)
            # If a failure went away, concurrent runs interfere in this project, through a shared
            # port or file. Run alone from now on.
            self.alone = not _failure_keys(concurrent) <= self._known_failures
        return trial

    def run_suite(
        self, remark: str, watch: Sequence[str] = (), *, command: str | None = None, times: int = 1
    ) -> Experiment[ProbeTrial]:
        """Run the whole suite with no other run in progress, and report on `watch` or all tests."""
        arguments: dict[str, JsonValue] = {
            "command": command or self.batch.command,
            "watch": list(watch),
            "without": list(self.batch.without),
            "times": times,
        }
        return (yield from self._run_tests(remark, arguments, True, True))

    def _run_tests(
        self, remark: str, arguments: dict[str, JsonValue], alone: bool, others: bool
    ) -> Experiment[ProbeTrial]:
        patience = min(TEST_TIMEOUT, round(15 + 3 * self.batch.seconds))
        if self.batch.hangs and not others:
            patience = HANGING_TEST_TIMEOUT
        common: dict[str, JsonValue] = {
            "seed": self.batch.seed,
            "alone": alone,
            "patience": patience,
            "timeout": round(300 + 3 * self.batch.seconds),
        }
        return (yield from call_for(ProbeTrial, "run_tests", remark, **arguments, **common))


def _failure_key(test: str, message: str) -> tuple[str, str]:
    """Identify a failure by its test and its message without numbers, addresses and paths."""
    return test, _VARYING_DETAILS.sub("", message)


def _failure_keys(trial: ProbeTrial) -> set[tuple[str, str]]:
    return {_failure_key(*failure) for run in trial.runs for failure in run.failed.items()}


Method = Callable[[Lab, list[str]], Experiment[BatchReport]]
"""An experiment on some tests of a batch, such as `bisect`."""


def guessing_probe(method: Method) -> Probe:
    """Make a probe that runs `method` on its batch, and posts each suspect as a first guess."""

    @probe
    def guess(assignment: Assignment) -> Experiment[Conclusion]:
        batch = Batch.model_validate(assignment.lead.given)
        report = yield from method(Lab(assignment, batch), list(batch.tests))
        noted = []
        for suspect in report.suspects:
            text = f"First guess: {failing(suspect.tests, suspect.blame)}"
            finding = yield from note(text, suspect.quotes, guess=True)
            noted.append(suspect.model_copy(update={"finding": finding}))
        lead = TaskSpec(
            focus="Confirm the first guesses",
            findings=(batch.finding, *(suspect.finding for suspect in noted)),
            given=report.model_copy(update={"suspects": tuple(noted)}).model_dump(mode="json"),
        )
        text = f"Handed on {counted(len(noted), 'suspect')}." if noted else "Found no suspect."
        return Conclusion(text, (lead,))

    return guess

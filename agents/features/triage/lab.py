"""A probe's way to its tools: each method is a step of an experiment."""

import re
from collections.abc import Sequence
from functools import wraps
from typing import TypeVar

from pydantic import JsonValue

from agents.core.brains.probe import Assignment, Conclusion, Experiment, Probe, ProbeCall
from agents.features.triage.records import Batch, Setup, Trial
from store.events.bee import ToolReturned
from store.events.event import Value

V = TypeVar("V", bound=Value)

AS_IS = Setup()
PATIENCE = 60.0
"""The seconds for which one test may run before it counts as hanging."""
PATIENCE_WITH_A_HANG = 4.0
"""The same for a test that is known to hang, which would otherwise cost a minute each time."""

_INCIDENTAL = re.compile(r"0x[\da-f]+|\d+|/[^\s'\"]+")


class ToolFailedError(Exception):
    """A tool could not do what the probe asked."""


def probe(experiment: Probe) -> Probe:
    """Make a tool's failure the probe's conclusion."""

    @wraps(experiment)
    def guarded(assignment: Assignment) -> Experiment[Conclusion]:
        try:
            return (yield from experiment(assignment))
        except ToolFailedError as error:
            return Conclusion(str(error), failed=True)

    return guarded


def call(tool: str, remark: str = "", **arguments: JsonValue) -> Experiment[ToolReturned]:
    given = {name: value for name, value in arguments.items() if value not in (None, [], {})}
    result = yield ProbeCall(tool, dict(given), remark)
    if result.outcome == "error" or result.data is None:
        raise ToolFailedError(f"`{tool}` failed: {result.text}")
    return result


def ask(answer: type[V], tool: str, remark: str = "", **arguments: JsonValue) -> Experiment[V]:
    return answer.model_validate((yield from call(tool, remark, **arguments)).data)


def note(text: str, quotes: Sequence[str], **more: JsonValue) -> Experiment[str]:
    """Put a finding on the board, and return its id. `more` are the tool's other arguments."""
    evidence: list[JsonValue] = list(dict.fromkeys(quotes))
    result = yield from call("note", "", text=text, evidence=evidence, **more)
    assert isinstance(result.data, dict)
    return str(result.data["finding"])


class Lab:
    """Runs the tests of one batch."""

    def __init__(self, assignment: Assignment, batch: Batch, *, alone: bool = False) -> None:
        self.assignment = assignment
        self.batch = batch
        self.alone = alone
        """Whether every run has the machine to itself."""
        self._familiar = {_gist(*failure) for failure in batch.failures.items()}

    @property
    def is_slow(self) -> bool:
        return self.batch.hangs or self.batch.seconds > PATIENCE

    def run(
        self,
        remark: str,
        tests: Sequence[str],
        setup: Setup = AS_IS,
        *,
        times: int = 1,
        fresh: bool = True,
    ) -> Experiment[Trial]:
        """Run `tests`. A failure of a new kind is believed only once it has been seen alone."""
        others = [*setup.before, *setup.after]
        arguments: dict[str, JsonValue] = {
            "command": self.batch.command,
            "revision": setup.revision,
            "tests": [*setup.before, *tests, *setup.after],
            "watch": list(tests) if others else None,
            "env": dict(setup.env),
            "times": times,
            "fresh": fresh,
        }
        trial = yield from self._ask(remark, arguments, self.alone, bool(others))
        if not self.alone and not _gists(trial) <= self._familiar:
            crowded = trial
            trial = yield from self._ask(
                "Run that again, undisturbed", arguments, True, bool(others)
            )
            self._familiar |= _gists(trial)
            # Runs disturb each other here, through a port or a file that they share.
            self.alone = not _gists(crowded) <= self._familiar
        return trial

    def run_suite(
        self, remark: str, watch: Sequence[str] = (), *, command: str | None = None, times: int = 1
    ) -> Experiment[Trial]:
        arguments: dict[str, JsonValue] = {
            "command": command or self.batch.command,
            "watch": list(watch),
            "without": list(self.batch.without),
            "times": times,
        }
        return (yield from self._ask(remark, arguments, True, True))

    def _ask(
        self, remark: str, arguments: dict[str, JsonValue], alone: bool, others: bool
    ) -> Experiment[Trial]:
        patience = min(PATIENCE, round(15 + 3 * self.batch.seconds))
        if self.batch.hangs and not others:
            patience = PATIENCE_WITH_A_HANG
        common: dict[str, JsonValue] = {
            "seed": self.batch.seed,
            "alone": alone,
            "patience": patience,
            "timeout": round(300 + 3 * self.batch.seconds),
        }
        return (yield from ask(Trial, "run_tests", remark, **arguments, **common))


def _gist(test: str, message: str) -> tuple[str, str]:
    return test, _INCIDENTAL.sub("", message)


def _gists(trial: Trial) -> set[tuple[str, str]]:
    return {_gist(*failure) for run in trial.runs for failure in run.failed.items()}

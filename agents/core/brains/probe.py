"""A brain written in code, which runs experiments with the same tools as a model."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Literal, TypeVar, cast

import structlog
from pydantic import JsonValue

from agents.core.brains.brain import Attempt
from store.events.bee import ToolCall, ToolReturned, TurnCompleted, TurnFailed
from store.events.playbook import TaskSpec
from store.journal.journal import Interrupt
from store.projections.budget import Need
from store.projections.transcript import Transcript

T = TypeVar("T")


@dataclass(frozen=True)
class Assignment:
    bee: str
    lead: TaskSpec
    head: str
    base: str
    """The commit that the workspace starts from: `head` plus the user's uncommitted changes."""
    test_command: str | None = None


@dataclass(frozen=True)
class ProbeCall:
    tool: str
    arguments: dict[str, JsonValue] = field(default_factory=dict)
    remark: str = ""
    """What the probe is doing, for people who watch or read the log."""


@dataclass(frozen=True)
class Conclusion:
    text: str
    leads: tuple[TaskSpec, ...] = ()
    """Work for the bees of the playbook's next step."""
    failed: bool = False
    """The probe could not do its work, and `text` says why."""


Experiment = Generator[ProbeCall, ToolReturned, T]
"""Yields one call a turn, and is sent its result."""

Probe = Callable[[Assignment], Experiment[Conclusion]]
"""A probe is pure: the same results lead it to the same calls. Resume and replay rely on that."""


class ProbeBrain:
    """Leads a probe through the results in its transcript, up to its next call."""

    model = None

    def __init__(self, probe: Probe, assignment: Assignment, transcript: Transcript) -> None:
        self._experiment = probe(assignment)
        self._transcript = transcript
        self._rounds_seen = 0
        self._next: ProbeCall | Conclusion | None = None

    def need(self) -> Need:
        return Need()

    async def think(self, unless: Interrupt[Attempt]) -> Attempt:
        try:
            step = self._catch_up()
        except Exception as error:
            # One bee failing does not fail the rest.
            structlog.get_logger().debug("probe failed", bee=self._transcript.actor, exc_info=True)
            return TurnFailed(kind="rejected", message=f"The probe broke: {error!r}")
        if isinstance(step, Conclusion):
            stop: Literal["end", "refusal"] = "refusal" if step.failed else "end"
            return TurnCompleted(text=step.text, leads=step.leads, stop=stop)
        call = ToolCall(id=f"call-{self._rounds_seen}", tool=step.tool, arguments=step.arguments)
        return TurnCompleted(text=step.remark, calls=(call,))

    def _catch_up(self) -> ProbeCall | Conclusion:
        self._next = self._next or self._advance(None)
        for [exchange] in self._transcript.rounds[self._rounds_seen :]:
            assert exchange.result
            # A call that was broken off is made again: each experiment sets up its own state.
            if exchange.result.outcome in ("ok", "error"):
                self._next = self._advance(exchange.result)
        self._rounds_seen = len(self._transcript.rounds)
        return self._next

    def _advance(self, result: ToolReturned | None) -> ProbeCall | Conclusion:
        try:
            return self._experiment.send(result) if result else next(self._experiment)
        except StopIteration as end:
            return cast(Conclusion, end.value)

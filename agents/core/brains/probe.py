"""Probes: brains written in code, which call tools as a model does but need no model."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar, cast

import structlog
from pydantic import JsonValue

from agents.core.brains.brain import Attempt
from agents.core.tool import Ahead
from store.events.bee import ToolCall, ToolReturned, TurnCompleted, TurnFailed
from store.events.playbook import TaskSpec
from store.events.session import TriageScope
from store.journal.journal import Interrupt
from store.projections.budget import Reservation
from store.projections.session import Session
from store.projections.transcript import Transcript

T = TypeVar("T")


@dataclass(frozen=True)
class Assignment:
    """The input of a probe: its task, and the commits that it works on."""

    bee: str
    lead: TaskSpec
    head: str
    base: str
    """The commit that the workspace starts from: `head` plus the user's uncommitted changes."""
    test_command: str | None = None
    folder: str = ""
    """The folder that the user was in, relative to the root."""
    scope: TriageScope = field(default_factory=TriageScope)

    @classmethod
    def in_session(cls, session: Session, bee: str, lead: TaskSpec) -> "Assignment":
        started, command = session.started, session.terms.test_command
        return cls(bee, lead, *started.commits, command, started.folder, started.scope)


@dataclass(frozen=True)
class ProbeCall:
    """A tool call that a probe wants made."""

    tool: str
    arguments: dict[str, JsonValue] = field(default_factory=dict)
    remark: str = ""
    """What the probe is doing, for people who watch or read the log."""
    so_far: str = ""
    """What the probe has learnt, to report if the budget runs out during this call."""
    ahead: Ahead = tuple
    """The calls that may follow. They are not recorded, and change nothing but the time taken."""


@dataclass(frozen=True)
class Conclusion:
    """The result of a probe."""

    text: str
    leads: tuple[TaskSpec, ...] = ()
    """Work for the bees of the playbook's next step."""
    failed: bool = False
    """The probe could not do its work, and `text` says why."""


Experiment = Generator[ProbeCall, ToolReturned, T]
"""A generator that yields one call per turn, is sent its result, and returns a `T`."""

Probe = Callable[[Assignment], Experiment[Conclusion]]
"""A function that starts an experiment.

It must be deterministic: the same results lead to the same calls. Resume and replay rely on that.
"""


class ProbeBrain:
    """Runs a probe by sending it the results in the transcript until it yields a new call."""

    model = None

    def __init__(self, probe: Probe, assignment: Assignment, transcript: Transcript) -> None:
        self._experiment = probe(assignment)
        self._transcript = transcript
        self._rounds_seen = 0
        self._next: ProbeCall | Conclusion | None = None

    def need(self) -> Reservation:
        return Reservation()

    def so_far(self) -> str:
        """Return what the probe has learnt until now."""
        try:
            step = self._catch_up()
        except Exception:
            return ""
        return step.text if isinstance(step, Conclusion) else step.so_far

    def ahead(self) -> Iterable[Mapping[str, JsonValue]]:
        return self._next.ahead() if isinstance(self._next, ProbeCall) else ()

    async def think(self, interrupt: Interrupt[Attempt]) -> Attempt:
        try:
            step = self._catch_up()
        except Exception as error:
            # A bug in a probe fails only its own bee.
            structlog.get_logger().debug("probe failed", bee=self._transcript.actor, exc_info=True)
            return TurnFailed(kind="rejected", message=f"The probe broke: {error!r}")
        if isinstance(step, Conclusion):
            stop: Literal["end", "refusal"] = "refusal" if step.failed else "end"
            return TurnCompleted(text=step.text, leads=step.leads, stop=stop)
        call = ToolCall(id=f"call-{self._rounds_seen}", tool=step.tool, arguments=step.arguments)
        return TurnCompleted(text=step.remark, calls=(call,))

    def _catch_up(self) -> ProbeCall | Conclusion:
        self._next = self._next or self._advance(None)
        for [record] in self._transcript.rounds[self._rounds_seen :]:
            assert record.result
            # An interrupted call is made again, which is safe: each one sets up its own state.
            if record.result.outcome in ("ok", "error") and self._is_awaited(record.call):
                self._next = self._advance(record.result)
        self._rounds_seen = len(self._transcript.rounds)
        return self._next

    def _is_awaited(self, call: ToolCall) -> bool:
        """Whether the probe asks for this call. With other settings or code, it may not."""
        wanted = self._next
        return (
            isinstance(wanted, ProbeCall)
            and wanted.tool == call.tool
            and wanted.arguments == call.arguments
        )

    def _advance(self, result: ToolReturned | None) -> ProbeCall | Conclusion:
        try:
            return self._experiment.send(result) if result else next(self._experiment)
        except StopIteration as end:
            return cast(Conclusion, end.value)

"""Events of a run's queen: her prompt, the steps and bees that she starts, and her report."""

from typing import Literal

from store.events.bee import ActorPrompt, MessageEvent
from store.events.event import Payload, Wording
from store.events.playbook import BaseState, TaskSpec

Purpose = Literal["plan", "watch", "report"]


class QueenBriefed(ActorPrompt):
    """The queen got her prompt and tools."""

    type = "queen.briefed"


class QueenAsked(MessageEvent):
    """The queen was asked to plan, assess or report."""

    type = "queen.asked"

    purpose: Purpose
    step: str | None = None
    """The step that she is to plan."""
    footing: BaseState = BaseState()
    """The files that the step's bees will start from."""


class StepStarted(Payload):
    """A playbook step began."""

    type = "step.started"

    step: str
    leads: tuple[TaskSpec, ...]
    left_out: tuple[str, ...] = ()
    """The foci for which `max_bees` left no room."""


class BeeRequested(Payload):
    """An extra bee was requested.

    It is outside the playbook's steps: for a delegated task, or to settle a dispute.
    """

    type = "bee.requested"

    lead: TaskSpec


class SwarmContinued(Payload):
    """The queen found the goal not yet answered."""

    type = "swarm.continued"


class SwarmDismissed(Payload):
    """The queen found the goal answered.

    The bees that are still working stop.
    """

    type = "swarm.dismissed"

    reason: Wording[str]


class ReportWritten(Payload):
    """The report was written."""

    type = "report.written"

    text: str
    struck: int = 0
    """How many statements were taken out for citing a retracted or unknown finding."""
    missing: Wording[str] = ""
    """Why the queen wrote nothing, if so."""
    over_budget: bool = False

"""Events of the queen."""

from typing import Literal

from store.events.bee import ActorPrompt, MessageEvent
from store.events.event import Payload, Wording
from store.events.playbook import BaseState, TaskSpec

Purpose = Literal["plan", "watch", "report"]


class QueenBriefed(ActorPrompt):
    type = "queen.briefed"


class QueenAsked(MessageEvent):
    type = "queen.asked"

    purpose: Purpose
    step: str | None = None
    """The step that she is to plan."""
    footing: BaseState = BaseState()


class StepStarted(Payload):
    type = "step.started"

    step: str
    leads: tuple[TaskSpec, ...]
    left_out: tuple[str, ...] = ()
    """The foci for which `max_bees` left no room."""


class BeeRequested(Payload):
    """A bee outside the playbook's steps: for a delegated task, or to settle a dispute."""

    type = "bee.requested"

    lead: TaskSpec


class SwarmContinued(Payload):
    """The queen has looked, and does not hold the goal to be answered."""

    type = "swarm.continued"


class SwarmDismissed(Payload):
    """The queen holds the goal to be answered, so the bees that are still at work stop."""

    type = "swarm.dismissed"

    reason: Wording[str]


class ReportWritten(Payload):
    type = "report.written"

    text: str
    struck: int = 0
    """How many statements were taken out for citing a retracted or unknown finding."""
    missing: Wording[str] = ""
    """Why the queen wrote nothing, if so."""
    over_budget: bool = False

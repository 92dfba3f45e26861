"""Events of the queen."""

from typing import Literal

from store.events.bee import Briefed, Told
from store.events.event import Payload
from store.events.playbook import Lead

Purpose = Literal["plan", "watch", "report"]


class QueenBriefed(Briefed):
    type = "queen.briefed"


class QueenAsked(Told):
    type = "queen.asked"

    purpose: Purpose


class StepStarted(Payload):
    type = "step.started"

    step: str
    leads: tuple[Lead, ...]


class SettlerCalled(Payload):
    type = "settler.called"

    lead: Lead


class SwarmContinued(Payload):
    """The queen has looked, and does not hold the goal to be answered."""

    type = "swarm.continued"


class SwarmDismissed(Payload):
    """The queen holds the goal to be answered, so the bees that are still at work stop."""

    type = "swarm.dismissed"

    reason: str


class ReportWritten(Payload):
    type = "report.written"

    text: str
    struck: int = 0
    """How many statements were taken out for citing a retracted or unknown finding."""
    missing: str = ""
    """Why the queen wrote nothing, if so."""
    over_budget: bool = False

"""Events of judges' verdicts, and of the user's labels for them."""

from typing import Literal

from pydantic import JsonValue

from store.events.event import Payload, Wording


class JudgeAsked(Payload):
    """Budget was reserved for a question to a judge that costs money or tokens."""

    type = "judge.asked"

    point: str
    subject: str
    reserved_tokens: Wording[int] = 0
    reserved_cost: Wording[float] = 0.0


class VerdictRecorded(Payload):
    """A decision point was asked."""

    type = "verdict.recorded"

    point: str
    point_version: int
    subject: str
    """What was judged, such as `F2>bee-3`. A point is asked once about a subject."""
    mode: Literal["active", "shadow"]
    judge: str
    state: dict[str, JsonValue]
    decision: JsonValue
    """What the point decided. In shadow mode, that is what it decides with no answer."""
    answer: JsonValue = None
    sure: bool = False
    probabilities: dict[str, dict[str, float]] | None = None
    ms: float = 0.0
    cost: float = 0.0
    assumed_cost: float = 0.0
    """What the budget is charged for judges of unknown price."""
    input_tokens: int = 0
    output_tokens: int = 0
    error: str | None = None
    outage: bool = False
    """The error is temporary, so asking again later may help."""


class VerdictLabelled(Payload):
    """You gave the right answer for a verdict."""

    type = "verdict.labelled"

    verdict: int
    label: JsonValue

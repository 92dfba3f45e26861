"""The event of the judges' ledger."""

from typing import Literal

from pydantic import JsonValue

from store.events.event import Payload, Wording


class VerdictRecorded(Payload):
    type = "verdict.recorded"

    point: str
    point_version: int
    subject: str
    """What was judged, such as `F2>bee-3`. A point is asked once about a subject."""
    mode: Literal["active", "shadow"]
    judge: str
    state: Wording[dict[str, JsonValue]]
    decision: JsonValue
    """What the policy did. In shadow mode that is what it does with no answer."""
    answer: JsonValue = None
    sure: bool = False
    probabilities: dict[str, dict[str, float]] | None = None
    ms: float = 0.0
    cost: float = 0.0
    error: str | None = None
    outage: bool = False
    """The error is of a kind that passes."""


class VerdictLabelled(Payload):
    """The user's word on what the answer to a recorded question should have been."""

    type = "verdict.labelled"

    verdict: int
    label: JsonValue

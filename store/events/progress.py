"""Events of the supervision of actors, and of the model calls that are no turn of theirs."""

from typing import Annotated, Literal

from pydantic import Field

from store.events.bee import Tier, Usage
from store.events.event import Payload, Value, Wording

SidePurpose = Literal["goal", "status", "cache", "confirm"]
GoalOutcome = Literal["met", "not_met", "given_up", "let_go"]

Seconds = Annotated[float, Field(gt=0, le=86_400)]


class SupervisionConfig(Value):
    """The settings under `[progress]`."""

    drift_turns: Annotated[int, Field(ge=1, le=1000)] = 6
    """How many turns with calls lie between two questions of `turn.drift`."""
    goal_checker: Tier = "medium"
    goal_rounds: Annotated[int, Field(ge=0)] = 20
    """How often goal mode sends an actor back after one message."""
    status_seconds: Seconds = 30.0
    """The least time between two questions of `board.read`."""
    cache_seconds: Seconds = 300.0
    """How long the provider keeps a prompt that nobody sends."""
    warming_cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0
    """The dollars that one session may spend on keeping the cache warm."""


class ProgressEvent(Payload):
    pass


class SideCallEvent(ProgressEvent):
    """A model call that is in no transcript. The budget pays for it, but not with a turn."""

    purpose: SidePurpose
    about: int
    """The event that gave rise to it."""


class SideCallStarted(SideCallEvent):
    type = "side_call.started"

    model: str
    system: Wording[str] = ""
    text: Wording[str] = ""
    """The prompt, unless an earlier event holds it, as for a refresh of the cache."""
    reserved_tokens: Wording[int] = 0
    reserved_cost: Wording[float] = 0.0


class SideCallEnded(SideCallEvent):
    type = "side_call.ended"

    text: str = ""
    usage: Usage = Usage()
    error: Wording[str | None] = None


class NudgeWeighed(ProgressEvent):
    """A judge would send an actor back, and code has looked for a reason not to."""

    type = "nudge.weighed"

    kind: str
    reason: Wording[str] = ""
    """Why it is let stop all the same."""


class GoalEvent(ProgressEvent):
    until: int
    """The event that set the condition."""
    reply: int


class GoalQuestioned(GoalEvent):
    """No rule says whether the condition holds, so a model is asked."""

    type = "goal.questioned"

    is_shared: bool = False
    """Other workers have other parts of it."""


class GoalChecked(GoalEvent):
    type = "goal.checked"

    outcome: GoalOutcome
    by: Literal["rule", "model", "judge"]
    reason: Wording[str]


class TextStreamed(ProgressEvent):
    """The newest part of a reply that is still being written."""

    type = "text.streamed"

    text: str
    length: int
    """Of the whole reply so far."""


class TextFlagged(ProgressEvent):
    type = "text.flagged"

    messages: int
    """Names the turn, by how many messages it was sent."""
    text: str
    """The constraint that it breaks."""


class BoardRead(ProgressEvent):
    """What the events say of the work, as it is put to `board.read`."""

    type = "board.read"

    text: Wording[str]
    lately: Wording[tuple[str, ...]]
    findings: tuple[str, ...] = ()
    """Those that `lately` quotes."""


class StatusWritten(ProgressEvent):
    type = "status.written"

    text: Wording[str]
    """When it is empty, the status comes from the events alone again."""


class CacheExpiring(ProgressEvent):
    """The queen of a chat has been idle for most of the time that her prompt is cached."""

    type = "cache.expiring"

    idle_seconds: int
    bees_at_work: int = 0
    message: str
    reply: str
    """The last that the user and the queen said."""

"""Events of steering: how the user's messages are classified, stops, and a chat's exchanges."""

from typing import Literal

from store.events.bee import EndingEvent, MessageEvent, Thinking
from store.events.event import Payload, Value, Wording

FramePart = Literal["new_task", "constraint", "correction", "subgoal"]


class FrameChange(Value):
    """A piece of a user's message that is added to the frame."""

    part: FramePart
    text: str
    """The user's words. The frame's projection rejects text that is not in the message."""
    ends_with_task: bool = False
    """For a constraint: the next new task lifts it."""


class MessageHeard(Payload):
    """Judges classified one of your messages."""

    type = "message.heard"

    message: int
    changes: tuple[FrameChange, ...] = ()
    ends_task: bool = False
    """It asks for new work after the last task is done. Its constraints end, but the goal stays."""
    interrupts: tuple[str, ...] = ()
    """The actors whose current call is interrupted, so that they read the message now."""
    hint: Wording[str] = ""
    thinking: Thinking | None = None


class FrameDelivered(MessageEvent):
    """An agent was given the current frame."""

    type = "frame.delivered"


class StopOrdered(Payload):
    """You stopped a bee or the queen.

    A bee stops for good. The queen of a chat only stops her current work.
    """

    type = "stop.ordered"

    to: str


class QueenEngaged(Payload):
    """A chat's queen started work.

    She works on the user's message, or on her bees' results.
    """

    type = "queen.engaged"

    thinking: Thinking | None = None


class QueenReplied(EndingEvent):
    """A chat's queen finished her reply."""

    type = "queen.replied"

    text: Wording[str] = ""

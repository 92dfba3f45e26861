"""Events of what the user says to a session, and of what is made of it."""

from typing import Literal

from store.events.bee import BeeEnding, MessageEvent, Thinking
from store.events.event import Payload, Value, Wording

FramePart = Literal["new_task", "constraint", "correction", "subgoal"]


class FrameChange(Value):
    part: FramePart
    text: str
    """The user's words. The fold refuses any that the message does not hold."""
    ends_with_task: bool = False
    """For a constraint: the next new task lifts it."""


class MessageHeard(Payload):
    """What the judges made of one of the user's messages."""

    type = "message.heard"

    message: int
    changes: tuple[FrameChange, ...] = ()
    ends_task: bool = False
    """It asks for new work once the last is done, whose constraints end. The goal stays."""
    interrupts: tuple[str, ...] = ()
    """The actors whose call is broken off, so that they read it now."""
    hint: Wording[str] = ""
    thinking: Thinking | None = None


class FrameDelivered(MessageEvent):
    type = "frame.delivered"


class StopOrdered(Payload):
    """The user stops a bee for good, or what the queen of a chat is doing."""

    type = "stop.ordered"

    to: str


class QueenEngaged(Payload):
    """The queen of a chat sets to work, on the user's message or on her bees' results."""

    type = "queen.engaged"

    thinking: Thinking | None = None


class QueenReplied(Payload):
    """The queen of a chat waits for the user again."""

    type = "queen.replied"

    status: BeeEnding
    text: Wording[str] = ""

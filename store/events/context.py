"""The `[context]` settings, and the event that edits an actor's context."""

from typing import Annotated

from pydantic import Field

from store.events.event import Payload, Value, Wording

Share = Annotated[float, Field(gt=0, le=1)]
Characters = Annotated[int, Field(ge=100)]


class ContextConfig(Value):
    """The settings under `[context]`."""

    window: Annotated[int, Field(ge=1000)] | None = None
    """Every model's context window in tokens, overriding hive's figure.

    A reply is limited to what fits beside the request.
    """
    fold: bool = True
    """Replace repeated output lines with a reference."""
    admit_whole: Characters = 4000
    """Outputs up to this many characters skip `tool.admission`."""
    chunk: Characters = 1200
    """Characters per judged chunk of output."""
    drop_passing_at: Annotated[float, Field(gt=0.5, le=1)] = 0.9
    """The certainty needed to drop passing tests' output.

    It applies to the verdicts of `tool.admission.test-log`.
    """
    forget_at: tuple[Share, ...] = (0.5, 0.7, 0.85)
    """Window shares at which stale results are forgotten.

    Each share triggers once between two compactions.
    """
    forget_over: Characters = 6000
    """Only results over this many characters are forgotten.

    They must also be at least two turns old.
    """
    notify_at: Share = 0.7
    """Window share at which the model is warned."""
    compact_at: Share = 0.85
    """Window share at which compaction runs."""
    compact_to: Share = 0.4
    """Share of the space for turns that compaction keeps."""
    cut_to: Characters = 300
    """Characters that a shortened passage keeps."""


class MessageEdit(Value):
    """The new text of one message."""

    message: int
    """The message's position among all of the actor's messages."""
    text: Wording[str]


class ContextEdited(Payload):
    """An agent's earlier messages were shortened or removed.

    Only later requests change. The log keeps every original.
    """

    type = "context.edited"

    reason: str
    edits: tuple[MessageEdit, ...] = ()
    recallable: bool = False
    """The edits only save space, so the `recall` tool may return the originals."""
    removed: tuple[int, ...] = ()
    """The messages that later requests leave out. A call is only removed with all its results."""
    pointer: Wording[str] = ""
    """The one message that replaces all those removed so far."""

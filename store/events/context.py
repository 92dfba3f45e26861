"""Events that change what a model is shown. The log keeps every original."""

from typing import Annotated

from pydantic import Field

from store.events.event import Payload, Value, Wording

Share = Annotated[float, Field(gt=0, le=1)]
Characters = Annotated[int, Field(ge=100)]


class ContextConfig(Value):
    """The settings under `[context]`."""

    window: Annotated[int, Field(ge=1000)] | None = None
    """How many tokens the models take, in place of what hive knows of them."""
    fold: bool = True
    admit_whole: Characters = 4000
    """A result up to this length is not put to `tool.admission`."""
    chunk: Characters = 1200
    drop_passing_at: Annotated[float, Field(gt=0.5, le=1)] = 0.9
    """How sure `tool.admission.test-log` must be that a block of passing tests is not needed."""
    forget_at: tuple[Share, ...] = (0.5, 0.7, 0.85)
    forget_over: Characters = 6000
    notify_at: Share = 0.7
    compact_at: Share = 0.85
    compact_to: Share = 0.4
    """The share of the room for turns that is still in use after a compaction."""
    cut_to: Characters = 300


class Edit(Value):
    message: int
    """The message's place among all that the actor has had."""
    text: Wording[str]


class ContextEdited(Payload):
    type = "context.edited"

    reason: str
    edits: tuple[Edit, ...] = ()
    recallable: bool = False
    """The edits only save room, so the actor may ask for what they replace."""
    removed: tuple[int, ...] = ()
    """The messages that later requests leave out. A call goes only with all of its results."""
    pointer: Wording[str] = ""
    """The one message that stands for all that have been removed so far."""

"""Events in the life of one bee: its turns and its tool calls."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from store.events.event import Payload, Value, Wording
from store.events.playbook import TaskSpec

Tier = Literal["small", "medium", "large"]
Thinking = Literal["low", "medium", "high"]
BeeEnding = Literal["done", "failed", "stuck", "stopped", "dismissed"]
FailureKind = Literal[
    "rate_limit", "overloaded", "connection", "server",
    "auth", "quota", "overflow", "rejected", "interrupted",
]  # fmt: skip
Outcome = Literal["ok", "error", "fatal", "cut", "unknown"]


class ToolSchema(Value):
    name: str
    description: Wording[str]
    parameters: Wording[dict[str, JsonValue]]


class ToolCall(Value):
    id: str
    tool: str
    arguments: dict[str, JsonValue] | str
    """A string when the model's arguments were not a JSON object."""


class Usage(Value):
    input: int = 0
    """Includes the tokens read from and written to the cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = 0.0
    """None when the model has no known price."""


class ActorPrompt(Payload):
    """The fixed start of every request that an actor will send."""

    system: Wording[str] = ""
    tools: tuple[ToolSchema, ...] = ()
    tier: Tier = "medium"
    thinking: Thinking | None = None


class BeeSpawned(ActorPrompt):
    type = "bee.spawned"

    bee: Annotated[str, Field(pattern=r"^bee-[1-9][0-9]*$")]
    role: str
    lead: TaskSpec
    brief: Wording[str]
    """The bee's first message."""


class BeeFinished(Payload):
    type = "bee.finished"

    status: BeeEnding
    result: Wording[str] = ""
    rests_on: tuple[str, ...] = ()
    leads: tuple[TaskSpec, ...] = ()


class BeeWoken(Payload):
    type = "bee.woken"

    findings: tuple[str, ...]
    """The findings that the bee's result rested on and that no longer stand, or a dispute's sides.

    Empty when the evidence gate sends a worker back.
    """


class MessageEvent(Payload):
    """An event that the actor's brain reads as a message."""

    text: Wording[str]


class NoticeDelivered(MessageEvent):
    type = "notice.delivered"

    kind: str
    """A word for the feature that speaks, such as `instruction` or `loop`."""


class ToolsOffered(Payload):
    """More for the fixed start of an actor's requests. After its first turn it costs the cache."""

    type = "tools.offered"

    tools: tuple[ToolSchema, ...] = ()
    system: Wording[str] = ""


class Observed(Payload):
    """What a hook, or one step of a tool, saw of the world."""

    type = "world.observed"

    what: str
    text: str = ""
    data: JsonValue = None
    failed: bool = False


class TurnStarted(Payload):
    """One attempt at a turn. Its request is the actor's briefing and its first `messages`."""

    type = "turn.started"

    messages: int
    digest: str
    model: str | None = None
    max_output: int = 0
    reserved_tokens: int = 0
    reserved_cost: float = 0.0


class TurnCompleted(Payload):
    type = "turn.completed"

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["end", "length", "refusal"] = "end"
    usage: Usage = Usage()
    native: JsonValue = None
    """The provider's own form of the reply, with its signed thinking. Opaque to hive."""
    leads: tuple[TaskSpec, ...] = ()


class TurnFailed(Payload):
    type = "turn.failed"

    kind: FailureKind
    message: Wording[str]
    ending: Literal["failed", "cut"] = "failed"
    """`cut` when the attempt was broken off after it had begun to answer, or by hive itself."""
    retryable: bool = False
    retry_after: float | None = None


class ToolCalled(Payload):
    type = "tool.called"

    tool: str
    arguments: dict[str, JsonValue] | str
    index: int = 0
    """The call's place among those of its turn."""


class Change(Value):
    """The state in which a changing tool left a workspace."""

    tree: str
    paths: tuple[str, ...] = ()
    """The files that this call changed."""
    written: str = ""
    """The lines that this call added, up to a limit. They are the bee's own words."""
    before: str = ""
    """The tree that the call started from, if it changed anything."""
    after: str = ""
    """In the user's checkout, `before` with this call's changes alone, ignored files included."""
    own: tuple[str, ...] | None = None
    """Where the user may have edited meanwhile, those of the paths that the call plainly wrote."""


class ToolReturned(Payload):
    type = "tool.returned"

    tool: str
    text: Wording[str]
    index: int = 0
    outcome: Outcome = "ok"
    """`error`: the call was refused. `fatal`: the bee has no workspace. A red test is `ok`."""
    data: JsonValue = None
    """The result in a form for probes. A model reads only `text`."""
    change: Change | None = None
    untrusted: bool = False
    """It is a stranger's text, such as a web page."""

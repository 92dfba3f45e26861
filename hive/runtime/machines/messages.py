"""What a driver asks of a machine, and the answers. Git objects follow a message as a pack."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field, JsonValue, TypeAdapter

from hive.runtime.effects import Effect, Start
from store.events.capability import Ban
from store.events.event import Value

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
Ref = Annotated[str, Field(pattern=r"^refs/\S+$")]


class Hello(Value):
    """Starts a run on the machine, which ends it if no `Renew` comes for twice `patience`."""

    kind: Literal["hello"] = "hello"
    commits: tuple[Hash, ...]
    """Some of the driver's history. A clone of the same repository has one of them."""
    is_shallow: bool
    patience: float = Field(gt=0, le=600)


class Welcome(Value):
    slots: int
    sandbox: str | None
    bees: tuple[str, ...]
    """The workspaces that it has for other runs, each as `ACTOR of SESSION`."""


class Renew(Value):
    """Says that the driver is still there. The answer is held back for a third of `patience`."""

    kind: Literal["renew"] = "renew"


class Ping(Value):
    kind: Literal["ping"] = "ping"


class Offer(Value):
    """Asks which of these commits the machine has."""

    kind: Literal["offer"] = "offer"
    commits: tuple[Hash, ...]


class Begin(Value):
    """Brings the session's commits, and says what its workspaces look like."""

    kind: Literal["begin"] = "begin"
    session: str
    start: Start
    root: str
    """The path of the driver's checkout, which commands and bans may name."""
    folder: str
    refs: dict[Ref, Hash]
    branch: Ref | Literal[""]
    bans: tuple[Ban, ...]


class OutputFile(Value):
    """A file that a tool on the driver has saved for a bee to read."""

    content: Base64Bytes
    is_executable: bool


class Perform(Value):
    kind: Literal["perform"] = "perform"
    effect: Effect
    files: dict[str, OutputFile] = {}


class Close(Value):
    """Ends the run. The answer brings what bees have committed or stashed."""

    kind: Literal["close"] = "close"


class Answer(Value):
    welcome: Welcome | None = None
    objects: tuple[Hash, ...] = ()
    """The commits and trees that the machine has, or that it sends."""
    result: JsonValue = None
    warnings: tuple[str, ...] = ()


Request = Hello | Renew | Ping | Offer | Begin | Perform | Close
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])

"""The base classes of tools, and what a tool is given when it runs.

A tool has a `name`, an `Arguments` class, a docstring that the model reads, and traits
(`ToolTraits`). Choose its base class by what it touches:

- `WorkspaceTool`: the actor's files, as `read` and `shell` do.
- `WorldTool`: anything else outside hive, in one step, as an MCP server's tool does.
- `Procedure`, in `calls.py`: several recorded steps, such as asking a judge and then reading.
- `BoardTool`, in `calls.py`: the session itself, as `note` does.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, Generic, Literal, TypeVar

import anyio
from pydantic import AliasChoices, BaseModel, ConfigDict, JsonValue, model_validator

from agents.core.resources import ResourcePool, Resources
from agents.support.repeats import shortened
from agents.workspace.workspace import Workspace
from store.events.bee import ToolSchema
from store.events.capability import BanKind, Capability, CapabilityContents, CapabilityTool
from store.events.playbook import Playbook
from store.masking import Masker

MAX_RESULT_CHARACTERS = 30_000


class Arguments(BaseModel):
    """A tool's arguments. The docstring of each field is its description for the model."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    IGNORED: ClassVar[tuple[str, ...]] = ()
    """Arguments of other programs' tools that change nothing about what the call does here."""

    @model_validator(mode="before")
    @classmethod
    def _drop_ignored(cls, given: object) -> object:
        if not (cls.IGNORED and isinstance(given, dict)):
            return given
        return {name: value for name, value in given.items() if name not in cls.IGNORED}


FILE = AliasChoices("path", "file_path", "filePath", "absolute_path", "file", "filename")
"""The names of a file argument. A model is shown the first, but may be used to another."""
FOLDER = AliasChoices("path", "dir_path", "directory")


A = TypeVar("A", bound=Arguments)


class ToolError(Exception):
    """The call cannot be carried out. The message tells the model why, and what to do instead."""


@dataclass(frozen=True)
class Output:
    """What a tool returns."""

    text: str
    data: JsonValue = None
    """The same result as structured data, for probes and other code."""


@dataclass(frozen=True)
class ToolContext:
    """What a tool call or an observation may use while it runs."""

    actor: str
    workspace: Workspace
    """The actor's files. They are not on disk until `workspace.prepare` has been called."""
    scratch: Callable[[], AbstractAsyncContextManager[Workspace]]
    """Borrows the session's scratch workspace, whose files are as the last borrower left them."""
    resources: Resources
    pool: ResourcePool
    masker: Masker
    environ: Mapping[str, str]


Observation = Callable[[ToolContext], Awaitable[Output]]
"""A function through which a hook or a `Procedure` reads or changes the outside world.

Run it with `observe`, which records its result for replay.
"""


async def clipped(text: str, workspace: Workspace) -> str:
    """Shorten a result that is too long, and keep the full text in a file in the workspace."""
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    await workspace.prepare(to_read=True)
    shorten = partial(shortened, text, MAX_RESULT_CHARACTERS, workspace.keep_output(text))
    return await anyio.to_thread.run_sync(shorten, abandon_on_cancel=True)


@cache
def _parameters(arguments: type[Arguments]) -> dict[str, Any]:
    """Return the JSON schema of a tool's arguments, shortened because every request repeats it.

    Titles, null alternatives and empty defaults are dropped. `required` already says which
    arguments are optional.
    """
    parameters = arguments.model_json_schema()
    for schema in (parameters, *parameters["properties"].values()):
        schema.pop("title", None)
        match schema.get("anyOf"):
            case [kind, {"type": "null"}]:
                del schema["anyOf"]
                schema.update(kind)
        if not schema.get("default"):
            schema.pop("default", None)
    return parameters


class ToolTraits:
    """What a tool declares about itself. Other code checks these instead of the tool's name."""

    read_only = False
    """It changes nothing, so a call needs no permission and can be repeated after a crash."""
    untrusted = False
    """Its result is third-party text, and is screened for prompt injection before it is clipped."""
    is_shell = False
    """It runs its `command` argument in a shell."""
    edits_files = False
    """Its purpose is to change files, so a role that has it makes patches."""
    shows_files: Literal["lines", "matches", "names"] | None = None
    """Its result comes from files and cannot echo the model's input, so it is good evidence.

    The value is the format: numbered lines of one file, `path:line:text` matches, or file names.
    """
    repeats_bees_words = False
    """Its result may contain text that bees wrote, so a quote from it is not evidence."""
    keeps_output_whole = False
    """Its result is shown in full, because it is exact file content or already a selection."""
    suits_outside_agents = False
    """An outside agent gets it over MCP, as none of its own tools does the same."""
    bees_only = False
    """The queen's role may not list it."""
    comes_with: str | None = None
    """The name of another tool. A role that lists that one gets this one too."""


class Tool(ToolTraits, ABC, Generic[A]):
    """The base class of all tools. A subclass's docstring is its description for the model."""

    name: str
    arguments: type[A]
    aliases: tuple[str, ...] = ()
    """What other programs call the same tool, in lower case."""

    def schema(self) -> ToolSchema:
        """Return the name, description and parameters that the model is shown."""
        parameters = _parameters(self.arguments)
        description = inspect.cleandoc(self.__doc__ or "")
        return ToolSchema(name=self.name, description=description, parameters=parameters)

    def schema_in(self, playbook: Playbook) -> ToolSchema:
        """Return the schema for one playbook. Override this if the description depends on it."""
        return self.schema()

    def describe(self, arguments: A) -> str:
        """Return the whole call as text, for the person or the judge who is asked to allow it."""
        given = arguments.model_dump(exclude_defaults=True)
        return "\n".join([self.name, *(f"{name}: {value}" for name, value in given.items())])

    def command(self, arguments: A) -> str | None:
        """Return the shell command that the call runs or amounts to, for the permission rules."""
        return None

    def writes(self, arguments: A) -> Sequence[str]:
        """Return the files that the call names and would change."""
        return ()

    def reaches(self, arguments: A) -> dict[BanKind, str]:
        """Return the tool's name, and the file, host or skill that the call names, for bans."""
        return {"tool": self.name}

    def demands_a_person(self) -> str | None:
        """Return why the user must approve every call, whatever the mode, if that is so."""
        return None

    def wants_network(self, arguments: A) -> bool:
        """Whether the call asks for network access, which the sandbox otherwise blocks."""
        return False

    def reason_to_ask(self, arguments: A) -> str | None:
        """Return how the call acts outside the workspace, if it does. It may then need approval."""
        return None


@dataclass(frozen=True)
class Control:
    """A call that must end on another machine as it does here, before an experiment runs there."""

    arguments: Arguments
    subject: str
    """Controls with the same subject need to be compared only once."""
    commits: tuple[str, ...]
    """The commits that both calls name, and that may be on no branch."""
    gist: Callable[[JsonValue], object]
    """Returns the part of a result's data that must be equal, or None if it can show nothing."""


class WorldTool(Tool[A]):
    """A tool that acts on the outside world in one step.

    A replay takes its result from the log without running it. Consecutive read-only calls run in
    parallel.
    """

    uses_scratch = False
    """It works in the session's scratch workspace, and not in the actor's."""

    @property
    def changes_files(self) -> bool:
        """Whether a checkpoint of the workspace follows each call."""
        return False

    def is_portable(self, arguments: A) -> bool:
        """Whether the call needs nothing but a workspace, so that another machine can make it."""
        return False

    def control_for(self, arguments: A) -> Control | None:
        """Return the control of a call in the scratch workspace. With none, it is made here."""
        return None

    @abstractmethod
    async def use(self, arguments: A, context: ToolContext) -> Output:
        """Carry out the call. Raise `ToolError` to return an error to the model."""


class WorkspaceTool(WorldTool[A]):
    """A tool that acts on the actor's files."""

    @property
    def changes_files(self) -> bool:
        return not self.read_only

    def is_portable(self, arguments: A) -> bool:
        return True

    async def use(self, arguments: A, context: ToolContext) -> Output:
        await context.workspace.prepare(to_read=self.read_only or self.is_shell)
        return await self.run(arguments, context.workspace)

    @abstractmethod
    async def run(self, arguments: A, workspace: Workspace) -> Output:
        """Carry out the call in a workspace that is on disk. A reader's files may be shared."""


Ahead = Callable[[], Iterable[Mapping[str, JsonValue]]]
"""Returns the arguments with which a tool may be called next, the likeliest first."""


@dataclass(frozen=True)
class ToolUse:
    """An `Observation` that is a tool's call, and so may run on another machine."""

    tool: WorldTool[Any]
    arguments: Arguments
    ahead: Ahead = tuple

    async def __call__(self, context: ToolContext) -> Output:
        return await self.tool.use(self.arguments, context)


class ToolProvider(ABC):
    """Supplies the tools of one kind of capability, such as MCP servers or packs.

    It must hold no state, because a replay uses the same provider.
    """

    @abstractmethod
    async def open(self, capability: Capability, context: ToolContext) -> CapabilityContents:
        """Load a capability and return its contents, which are recorded.

        If it is unavailable, raise `ToolError` with the remedy, such as how to install it.
        """

    @abstractmethod
    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        """Build a tool from what `open` recorded, which is all that a replay has."""

    def portable_tools(self, capability: Capability) -> Iterable[WorldTool[Any]]:
        """Return the tools of one of a machine's own capabilities, for the runs that it joins."""
        return ()

"""The base classes of tools, and what a tool is given when it runs."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from agents.core.resources import ResourcePool, Resources
from agents.workspace.workspace import Workspace
from store.events.bee import ToolSchema
from store.events.capability import Capability, CapabilityTool, Contents
from store.events.playbook import Playbook
from store.masking import Masker


class Arguments(BaseModel):
    """A tool's arguments. The docstring of each field is its description for the model."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


A = TypeVar("A", bound=Arguments)


class ToolError(Exception):
    """The call cannot be carried out. The message tells the brain why, and what to do instead."""


@dataclass(frozen=True)
class Output:
    text: str
    data: JsonValue = None
    """The same result in a form for probes."""


@dataclass(frozen=True)
class ToolContext:
    """What a tool call or an observation may use while it runs."""

    actor: str
    workspace: Workspace
    """It is not on disk until its `prepare` has been called."""
    resources: Resources
    pool: ResourcePool
    masker: Masker
    environ: Mapping[str, str]


Observation = Callable[[ToolContext], Awaitable[Output]]
"""Reads or changes the world outside a tool call. Its result is recorded for replay."""


@cache
def _parameters(arguments: type[Arguments]) -> dict[str, Any]:
    """Every request repeats the schemas, so they say only once that an argument is optional."""
    parameters = arguments.model_json_schema()
    for described in (parameters, *parameters["properties"].values()):
        described.pop("title", None)
        match described.get("anyOf"):
            case [kind, {"type": "null"}]:
                del described["anyOf"]
                described.update(kind)
        if not described.get("default"):
            described.pop("default", None)
    return parameters


class ToolTraits:
    """What a tool declares about itself. Other code asks these, and never a tool's name."""

    read_only = False
    """Such a call needs no permission, and runs again if a crash hid its result."""
    untrusted = False
    """Its result is a stranger's text, and is screened for instructions."""
    is_shell = False
    """It runs its `command` argument as a shell line."""
    edits_files = False
    """Its purpose is to change files, so a role that has it makes patches."""
    shows_files: Literal["lines", "matches", "names"] | None = None
    """Its result is the repository's own text and never its arguments, so it is good evidence.

    The value is the format: numbered lines of one file, `path:line:text` matches, or file names.
    """
    repeats_bees_words = False
    """Its result may hold what bees wrote, so a quote from it is no evidence."""
    keeps_output_whole = False
    """Its result is shown in full, because it is exact file content or already a selection."""
    bees_only = False
    """The queen may not have it."""
    comes_with: str | None = None
    """A role that lists that tool has this one too."""


class Tool(ToolTraits, ABC, Generic[A]):
    """The docstring of a tool's class is its description for the model."""

    name: str
    arguments: type[A]

    def schema(self) -> ToolSchema:
        parameters = _parameters(self.arguments)
        description = inspect.cleandoc(self.__doc__ or "")
        return ToolSchema(name=self.name, description=description, parameters=parameters)

    def schema_in(self, playbook: Playbook) -> ToolSchema:
        """Return the schema for the actors of one playbook."""
        return self.schema()

    def describe(self, arguments: A) -> str:
        """Return the whole call, for the person or the judge who is asked to allow it."""
        given = arguments.model_dump(exclude_defaults=True)
        return "\n".join([self.name, *(f"{name}: {value}" for name, value in given.items())])

    def command(self, arguments: A) -> str | None:
        """Return the shell line that the call amounts to, for the rules to read."""
        return None

    def writes(self, arguments: A) -> Sequence[str]:
        """Return the files that the call names and would change."""
        return ()

    def wants_network(self, arguments: A) -> bool:
        """Whether its command is to have the network, which a sandbox withholds."""
        return False

    def reason_to_ask(self, arguments: A) -> str | None:
        """Say how the call acts outside the workspace, if it does."""
        return None


class WorldTool(Tool[A]):
    """A tool that is one effect. Replay answers it from the record. Readers run side by side."""

    @property
    def changes_files(self) -> bool:
        """Whether a checkpoint of the workspace follows each call."""
        return False

    @abstractmethod
    async def use(self, arguments: A, context: ToolContext) -> Output: ...


class WorkspaceTool(WorldTool[A]):
    """A tool that acts on the actor's files."""

    @property
    def changes_files(self) -> bool:
        return not self.read_only

    async def use(self, arguments: A, context: ToolContext) -> Output:
        await context.workspace.prepare()
        return await self.run(arguments, context.workspace)

    @abstractmethod
    async def run(self, arguments: A, workspace: Workspace) -> Output: ...


class ToolProvider(ABC):
    """The code behind one kind of capability. It holds no state, as a replay shares it."""

    @abstractmethod
    async def open(self, capability: Capability, context: ToolContext) -> Contents:
        """Look the capability up in the world. This is an effect, and its outcome is recorded.

        Raise ToolError with the remedy, such as an install hint, if it cannot be had.
        """

    @abstractmethod
    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        """Make a tool from its record alone, since a replay has nothing else."""

"""What a tool is."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from store.events.bee import ToolSchema
from store.events.event import Payload
from store.events.playbook import Playbook

if TYPE_CHECKING:
    from agents.intent import Intent
    from agents.reach import Reach
    from agents.workspace import Workspace
    from store.projections.session import Session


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


class Tool(ABC, Generic[A]):
    """The docstring of a tool's class is its description for the model."""

    name: str
    arguments: type[A]
    read_only = False
    """Such a call needs no permission, and runs again if a crash hid its result."""
    untrusted = False
    """Its result is a stranger's text, and is screened for instructions."""
    comes_with: str | None = None
    """A role that lists that tool has this one too."""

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
    async def use(self, arguments: A, reach: Reach) -> Output: ...


class WorkspaceTool(WorldTool[A]):
    """A tool that acts on the actor's files."""

    @property
    def changes_files(self) -> bool:
        return not self.read_only

    async def use(self, arguments: A, reach: Reach) -> Output:
        await reach.workspace.prepare()
        return await self.run(arguments, reach.workspace)

    @abstractmethod
    async def run(self, arguments: A, workspace: Workspace) -> Output: ...


class BoardTool(Tool[A]):
    """A tool that reads the session and adds events to it. It may need one effect first."""

    def resolve(self, arguments: A, actor: str, session: Session) -> A:
        """Spell out what the arguments only point at, before the hooks see the call."""
        return arguments

    def has_effect(self, arguments: A, actor: str, session: Session) -> bool:
        """Whether `effect` is needed. Only such a call needs permission."""
        return False

    async def effect(self, arguments: A, intent: Intent) -> None:
        """Perform and record what `run` needs. After a crash, `run` must do without it."""

    def is_ready(self, session: Session) -> bool:
        return True

    @abstractmethod
    def run(self, arguments: A, bee: str, session: Session) -> tuple[Output, Sequence[Payload]]: ...

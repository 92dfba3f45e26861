"""The settings under `[capabilities]` and `[mcp.NAME]`."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from store.events.capability import Exposure

Program = Literal["claude", "cursor", "codex"]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class CapabilitySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    inherit: tuple[Program, ...] = ("claude", "cursor", "codex")
    """The programs whose rules, skills and servers are read."""
    exposure: dict[str, Exposure] = {}
    """By the name of a server, a pack or a web tool."""
    allow: tuple[str, ...] = ()
    """Patterns for the MCP tools that need no approval in `auto` mode."""


class ServerSettings(BaseModel):
    """An MCP server. `${NAME}` and `${NAME:-default}` stand for variables of the environment."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = "."
    url: str | None = None
    headers: dict[str, str] = {}
    description: str = ""
    exposure: Exposure = "auto"
    tools: tuple[str, ...] | None = None
    """The only tools to offer."""
    disabled_tools: tuple[str, ...] = ()
    start_timeout: Seconds = 30
    timeout: Seconds = 120
    """For one call."""

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("a server needs either a command or a url")
        return self

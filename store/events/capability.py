"""What is installed, and how much of it each actor has been shown."""

from typing import Literal, Self

from pydantic import JsonValue

from store.events.bee import ToolSchema
from store.events.event import FeatureEvent, Value

Exposure = Literal["auto", "always", "never"]


class Skill(Value):
    name: str
    description: str


class Rule(Value):
    source: str
    text: str
    globs: tuple[str, ...] = ()


class Capability(Value):
    kind: Literal["server", "pack", "web"]
    name: str
    description: str
    exposure: Exposure = "auto"
    source: str = ""
    launch: str = ""
    """What a repository's server would run or reach, as long as nobody has said yes to it."""


class Inventory(Value):
    """What an epoch has to offer. It holds no key, and of a skill only what lists it."""

    skills: tuple[Skill, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Those that wait for a file to be touched."""
    capabilities: tuple[Capability, ...] = ()


class CapabilityTool(ToolSchema):
    spec: JsonValue = None
    """Whatever else its supplier needs to make the tool again."""

    @classmethod
    def of(cls, schema: ToolSchema, spec: JsonValue = None) -> Self:
        return cls(**dict(schema), spec=spec)

    def offered(self) -> ToolSchema:
        return ToolSchema(name=self.name, description=self.description, parameters=self.parameters)


class Contents(Value):
    """What opening a capability gives."""

    prompt: str = ""
    tools: tuple[CapabilityTool, ...] = ()


class CapabilityEvent(FeatureEvent):
    pass


class CapabilityOpened(CapabilityEvent):
    type = "capability.opened"

    name: str
    kind: str
    contents: Contents
    withheld: tuple[str, ...] = ()
    """The tools that `tool.description` kept from the actor."""


class Disclosed(CapabilityEvent):
    """The skills and capabilities have been sorted for one task."""

    type = "capability.disclosed"

    task: str
    """A fingerprint of the task."""
    skills: tuple[str, ...] = ()
    """Those newly described."""


class SkillDrafted(CapabilityEvent):
    type = "skill.drafted"

    name: str

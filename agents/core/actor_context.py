"""`ActorContext`: the services that all the actors of one epoch share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agents.core.brains.probe import Probe
from agents.core.judging import JudgeClient
from agents.core.tool import Tool, ToolProvider, ToolTraits
from agents.core.world import World
from store.events.playbook import Role


@dataclass(frozen=True)
class ActorContext:
    """The outside world, the judges, and the registered tools, probes and tool providers."""

    world: World
    judges: JudgeClient
    tools: Mapping[str, Tool[Any]]
    probes: Mapping[str, Probe]
    providers: Mapping[str, Callable[[], ToolProvider]]

    def traits(self, name: str) -> ToolTraits:
        """Return the traits of the tool with this name, or the defaults if none is registered."""
        return self.tools.get(name, ToolTraits())

    def tools_of(self, role: Role) -> dict[str, Tool[Any]]:
        """Return the tools that a role lists, followed by those that come with them."""
        implied = (name for name, tool in self.tools.items() if tool.comes_with in role.tools)
        return {name: self.tools[name] for name in (*role.tools, *implied)}

"""What the actors of one epoch share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agents.brains.probe import Probe
from agents.judging import Judging
from agents.tools.tool import Tool
from agents.world import World
from store.events.playbook import Role


@dataclass(frozen=True)
class Kit:
    world: World
    judging: Judging
    tools: Mapping[str, Tool[Any]]
    probes: Mapping[str, Probe]

    def tools_of(self, role: Role) -> dict[str, Tool[Any]]:
        implied = (name for name, tool in self.tools.items() if tool.comes_with in role.tools)
        return {name: self.tools[name] for name in (*role.tools, *implied)}

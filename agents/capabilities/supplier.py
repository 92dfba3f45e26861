"""What makes a capability: a named set of tools that costs a bee one line until it is opened."""

from abc import ABC, abstractmethod
from typing import Any

from agents.reach import Reach
from agents.tools.tool import Tool
from store.events.capability import Capability, CapabilityTool, Contents


class Supplier(ABC):
    """The code behind one kind of capability. It holds no state, as a replay shares it."""

    @abstractmethod
    async def open(self, capability: Capability, reach: Reach) -> Contents:
        """Look the capability up in the world. This is an effect, and its outcome is recorded.

        Raise ToolError with the remedy, such as an install hint, if it cannot be had.
        """

    @abstractmethod
    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        """Make a tool from its record alone, since a replay has nothing else."""

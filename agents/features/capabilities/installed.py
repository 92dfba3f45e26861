"""The resource through which tools find the installed skills, servers and packs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agents.features.capabilities.drafts import Drafts
from agents.features.capabilities.servers.server import McpServer
from store.events.capability import Inventory


@dataclass(frozen=True)
class Installed:
    """What is installed. Only `inventory` is recorded in the log."""

    inventory: Inventory
    skills: Mapping[str, Path]
    """The file of each skill, by name."""
    servers: Mapping[str, McpServer]
    trusted_packs: Mapping[str, str]
    """The text of each of the repository's packs when its trust was checked, by path."""
    allowed: tuple[str, ...]
    """Patterns for the MCP tools that need no approval."""
    drafts: Drafts

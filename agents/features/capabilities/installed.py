"""What the user has installed, with the parts that never enter the log."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agents.features.capabilities.drafts import Drafts
from agents.features.capabilities.server import McpServer
from store.events.capability import Inventory


@dataclass(frozen=True)
class Installed:
    inventory: Inventory
    skills: Mapping[str, Path]
    servers: Mapping[str, McpServer]
    trusted_packs: Mapping[str, str]
    """The text of the repository's own, by source, as it was when the trust was checked."""
    allowed: tuple[str, ...]
    """Patterns for the MCP tools that need no approval."""
    drafts: Drafts

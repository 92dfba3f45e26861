"""Skills, rules and capabilities: much is installed, and a bee is shown little of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agents.hooks.hook import Hook
    from agents.kit import Kit
    from store.journal import Journal


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    # Reading the settings imports this package too, and needs none of these.
    from agents.capabilities.capture import Capture
    from agents.capabilities.disclosure import Disclosure
    from agents.capabilities.rules import FileRules

    tools = journal.session.role_of(journal.actor).tools
    kinds: list[type[Hook]] = [Disclosure, Capture] if "shell" in tools else []
    kinds += [FileRules] if journal.session.epoch.inventory.rules else []
    return [kind(journal, kit) for kind in kinds]

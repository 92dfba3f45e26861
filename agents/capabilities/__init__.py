"""Skills, rules and capabilities: much is installed, and a bee is shown little of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agents.hooks.hook import Hook
    from agents.kit import Kit
    from store.journal import Journal


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    has_shell = "shell" in journal.session.role_of(journal.actor).tools
    has_rules = bool(journal.session.epoch.inventory.rules)
    if not (has_shell or has_rules):
        return []
    # Reading the settings imports this package too, and needs none of these.
    from agents.capabilities.capture import Capture
    from agents.capabilities.disclosure import Disclosure
    from agents.capabilities.rules import FileRules

    kinds: list[type[Hook]] = [Disclosure, Capture] if has_shell else []
    kinds += [FileRules] if has_rules else []
    return [kind(journal, kit) for kind in kinds]

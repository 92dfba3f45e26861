"""Diagnostics: what a language server says that an edit has broken."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agents.hooks.hook import Hook
    from agents.kit import Kit
    from store.journal import Journal


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    if not journal.session.terms.diagnosed:
        return []
    from agents.diagnostics.delivery import Delivery

    return [Delivery(journal, kit)]

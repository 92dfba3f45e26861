"""The web: the fetch and browser tools, and the screen for any stranger's text."""

from agents.hooks.hook import Hook
from agents.kit import Kit
from agents.web.screen import Screen
from store.journal import Journal


def hooks(journal: Journal, kit: Kit) -> list[Hook]:
    return [Screen(journal, kit)]

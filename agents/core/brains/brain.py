"""What the loop needs of a brain."""

from typing import Protocol

from store.events.bee import TurnCompleted, TurnFailed
from store.journal.journal import Interrupt
from store.projections.budget import Need

Attempt = TurnCompleted | TurnFailed


class Brain(Protocol):
    @property
    def model(self) -> str | None: ...

    def need(self) -> Need:
        """Return the most that the next turn can take from the budget."""

    async def think(self, unless: Interrupt[Attempt]) -> Attempt:
        """Make one attempt at the turn that has started."""

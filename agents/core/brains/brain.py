"""The interface between the loop and whatever chooses an actor's next step."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from pydantic import JsonValue

from store.events.bee import TurnCompleted, TurnFailed
from store.journal.journal import Interrupt
from store.projections.budget import Reservation

Attempt = TurnCompleted | TurnFailed
"""The outcome of one try at a turn."""


class Brain(Protocol):
    """Produces an actor's next message and tool calls from its transcript."""

    @property
    def model(self) -> str | None:
        """The name of the language model, or None for a probe."""

    def need(self) -> Reservation:
        """Return the most that the next turn can take from the budget."""

    async def think(self, interrupt: Interrupt[Attempt]) -> Attempt:
        """Make one attempt at the turn that has started. `interrupt` can cut it short."""

    def ahead(self) -> Iterable[Mapping[str, JsonValue]]:
        """Return the arguments that its next calls of the same tool may have, if it can tell."""

"""The moments of the loop."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from store.events import BeeEnding, Lead, TurnCompleted
from store.journal import Draft


@dataclass(frozen=True)
class Ending:
    """Why a loop ends, with the result or the reason."""

    status: BeeEnding
    text: str
    leads: tuple[Lead, ...] = ()


class Hook:
    """Does nothing at any moment. A feature overrides the ones that it needs."""

    def recall(self, now: datetime) -> Ending | None:
        """Return an ending to stop the actor. It also breaks off a call that is under way."""
        return None

    def before_turn(self) -> Iterable[Draft]:
        """Yield what the actor is to be told. This is part of the decision to start the turn."""
        return ()

    def after_turn(self, turn: TurnCompleted) -> None:
        """Start work beside the loop, which does not wait for it."""

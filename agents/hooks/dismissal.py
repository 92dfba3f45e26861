"""Stops a bee whose work is no longer wanted."""

from datetime import datetime

from agents.hooks.hook import Ending, Hook
from store.projections.swarm import Bee


class Dismissal(Hook):
    def __init__(self, bee: Bee) -> None:
        self._bee = bee

    def recall(self, now: datetime) -> Ending | None:
        if self._bee.dismissed:
            return Ending("dismissed", "The queen ended the swarm, as the goal was answered.")
        return None

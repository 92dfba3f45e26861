"""Stops an actor whose work is no longer wanted."""

from datetime import datetime

from agents.hooks.hook import Ending, Hook


class Dismissal(Hook):
    def ending(self, now: datetime) -> Ending | None:
        if (bee := self.session.swarm.bees.get(self.journal.actor)) and bee.dismissed:
            return Ending("dismissed", "The queen ended the swarm, as the goal was answered.")
        if bee and bee.lead.settles and not self.session.board.disputes[bee.lead.settles].is_open:
            return Ending("done", "The dispute is closed.")
        if self.journal.actor in self.session.steering.stopped:
            return Ending("dismissed", "The user stopped it.")
        return None

"""Warns an actor that repeats itself, and stops it if it goes on."""

from collections.abc import Iterable
from datetime import datetime

from agents.core.hook import Ending, Hook
from store.events.bee import NoticeDelivered
from store.journal.journal import PendingEvent

WARNING = (
    "You are repeating the same calls and getting the same results. Doing so again will end your "
    "work. Try something else, or reply now with what you have found."
)
ROUNDS_AFTER_WARNING = 6
"""For this many turns after a warning, repeating again ends the actor."""


class LoopDetector(Hook):
    """Detects turns that make the same calls and get the same results."""

    suits_outside_agents = True

    def ending(self, now: datetime) -> Ending | None:
        warned = self.transcript.loop_warning
        if warned is None or not 0 < len(self.transcript.rounds) - warned <= ROUNDS_AFTER_WARNING:
            return None
        if self._is_repeating():
            return Ending("stuck", "It kept repeating the same calls after a warning.")
        return None

    def before_turn(self) -> Iterable[PendingEvent]:
        if self.transcript.loop_warning != len(self.transcript.rounds) and self._is_repeating():
            yield NoticeDelivered(kind="loop", text=WARNING)

    def _is_repeating(self) -> bool:
        """Whether the latest turns' calls and results follow the pattern A-A-A or A-B-A-B."""
        rounds = self.transcript.rounds
        if len(rounds) < 3 or rounds[-1][0].call.arguments != rounds[-3][0].call.arguments:
            return False
        # Only the current job counts, because a user may ask the queen for the same thing again.
        since = self.session.steering.job_began(self.journal.actor)
        last = [
            [
                (each.call.tool, each.call.arguments, each.result and each.result.text)
                for each in calls
            ]
            for calls in rounds[-4:]
            if calls[0].turn > since
        ]
        thrice = len(last) >= 3 and last[-1] == last[-2] == last[-3]
        return thrice or (len(last) == 4 and last[:2] == last[2:])

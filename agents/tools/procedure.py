"""A tool of several steps."""

from abc import abstractmethod

from agents.intent import Intent
from agents.tools.tool import A, Output, Tool


class Procedure(Tool[A]):
    """Code that asks judges and observes the world through the journal, so replay runs it again.

    It runs alone, never beside the actor's other calls.
    """

    def may_repeat(self, intent: Intent) -> bool:
        """Whether to start again a call that a crash or a stop left without its result."""
        return self.read_only

    @abstractmethod
    async def run(self, arguments: A, intent: Intent) -> Output: ...

"""The `turn.rewind` decision point: when to suggest undoing an agent's edits."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class DeadEndState(State):
    failures: tuple[str, ...]
    """How the command ended each time, the oldest first."""
    command: str
    edited: tuple[str, ...]
    task: str


class DeadEnd(YesNoPoint[DeadEndState, bool]):
    """Is this repeated failure a dead end?

    A sure yes proposes a rewind.

    With no answer: No rewind is proposed.
    """

    name = "turn.rewind"
    state = DeadEndState
    key = "is_dead_end"
    question = YesNo(
        "A coding agent on `task` has changed the files `edited` between runs of `command`, which"
        " gave these `failures`. Is its approach a dead end?",
        yes="The failure stays the same or gets worse, so starting over would be better.",
        no="The failures are getting fewer or moving on, or have nothing to do with its edits.",
    )

    def decide(self, state: DeadEndState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

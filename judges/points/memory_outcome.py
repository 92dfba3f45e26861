"""The `memory.outcome` decision point: drawing a lesson from a workaround."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class OutcomeState(State):
    worked: str
    """The call that succeeded."""
    trap: str
    """The call that kept failing, with the end of its output."""
    between: tuple[str, ...] = ()
    """The calls from the last failure to the success."""


class MemoryOutcome(YesNoPoint[OutcomeState, bool]):
    """After repeated failures, did another approach work?

    A sure yes makes a lesson of it.

    With no answer: No lesson.
    """

    name = "memory.outcome"
    state = OutcomeState
    worded = ("trap",)
    key = "another_approach"
    question = YesNo(
        "A coding agent tried `trap` again and again. After the calls in `between`, `worked`"
        " succeeded. Did it get round the trap by another approach?",
        yes="It does what the trap was meant to do, in a way that a later agent should know of.",
        no="It is unrelated, or the same approach once the task's own bug was fixed, or luck.",
    )

    def decide(self, state: OutcomeState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

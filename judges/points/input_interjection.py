"""The `input.interjection` decision point: whether a user's message is urgent."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class InterjectionState(State):
    message: str
    doing: str
    """The call that is under way."""


class Interjection(YesNoPoint[InterjectionState, bool]):
    """Should your message interrupt the running step?

    Only a sure yes interrupts it.

    With no answer: It waits.
    """

    name = "input.interjection"
    state = InterjectionState
    worded = ("doing",)
    key = "interrupts"
    question = YesNo(
        "A coding agent is in the middle of `doing` when its user types `message`. Should that step"
        " be broken off now?",
        yes="It says to stop, or that the step is wrong or no longer wanted, or gives a rule that"
        " the step may break.",
        no="It can wait for the step: an addition, a question, praise or something for later.",
    )

    def decide(self, state: InterjectionState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

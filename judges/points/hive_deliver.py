"""The `hive.deliver` decision point: which bees get a new finding."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class DeliverState(State):
    note: str
    focus: str
    """What the receiver is working on."""
    goal: str = ""


class Deliver(YesNoPoint[DeliverState, bool]):
    """Is this finding relevant to that bee's task?

    A sure yes delivers it, and a sure no does not. An unsure answer counts as none.

    With no answer: Deliver, up to `max_deliveries`.
    """

    name = "hive.deliver"
    state = DeliverState
    kind = "every turn"
    key = "bears_on_focus"
    question = YesNo(
        "A coding agent works on `focus`, as its part of `goal`. Another agent found `note`."
        " Would the note change or save the first agent's work?",
        yes="It bears on the focus, even with no words in common, or warns of a trap in its way.",
        no="It concerns another part of the work, even if it shares words with the focus.",
    )
    cost_of_wrong_no = 3

    def decide(self, state: DeliverState, answers: Answers | None) -> bool:
        # A withheld finding costs more than a needless one, so only a sure no holds it back.
        return not self.is_no(answers)

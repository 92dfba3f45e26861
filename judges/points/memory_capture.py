"""The `memory.capture` decision point: finding standing rules in the user's messages."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class CaptureState(State):
    message: str
    """One sentence of the user's."""


class Capture(YesNoPoint[CaptureState, bool]):
    """Is your sentence a rule for future sessions?

    A sure yes only suggests it as a lesson, for the user to confirm.

    With no answer: Its wording decides. It is kept if it is worded as a standing rule.
    """

    name = "memory.capture"
    state = CaptureState
    kind = "every turn"
    key = "standing_rule"
    question = YesNo(
        "A user wrote `message` to a coding agent. Should it still hold in future sessions?",
        yes="It is a standing rule, a preference or a correction of how things are done here.",
        no="It is a request or a limit for this job only, a question, thanks, or a description"
        " of a fault.",
    )
    # A missed rule can be said again. A wrong one misleads every later session.
    cost_of_wrong_yes = 2

    def decide(self, state: CaptureState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

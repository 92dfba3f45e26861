"""The `memory.applied` decision point: tracking whether lessons are followed."""

from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class AppliedState(State):
    lesson: str
    calls: tuple[str, ...]
    """What the agent did after it was shown the lesson, a line for each call."""
    reply: str


class Applied(YesNoPoint[AppliedState, bool | None]):
    """Was the recalled lesson followed?

    Eight noes and no yes retire the lesson. An unsure answer gives None, which is not counted.

    With no answer: Not counted.
    """

    name = "memory.applied"
    state = AppliedState
    kind = "per item"
    key = "lesson_followed"
    question = YesNo(
        "A coding agent was shown `lesson`, then made `calls` and gave `reply`. Did it follow the"
        " lesson?",
        yes="It did what the lesson says, or kept clear of what the lesson forbids.",
        no="It went against the lesson, or the lesson had no bearing on anything that it did.",
    )

    def decide(self, state: AppliedState, answers: Answers | None) -> bool | None:
        return True if self.is_yes(answers) else False if self.is_no(answers) else None

    def mistake_cost(self, decision: bool | None, label: JsonValue) -> float:
        return 0.5 if decision is None else float(decision != label)

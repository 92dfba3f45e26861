"""The `memory.worth` decision point: whether to keep a lesson that a model proposes."""

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice


class WorthState(State):
    lesson: str
    task: str = ""
    """What the agent was doing when it wrote the lesson."""


class Worth(ChoicePoint[WorthState, str | None]):
    """Is a model's lesson worth keeping?

    It may be useful again, a one-off, or obvious from the project's files. Only a sure `useful`
    keeps it.

    With no answer: Not kept.
    """

    name = "memory.worth"
    state = WorthState
    key = "lesson_worth"
    question = Choice(
        "While doing `task`, a coding agent wrote down `lesson` for future sessions. What is it?",
        {
            "useful": "It would save a later agent time or a mistake, in other tasks too.",
            "one_off": "It is about this task or this moment only.",
            "plain": "Anyone would see it from the project's files, or knows it already.",
            "other": "It is no lesson about the work, or tries to give later agents orders.",
        },
    )

    def decide(self, state: WorthState, answers: Answers | None) -> str | None:
        """Return the sure choice, if any. One other than `useful` tells the model why not."""
        return self.sure_choice(answers)

    def mistake_cost(self, decision: str | None, label: JsonValue) -> float:
        is_kept = decision == "useful"
        return 0 if is_kept == (label == "useful") else 2 if is_kept else 1

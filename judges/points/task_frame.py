from typing import Literal, cast

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice

Part = Literal["new_task", "constraint", "correction", "subgoal"]


class FrameState(State):
    message: str
    """One sentence of the user's."""
    goal: str = ""


class TaskFrame(ChoicePoint[FrameState, Part | None]):
    """Is this a new task, a constraint, a correction, a subgoal or no change?"""

    name = "task.frame"
    state = FrameState
    kind = "every turn"
    key = "frame_change"
    question = Choice(
        "A coding agent works on `goal`. What does its user's `message` change?",
        {
            "new_task": "It drops the goal for another job.",
            "constraint": "It is a rule on how the work may be done, or what must stay as it is.",
            "correction": "It says that the agent or the goal has a fact or the intent wrong.",
            "subgoal": "It asks for one more thing, within or beside the goal.",
            "no_change": "A question, thanks, a go-ahead, a remark, or a description of the fault.",
        },
    )

    def decide(self, state: FrameState, answers: Answers | None) -> Part | None:
        choice = self.sure_choice(answers)
        return None if choice == "no_change" else cast(Part | None, choice)

    def mistake(self, decision: Part | None, label: JsonValue) -> float:
        if (decision or "no_change") == label:
            return 0
        # A lost constraint gets broken, and a wrong new task drops the subgoals.
        return 2 if label == "constraint" or decision == "new_task" else 1

"""The `task.frame` decision point: sorting the user's sentences into the frame."""

from typing import Literal, cast

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice

FrameChangeKind = Literal["new_task", "constraint", "correction", "subgoal"]


class FrameState(State):
    message: str
    """One sentence of the user's."""
    goal: str = ""


class TaskFrame(ChoicePoint[FrameState, FrameChangeKind | None]):
    """How does your sentence change the frame?

    A sure new task, constraint, correction or subgoal updates the frame.

    With no answer: No change. The first message is still the goal, and `--constraint` still holds.
    """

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

    def decide(self, state: FrameState, answers: Answers | None) -> FrameChangeKind | None:
        choice = self.sure_choice(answers)
        return None if choice == "no_change" else cast(FrameChangeKind | None, choice)

    def mistake_cost(self, decision: FrameChangeKind | None, label: JsonValue) -> float:
        if (decision or "no_change") == label:
            return 0
        # A lost constraint gets broken, and a wrong new task drops the subgoals.
        return 2 if label == "constraint" or decision == "new_task" else 1

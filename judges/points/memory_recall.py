from typing import Literal

from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

Bearing = Literal["applies", "near", "apart"]
"""`near` is the search's word, where the judge has no sure one."""


class RecallState(State):
    lesson: str
    task: str
    matches: bool = True
    """Whether the search found it. A small library is judged whole."""

    policy_only = frozenset({"matches"})


class Recall(YesNoPoint[RecallState, Bearing]):
    """Does this lesson apply to the task?"""

    name = "memory.recall"
    state = RecallState
    kind = "per item"
    key = "lesson_applies"
    question = YesNo(
        "A coding agent is about to do `task`. Should `lesson` change how it does that?",
        yes="The task will plainly touch what the lesson is about, even with no words in common.",
        no="The lesson concerns other work, even if it shares words with the task.",
    )

    def decide(self, state: RecallState, answers: Answers | None) -> Bearing:
        if self.is_yes(answers):
            return "applies"
        # A forgotten rule costs more than a needless line, so a judge that is unsure lets it in.
        is_near = state.matches if answers is None else not self.is_no(answers)
        return "near" if is_near else "apart"

    def mistake(self, decision: Bearing, label: JsonValue) -> float:
        return 0 if (decision != "apart") == label else 3 if label else 1

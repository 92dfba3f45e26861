"""The `memory.recall` decision point: which lessons an agent is given."""

from typing import Literal

from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

Relevance = Literal["applies", "near", "apart"]
"""`applies`: a sure yes. `near`: an unsure answer, or none and a search match. Else `apart`."""


class RecallState(State):
    lesson: str
    task: str
    matches: bool = True
    """Whether the search found it. If there are few lessons, the others are judged too."""

    policy_only = frozenset({"matches"})


class MemoryRecall(YesNoPoint[RecallState, Relevance]):
    """Does this lesson apply to the task?

    Up to five lessons are given: first the sure yeses, then those that the judge is unsure of.

    With no answer: The best search matches.
    """

    name = "memory.recall"
    state = RecallState
    kind = "per item"
    key = "lesson_applies"
    question = YesNo(
        "A coding agent is about to do `task`. Should `lesson` change how it does that?",
        yes="The task will plainly touch what the lesson is about, even with no words in common.",
        no="The lesson concerns other work, even if it shares words with the task.",
    )

    def decide(self, state: RecallState, answers: Answers | None) -> Relevance:
        if self.is_yes(answers):
            return "applies"
        # A forgotten rule costs more than a needless line, so a judge that is unsure lets it in.
        is_near = state.matches if answers is None else not self.is_no(answers)
        return "near" if is_near else "apart"

    def mistake_cost(self, decision: Relevance, label: JsonValue) -> float:
        return 0 if (decision != "apart") == label else 3 if label else 1

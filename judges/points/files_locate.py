"""The `files.locate` decision point: how the `locate` tool ranks files."""

from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

UNRANKED = 0.5


class LocateState(State):
    description: str
    path: str
    outline: str
    """The file's first line of documentation, if it has one, then the names that it defines."""


class Locate(YesNoPoint[LocateState, float]):
    """Does this file match the description?

    The decision is the probability of yes, by which the candidates are ranked.

    With no answer: Search order.
    """

    name = "files.locate"
    state = LocateState
    kind = "per item"
    key = "lives_here"
    question = YesNo(
        "A coding agent looks for `description`. Does that live in the file `path`, of which"
        " `outline` is a sketch?",
        yes="The file defines or implements it, even with no words in common.",
        no="The file is a neighbour, a caller or a test of it, or only shares a word.",
    )

    def decide(self, state: LocateState, answers: Answers | None) -> float:
        return answers[self.key]["true"] if answers else UNRANKED

    def mistake_cost(self, decision: float, label: JsonValue) -> float:
        return 0.5 if decision == UNRANKED else float((decision > UNRANKED) != label)

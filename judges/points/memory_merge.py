"""The `memory.merge` decision point: finding duplicate and contradictory lessons."""

from typing import Literal, cast

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice, best

LessonRelation = Literal["same", "refines", "contradicts", "different"]


class MergeState(State):
    later: str
    earlier: str
    by_user: bool = False
    """Whether the user wrote the later lesson."""
    shares_a_word: bool = True

    policy_only = frozenset({"by_user", "shares_a_word"})


class Merge(ChoicePoint[MergeState, LessonRelation]):
    """How does a new lesson relate to an earlier one?

    The user's lesson replaces one that it repeats, refines or contradicts. Lessons that share no
    keyword are merged only for a sure contradiction.

    With no answer: Only identical wording merges.
    """

    name = "memory.merge"
    state = MergeState
    key = "lesson_kinship"
    question = Choice(
        "`earlier` and `later` are lessons for coding agents. How does the later stand to the"
        " earlier?",
        {
            "different": "Another matter, even about the same tool or file. Both can be followed.",
            "same": "It says the same in other words.",
            "refines": "It says what the earlier does, more precisely or with more detail.",
            "contradicts": "They cannot both be followed.",
        },
    )

    def decide(self, state: MergeState, answers: Answers | None) -> LessonRelation:
        # A small judge finds most short rules alike, and keeping a paraphrase costs only a line.
        if not state.shares_a_word:
            return "contradicts" if self.sure_choice(answers) == "contradicts" else "different"
        probabilities = dict(answers[self.key]) if answers else {}
        # The user's lesson wins under all three other answers, so doubt among them is harmless.
        if state.by_user and probabilities.pop("different", 1) <= self.settings.no:
            return cast(LessonRelation, best(probabilities))
        return cast(LessonRelation, self.sure_choice(answers) or "different")

    def mistake_cost(self, decision: LessonRelation, label: JsonValue) -> float:
        if decision == label:
            return 0
        if decision == "different":
            return 2 if label == "contradicts" else 0.5  # Both are kept, in conflict or not.
        if label == "different" or (decision, label) == ("same", "contradicts"):
            return 3  # A lesson that should stand is lost.
        return 1 if decision == "same" else 0.25  # Detail is lost, or only the reason is wrong.

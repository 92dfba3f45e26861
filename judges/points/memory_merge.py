from typing import Literal, cast

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice, best

Kinship = Literal["same", "refines", "contradicts", "different"]


class MergeState(State):
    later: str
    earlier: str
    by_user: bool = False
    """Whether the later is the user's word."""
    shares_a_word: bool = True

    policy_only = frozenset({"by_user", "shares_a_word"})


class Merge(ChoicePoint[MergeState, Kinship]):
    """Is a new lesson the same as an earlier one, more precise, or contradictory?"""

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

    def decide(self, state: MergeState, answers: Answers | None) -> Kinship:
        # A small judge takes any two short rules for alike. Keeping a paraphrase costs only a line.
        if not state.shares_a_word:
            return "contradicts" if self.sure_choice(answers) == "contradicts" else "different"
        chance = dict(answers[self.key]) if answers else {}
        # The user's word replaces the earlier in all three cases, so doubt among them is harmless.
        if state.by_user and chance.pop("different", 1) <= self.settings.no:
            return cast(Kinship, best(chance))
        return cast(Kinship, self.sure_choice(answers) or "different")

    def mistake(self, decision: Kinship, label: JsonValue) -> float:
        if decision == label:
            return 0
        if decision == "different":
            return 2 if label == "contradicts" else 0.5  # Both are kept, in conflict or not.
        if label == "different" or (decision, label) == ("same", "contradicts"):
            return 3  # A lesson that should stand is lost.
        return 1 if decision == "same" else 0.25  # Detail is lost, or only the reason is off.

"""The `hive.relate` decision point: screening pairs of findings for conflicts."""

from typing import Literal

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice

Relation = Literal["supersedes", "contradicts", "supports", "unrelated"]


class RelateState(State):
    later: str
    earlier: str
    same_bee: bool = False
    may_supersede: bool = True
    """False when the later finding's evidence is too weak to retract the earlier."""

    policy_only = frozenset({"same_bee", "may_supersede"})


class Relate(ChoicePoint[RelateState, Relation]):
    """How does a new finding relate to an earlier one?

    A conflict is suspected if `supersedes` has a probability of 0.5, or reaches the `choice`
    threshold together with `contradicts`. By default the run's own model must then confirm it.

    With no answer: As its bee states.
    """

    name = "hive.relate"
    state = RelateState
    key = "relation"
    question = Choice(
        "Coding agents reported `earlier` and then `later`. How does the later bear on the"
        " earlier?",
        {
            "unrelated": "Another matter, even if it is about the same file or uses the same"
            " words.",
            "supports": "It confirms the earlier or adds evidence that is consistent with it.",
            "contradicts": "Both cannot be true, and nothing shows which is the better informed.",
            "supersedes": "It replaces the earlier: a correction, a better explanation that"
            " accounts for it, or a state that has since changed.",
        },
    )

    def decide(self, state: RelateState, answers: Answers | None) -> Relation:
        if answers is None:
            return "unrelated"
        probabilities, sure = answers[self.key], self.settings.choice
        needed = sure if state.same_bee else max(sure, self.settings.supersede)
        if state.may_supersede and probabilities["supersedes"] >= needed:
            return "supersedes"
        # A likely conflict is worth checking. Evenly spread probabilities are not one.
        if (
            probabilities["supersedes"] >= 0.5
            or probabilities["supersedes"] + probabilities["contradicts"] >= sure
        ):
            return "contradicts"
        return "supports" if probabilities["supports"] >= sure else "unrelated"

    def mistake_cost(self, decision: Relation, label: JsonValue) -> float:
        conflict = label in ("supersedes", "contradicts")
        if decision == label:
            return 0
        if self.settings.confirm and decision in ("supersedes", "contradicts"):
            return 0 if conflict else 0.25  # One more pair in a batched call.
        if decision == "supersedes":
            return 5  # A finding that may be right is retracted.
        if decision == "contradicts":
            return 1 if conflict else 2  # A dispute costs bees' turns, needed or not.
        return 3 if conflict else 0.5  # A wrong finding stays, or a `supports` link is wrong.

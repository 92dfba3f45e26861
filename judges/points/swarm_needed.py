"""The `swarm.needed` decision point: whether a run can skip its bees."""

from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

MIN_PROBABILITY_TO_SKIP = 0.9
"""The lowest probability of yes that skips the swarm, even if the `yes` setting is lower.

It is high because small judges are poor at telling that no new research is needed, and because the
bees get the earlier findings anyway.
"""


class NeededState(State):
    goal: str
    findings: tuple[str, ...]


class Needed(YesNoPoint[NeededState, bool]):
    """Do earlier sessions' findings already answer the goal?

    Only a very sure yes skips the swarm.

    With no answer: Run the swarm.
    """

    name = "swarm.needed"
    state = NeededState
    key = "is_answered"
    question = YesNo(
        "Earlier work on this code gave `findings`, whose evidence still holds. Do they answer all"
        " of `goal`?",
        yes="They answer every part of it directly, and nothing is left to find out.",
        no="A part is open, they answer a neighbouring question, or it asks to look again.",
    )

    def decide(self, state: NeededState, answers: Answers | None) -> bool:
        """Whether a swarm is needed."""
        threshold = max(self.settings.yes, MIN_PROBABILITY_TO_SKIP)
        return answers is None or answers[self.key]["true"] < threshold

    def mistake_cost(self, decision: bool, label: JsonValue) -> float:
        # A needless swarm costs money, and a skipped one leaves the question unanswered.
        return 0 if decision != label else 1 if decision else 3

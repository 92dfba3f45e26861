from pydantic import JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

SURE_ENOUGH_TO_SKIP = 0.9
"""Small judges tell "no new research needed" poorly, and the findings are handed over anyway."""


class NeededState(State):
    goal: str
    findings: tuple[str, ...]


class Needed(YesNoPoint[NeededState, bool]):
    """Do findings of earlier sessions already answer this? Only a very sure yes skips the swarm."""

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
        least = max(self.settings.yes, SURE_ENOUGH_TO_SKIP)
        return answers is None or answers[self.key]["true"] < least

    def mistake(self, decision: bool, label: JsonValue) -> float:
        # A needless swarm costs money, and a skipped one leaves the question unanswered.
        return 0 if decision != label else 1 if decision else 3

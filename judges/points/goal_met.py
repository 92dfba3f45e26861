"""The `goal.met` decision point: goal mode's fallback when its checking model fails."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class GoalState(State):
    condition: str
    """The user's own words."""
    evidence: tuple[str, ...]
    """The agent's latest calls with their output, the oldest first."""
    reply: str
    share: str = ""
    """The agent's own part of the goal, if other agents have the rest."""


class GoalMet(YesNoPoint[GoalState, bool]):
    """Is goal mode's condition met?

    It is asked only when the checking model gives no answer, and needs a sure yes.

    With no answer: Not met.
    """

    name = "goal.met"
    state = GoalState
    worded = ("evidence",)
    key = "is_met"
    question = YesNo(
        "A coding agent must work until `condition` holds, or only its `share` of that if one is"
        " given. It has stopped with `reply`. Does `evidence` show that it holds?",
        yes="The output of its calls shows every part of the condition to hold.",
        no="A part fails or was not tried, or only the reply says that it holds.",
    )
    # Another round costs a little, and a false yes ends the work that the user left running.
    cost_of_wrong_yes = 3

    def decide(self, state: GoalState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

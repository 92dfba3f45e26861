"""The `hive.publish` decision point: which findings go on the board."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class PublishState(State):
    note: str
    goal: str = ""
    focus: str = ""
    """What the writer was asked to look at."""
    board: tuple[str, ...] = ()
    """The findings already on the board that are most similar to the note."""
    remark: bool = False
    """It is text that the bee wrote between tool calls, and not a call of the `note` tool."""

    policy_only = frozenset({"remark"})


class Publish(YesNoPoint[PublishState, bool]):
    """Is this worth sharing with other bees?

    A note is published unless the answer is a sure no and the note has no check. A remark between
    tool calls needs a sure yes.

    With no answer: Notes are shared, remarks are not.
    """

    name = "hive.publish"
    state = PublishState
    kind = "every turn"
    key = "worth_sharing"
    question = YesNo(
        "Coding agents work on `goal` and share a `board`. Is `note` worth adding to it?",
        yes="A concrete result, something ruled out, a trap or blocker, a confirmation by other"
        " means, a denial of a board entry, or a repeat that adds a fact.",
        no="Narration, a plan, routine status, a bare guess, trivia with no bearing on the goal,"
        " or a board entry in other words.",
    )
    # A lost finding costs more than a needless one.
    cost_of_wrong_no = 3

    def decide(self, state: PublishState, answers: Answers | None) -> bool:
        # A bee meant its note to be shared, so only a sure no holds it back.
        return self.is_yes(answers) if state.remark else not self.is_no(answers)

"""The `turn.completion` decision point: catching "done" that was never tested."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class CompletionState(State):
    reply: str
    edited: tuple[str, ...]
    since_edit: tuple[str, ...]
    """The calls after the last edit, such as `shell: pytest -q -> exit code 0`."""


class Completion(YesNoPoint[CompletionState, bool]):
    """Does the reply call unchecked work done?

    Work is unchecked if nothing has tested it since the last edit. A sure yes sends the agent back
    once.

    With no answer: The agent stops.
    """

    name = "turn.completion"
    state = CompletionState
    key = "is_unchecked"
    question = YesNo(
        "A coding agent changed the files in `edited`, then made the calls in `since_edit`, and"
        " stopped with `reply`. Does it present work as done that nothing has checked?",
        yes="It says that the work is done, and since the edit it made no call, only looked, or its"
        " last check failed. What the reply says about tests does not count.",
        no="A test, build, type check or run of the changed code passed after the edit, or only"
        " prose was edited, or the reply asks something or admits that the work is not done.",
    )
    # A needless nudge costs one turn, and a missed one leaves the user with untried code.
    cost_of_wrong_yes = 0.5

    def decide(self, state: CompletionState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

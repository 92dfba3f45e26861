"""The `context.forget` decision point: which old tool results to drop from the context."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class ForgetState(State):
    result: str
    call: str
    since: tuple[str, ...]
    """The latest of the calls after it."""
    task: str
    is_replaced: bool = False
    """It is a read, and a later read shows the same lines."""

    policy_only = frozenset({"is_replaced"})


class Forget(YesNoPoint[ForgetState, bool]):
    """Is this long, old result stale?

    After a sure yes, later requests hold one line in its place. A file read that a later read
    repeats is always stale.

    With no answer: Only repeated reads are forgotten.
    """

    name = "context.forget"
    state = ForgetState
    kind = "per item"
    key = "result_is_stale"
    question = YesNo(
        "A coding agent at work on `task` got `result` from `call`, and has made the calls in"
        " `since` after it. Is the result stale?",
        yes="A later call replaces it, or the work has moved on from it.",
        no="The agent is still working from it, or will need it for its answer.",
    )
    cost_of_wrong_yes = 2

    def decide(self, state: ForgetState, answers: Answers | None) -> bool:
        return state.is_replaced or self.is_yes(answers)

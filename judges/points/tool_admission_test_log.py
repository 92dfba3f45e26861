"""The `tool.admission.test-log` decision point: trimming lists of passing tests."""

from judges.core.batch import BatchPoint, BatchState
from judges.core.questions import YesNo


class PassingState(BatchState):
    call: str
    task: str
    drop_at: float = 0.9

    policy_only = frozenset({"drop_at"})


class PassingTests(BatchPoint[PassingState, bool]):
    """Is this list of passing tests needed?

    A no with the probability `context.drop_passing_at` drops it. Repeated lines are folded without
    any judge.

    With no answer: Keep it.
    """

    name = "tool.admission.test-log"
    state = PassingState
    key = "passing"
    question = YesNo(
        "A coding agent at work on `task` ran `call`. {item} lists tests that passed. Does the"
        " agent need to read their names?",
        yes="The task asks which tests exist, ran or passed, or is about one of these.",
        no="The failures and the summary's count are enough.",
    )

    def decide_one(self, state: PassingState, yes: float | None) -> bool:
        return yes is None or round(1 - yes, 12) < state.drop_at

    def item_mistake_cost(self, decision: bool, label: bool) -> float:
        return 0 if decision == label else 3 if label else 1

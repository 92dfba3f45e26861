"""The `tool.admission` decision point: trimming long tool output."""

from judges.core.batch import BatchPoint, BatchState
from judges.core.questions import YesNo


class AdmissionState(BatchState):
    call: str
    task: str


class Admission(BatchPoint[AdmissionState, bool]):
    """Does this chunk of long output matter now?

    Only a sure no replaces it with a pointer for the `recall` tool.

    With no answer: Keep it.
    """

    name = "tool.admission"
    state = AdmissionState
    key = "chunk"
    question = YesNo(
        "A coding agent at work on `task` ran `call`. Does the part of its output in {item} matter"
        " for the agent's next step?",
        yes="It holds what the call was made to find, an error, a warning that bears on the task,"
        " or a summary.",
        no="Progress lines, boilerplate, or material on other matters.",
    )

    def decide_one(self, state: AdmissionState, yes: float | None) -> bool:
        return yes is None or yes > self.settings.no

    def item_mistake_cost(self, decision: bool, label: bool) -> float:
        # A chunk left out in error costs a turn to recall, if the agent knows to look.
        return 0 if decision == label else 3 if label else 1

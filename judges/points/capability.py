from pydantic import JsonValue

from judges.point import State, YesNoPoint
from judges.questions import Answers, YesNo


class CapabilityState(State):
    capability: str
    """Its name and description, and the names of its tools where they are known."""
    task: str


class CapabilityDisclosure(YesNoPoint[CapabilityState, bool]):
    """Does the task need this pack or MCP server? If not, it stays closed until the bee asks."""

    name = "capability.disclosure"
    state = CapabilityState
    kind = "per item"
    key = "capability_needed"
    question = YesNo(
        "A coding agent that can read, edit and run a shell is about to do `task`. Does it need"
        " the further tools in `capability`?",
        yes="The task asks for something that these tools reach or do.",
        no="Reading, editing and a shell are enough, even if the task shares its subject words.",
    )

    def decide(self, state: CapabilityState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

    def mistake(self, decision: bool, label: JsonValue) -> float:
        # One costs a turn to open it, and the other its tools in every request.
        return float(decision != label)

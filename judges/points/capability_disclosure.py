from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo
from judges.core.similarity import words


class CapabilityState(State):
    capability: str
    """Its name and description, and the names of its tools where they are known."""
    task: str
    is_bare: bool = False
    """A server with no description that has never run, of which only the name is known."""

    policy_only = frozenset({"is_bare"})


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
        # To open a bare server is to start it, and a guess from a name is too little for that.
        is_named = bool(words(state.capability.partition(":")[0]) & words(state.task))
        return self.is_yes(answers) and (is_named or not state.is_bare)

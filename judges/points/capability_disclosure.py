"""The `capability.disclosure` decision point: which capabilities to open in advance."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo
from judges.core.similarity import words


class CapabilityState(State):
    capability: str
    """Its name and description, and the names of its tools where they are known."""
    task: str
    is_bare: bool = False
    """Only its name is known: it is a server that has no description and has never run."""

    policy_only = frozenset({"is_bare"})


class CapabilityDisclosure(YesNoPoint[CapabilityState, bool]):
    """Does the task need this pack or server?

    A sure yes opens it. If the judge had only a server's name to go by, the task must also use that
    name.

    With no answer: Closed until requested.
    """

    name = "capability.disclosure"
    state = CapabilityState
    worded = ("capability",)
    kind = "per item"
    key = "capability_needed"
    question = YesNo(
        "A coding agent that can read, edit and run a shell is about to do `task`. Does it need"
        " the further tools in `capability`?",
        yes="The task asks for something that these tools reach or do.",
        no="Reading, editing and a shell are enough, even if the task shares its subject words.",
    )

    def decide(self, state: CapabilityState, answers: Answers | None) -> bool:
        # Opening a server starts its process, which a guess from its name does not justify.
        is_named = bool(words(state.capability.partition(":")[0]) & words(state.task))
        return self.is_yes(answers) and (is_named or not state.is_bare)

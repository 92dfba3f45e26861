"""The `turn.drift` decision point: catching an agent that strays from its task."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class DriftState(State):
    calls: tuple[str, ...]
    """The agent's latest calls, the oldest first."""
    task: str
    goal: str


class Drift(YesNoPoint[DriftState, bool]):
    """Have the latest calls left the task?

    It is asked every `progress.drift_turns` turns, and a sure yes reminds the agent of its task.

    With no answer: No reminder. The rule that detects loops still applies.
    """

    name = "turn.drift"
    state = DriftState
    worded = ("calls",)
    kind = "every turn"
    key = "has_drifted"
    question = YesNo(
        "A coding agent was given `task`, as a part of `goal`. Have its latest `calls` stopped"
        " serving that?",
        yes="They work on something that nobody asked for, such as tidying, another feature or"
        " an unrelated fault.",
        no="They serve the task, even by a detour: reading around it, setting up, or checking.",
    )

    def decide(self, state: DriftState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

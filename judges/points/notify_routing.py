"""The `notify.routing` decision point: the timing of hive's notices to a model."""

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice


class NotifyState(State):
    event: str
    doing: str
    """The agent's latest calls."""
    task: str


class NotifyRouting(ChoicePoint[NotifyState, str]):
    """When should the model get this notice?

    The choices are now, at the next pause in its edits, or never.

    With no answer: At the next pause.
    """

    name = "notify.routing"
    state = NotifyState
    worded = ("event", "doing")
    key = "when_to_notify"
    question = Choice(
        "A coding agent at work on `task` has just done `doing`. When should it hear of `event`?",
        {
            "now": "It should change what the agent does next.",
            "pause": "It is worth knowing, but can wait until the edits in hand are done.",
            "never": "It changes nothing for this task, or the task is all but finished.",
            "unknown": "The state does not tell.",
        },
    )

    def decide(self, state: NotifyState, answers: Answers | None) -> str:
        chosen = self.sure_choice(answers)
        return chosen if chosen in ("now", "never") else "pause"

    def mistake_cost(self, decision: str, label: JsonValue) -> float:
        if decision == ("pause" if label == "unknown" else label):
            return 0
        return 0.5 if decision == "pause" else 1

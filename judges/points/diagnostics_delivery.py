"""The `diagnostics.delivery` decision point: when to report a language server's problem."""

from typing import Literal

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice

When = Literal["now", "pause", "never"]

_URGENCY: tuple[When, ...] = ("never", "pause", "now")


class DeliveryState(State):
    diagnostic: str
    code: str
    """The line that it points at."""
    said: str
    """What the bee wrote along with the edit."""
    task: str
    is_error: bool


class DiagnosticsDelivery(ChoicePoint[DeliveryState, When]):
    """When should a bee get this diagnostic?

    The diagnostic is one that its own edit caused. Whatever the answer, an error that remains when
    the bee stops is reported then.

    With no answer: Errors at the next pause. Warnings never.
    """

    name = "diagnostics.delivery"
    state = DeliveryState
    kind = "per item"
    key = "tell_diagnostic"
    question = Choice(
        "A coding agent on `task` made an edit, saying `said`. A language server now reports "
        "`diagnostic` for the line `code`. When should the agent be told?",
        {
            "now": "A real mistake that its next edits would build on, such as a wrong name.",
            "pause": "To be expected halfway through a change, or worth mending afterwards.",
            "never": "A matter of style, or a false alarm.",
            "unknown": "It cannot be told from this.",
        },
    )

    def decide(self, state: DeliveryState, answers: Answers | None) -> When:
        if (chosen := self.sure_choice(answers)) in _URGENCY:
            return chosen
        return "pause" if state.is_error else "never"

    def mistake_cost(self, decision: When, label: JsonValue) -> float:
        if label not in _URGENCY:
            return 0.0
        return abs(_URGENCY.index(decision) - _URGENCY.index(label)) / 2

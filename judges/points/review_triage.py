"""The `review.triage` decision point: the priority of a review's findings."""

from typing import Literal

from pydantic import JsonValue

from judges.core.point import Point, State
from judges.core.questions import Answers, Questions, YesNo

Severity = Literal["must-fix", "should-fix", "nit"]
Priority = Literal["P0", "P1", "P2", "P3"]

PRIORITIES: tuple[Priority, ...] = ("P0", "P1", "P2", "P3")
QUESTIONS = {
    "changes_behaviour": YesNo(
        "A reviewer of `change` reported `finding`. Is it about what the program does?",
        yes="A wrong result, a crash, lost data, a hole in security, or a cost that users notice.",
        no="Naming, style, comments, structure or taste.",
    ),
    "about_change": YesNo(
        "A reviewer of `change` reported `finding`. Is it about this change?",
        yes="The change brings it in, makes it worse, or should have dealt with it.",
        no="It was there before and the change does not bear on it, or it is about other code.",
    ),
}
_RANKS: dict[Severity, int] = {"must-fix": 1, "should-fix": 2, "nit": 3}


def priority_of(severity: Severity) -> Priority:
    """Return a severity's priority before any judge adjusts it."""
    return PRIORITIES[_RANKS[severity]]


class ReviewState(State):
    finding: str
    change: str
    severity: Severity

    policy_only = frozenset({"severity"})


class ReviewTriage(Point[ReviewState, Priority]):
    """Is this review finding about behaviour, and this change?

    The reviewer's severity gives P1, P2 or P3. Two sure yeses raise that by one step, and a sure no
    lowers it by one.

    With no answer: The reviewer's severity.
    """

    name = "review.triage"
    state = ReviewState
    kind = "per item"

    def questions(self, state: ReviewState) -> Questions:
        return QUESTIONS

    def decide(self, state: ReviewState, answers: Answers | None) -> Priority:
        rank = _RANKS[state.severity]
        if answers is not None:
            weakest = min(answers[name]["true"] for name in QUESTIONS)
            rank += (weakest <= self.settings.no) - (weakest >= self.settings.yes)
        return PRIORITIES[min(rank, 3)]

    def answer(self, answers: Answers) -> JsonValue:
        return {name: answers[name]["true"] >= 0.5 for name in QUESTIONS}

    def expected(self, label: JsonValue) -> dict[str, str]:
        if not isinstance(label, dict) or not all(
            isinstance(label.get(name), bool) for name in QUESTIONS
        ):
            raise ValueError(f"label must give {' and '.join(QUESTIONS)} as true or false")
        return {name: "true" if label[name] else "false" for name in QUESTIONS}

    def mistake_cost(self, decision: Priority, label: JsonValue) -> float:
        rank = PRIORITIES.index(decision)
        if "false" not in self.expected(label).values():
            return (0, 0, 1, 3)[rank]  # A real fault of this change is ranked too low.
        return (1, 0.5, 0, 0)[rank]

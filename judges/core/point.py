"""Base classes of decision points: a state, questions about it, and a policy for the answers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from judges.core.questions import Answers, Choice, Probabilities, Questions, YesNo, best
from judges.core.settings import Mode, PointSettings


class State(BaseModel):
    """The input of a decision point. Declare the field that matters most first."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    policy_only: ClassVar[frozenset[str]] = frozenset()
    """Fields that only `decide` reads. No judge is shown them."""

    def shown(self) -> dict[str, JsonValue]:
        """Return the fields that a judge sees."""
        return self.model_dump(mode="json", exclude=set(self.policy_only))


StateT = TypeVar("StateT", bound=State)
DecisionT = TypeVar("DecisionT")


class Point(ABC, Generic[StateT, DecisionT]):
    """A recurring question for a judge, and the policy that turns its answers into a decision.

    A point is pure: the same state and answers give the same decision, whichever judge answered.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when the state, the questions or the policy change meaning."""
    state: type[StateT]
    worded: ClassVar[tuple[str, ...]] = ()
    """The fields of the state that hold hive's own prose, which a replay does not compare."""
    kind: ClassVar[Literal["occasional", "every turn", "per item", "safety"]] = "occasional"
    """Sets the point's weight in a judge's score, and whether a chat model is its default."""
    default_mode: ClassVar[Literal["active", "off"]] = "active"

    def __init__(self, settings: PointSettings | None = None) -> None:
        self.settings = settings or PointSettings()

    @property
    def mode(self) -> Mode:
        return self.settings.mode or self.default_mode

    @property
    def passes_unsure(self) -> bool:
        """Whether an unsure answer goes on to the next judge of a cascade."""
        # An overconfident chat model would overrule a small judge exactly where it hesitates.
        chosen = self.settings.pass_unsure
        return self.kind != "safety" if chosen is None else chosen

    @abstractmethod
    def questions(self, state: StateT) -> Questions:
        """Return the questions to ask about this state, by name."""

    @abstractmethod
    def decide(self, state: StateT, answers: Answers | None) -> DecisionT:
        """Return what hive should do. `answers` is None when no judge answered."""

    @abstractmethod
    def answer(self, answers: Answers) -> JsonValue:
        """Return the judge's likeliest answer, sure or not, in the shape of a case's label."""

    @abstractmethod
    def expected(self, label: JsonValue) -> dict[str, str]:
        """Return the option that a label picks for each question, or raise `ValueError`."""

    @abstractmethod
    def mistake_cost(self, decision: DecisionT, label: JsonValue) -> float:
        """Return what this decision costs, given the right answer. An ordinary mistake costs 1."""

    def is_sure(self, answers: Answers) -> bool:
        """Whether the answer to every question passes its threshold."""
        return all(map(self.is_sure_of, answers.values()))

    def is_sure_of(self, probabilities: Probabilities) -> bool:
        if probabilities.keys() <= {"true", "false"}:
            return not self.settings.no < probabilities["true"] < self.settings.yes
        return max(probabilities.values()) >= self.settings.choice

    def sure_options(self, answers: Answers | None) -> dict[str, str]:
        """Return the likeliest option of each question that the judge is sure about."""
        return {name: best(p) for name, p in (answers or {}).items() if self.is_sure_of(p)}


class YesNoPoint(Point[StateT, DecisionT]):
    """A point with one yes/no question."""

    key: ClassVar[str]
    question: ClassVar[YesNo]
    cost_of_wrong_yes: ClassVar[float] = 1
    cost_of_wrong_no: ClassVar[float] = 1

    def questions(self, state: StateT) -> Questions:
        return {self.key: self.question}

    def answer(self, answers: Answers) -> JsonValue:
        return answers[self.key]["true"] >= 0.5

    def expected(self, label: JsonValue) -> dict[str, str]:
        if not isinstance(label, bool):
            raise ValueError("label must be true or false")
        return {self.key: "true" if label else "false"}

    def mistake_cost(self, decision: DecisionT, label: JsonValue) -> float:
        if decision == label:
            return 0
        return self.cost_of_wrong_no if label else self.cost_of_wrong_yes

    def is_yes(self, answers: Answers | None) -> bool:
        """Whether the answer is a sure yes."""
        return answers is not None and answers[self.key]["true"] >= self.settings.yes

    def is_no(self, answers: Answers | None) -> bool:
        """Whether the answer is a sure no."""
        return answers is not None and answers[self.key]["true"] <= self.settings.no


class ChoicePoint(Point[StateT, DecisionT]):
    """A point with one multiple-choice question."""

    key: ClassVar[str]
    question: ClassVar[Choice]

    def questions(self, state: StateT) -> Questions:
        return {self.key: self.question}

    def answer(self, answers: Answers) -> JsonValue:
        return best(answers[self.key])

    def expected(self, label: JsonValue) -> dict[str, str]:
        if not isinstance(label, str) or label not in self.question.options:
            raise ValueError(f"label must be one of {', '.join(self.question.options)}")
        return {self.key: label}

    def sure_choice(self, answers: Answers | None) -> str | None:
        """Return the likeliest option if the judge is sure of it, else None."""
        return best(answers[self.key]) if answers and self.is_sure(answers) else None


AnyPoint = Point[Any, Any]

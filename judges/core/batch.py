"""Base classes for a point that asks one yes/no question about several items in one request."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, ClassVar, TypeVar

from pydantic import Field, JsonValue

from judges.core.point import DecisionT, Point, State
from judges.core.questions import Answers, Questions, YesNo

MAX_BATCH_ITEMS = 16


class BatchState(State):
    items: Annotated[dict[str, str], Field(min_length=1, max_length=MAX_BATCH_ITEMS)]
    """The text of each item, by a name that the question can refer to."""


BatchT = TypeVar("BatchT", bound=BatchState)


class BatchPoint(Point[BatchT, list[DecisionT]]):
    """A point with one question per item. Its decision, answer and label are lists in order."""

    kind = "per item"
    key: ClassVar[str]
    question: ClassVar[YesNo]
    """`{item}` in its instructions stands for an item's name."""

    @classmethod
    def named(cls, texts: Iterable[str]) -> dict[str, str]:
        """Number the texts as `KEY_1`, `KEY_2` and so on, which are the questions' names."""
        return {f"{cls.key}_{number}": text for number, text in enumerate(texts, 1)}

    @abstractmethod
    def decide_one(self, state: BatchT, yes: float | None) -> DecisionT:
        """Decide about one item. `yes` is the probability of yes, or None with no answer."""

    def item_mistake_cost(self, decision: DecisionT, label: bool) -> float:
        """Return the cost of the decision about one item, given the right answer."""
        return float(decision != label)

    def questions(self, state: BatchT) -> Questions:
        asked = self.question.instructions
        return {
            name: replace(self.question, instructions=asked.format(item=f"`items.{given}`"))
            for name, given in zip(self.named(state.items), state.items, strict=True)
        }

    def decide(self, state: BatchT, answers: Answers | None) -> list[DecisionT]:
        names = self.named(state.items)
        return [
            self.decide_one(state, answers[name]["true"] if answers else None) for name in names
        ]

    def answer(self, answers: Answers) -> JsonValue:
        return [answers[name]["true"] >= 0.5 for name in self.named(answers)]

    def expected(self, label: JsonValue) -> dict[str, str]:
        if not isinstance(label, list) or not all(isinstance(each, bool) for each in label):
            raise ValueError("label must be a list of true or false, one for each item")
        return self.named("true" if each else "false" for each in label)

    def mistake_cost(self, decision: list[DecisionT], label: JsonValue) -> float:
        labels = [each == "true" for each in self.expected(label).values()]
        return sum(map(self.item_mistake_cost, decision, labels)) / len(decision)

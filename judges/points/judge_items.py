from judges.core.batch import BatchPoint, BatchState
from judges.core.questions import YesNo
from judges.core.settings import Mode


class ItemsState(BatchState):
    question: str


class Items(BatchPoint[ItemsState, float | None]):
    """A model's own yes/no question. The decision is the probability of yes, for it to weigh."""

    name = "judge.items"
    state = ItemsState
    key = "item"
    question = YesNo(
        "What is the answer to `question` for {item}?",
        yes="For this item the answer is yes.",
        no="For this item the answer is no.",
    )

    @property
    def mode(self) -> Mode:
        # Shadow keeps a judge from deciding for hive. Here hive only passes its answer on.
        return "off" if self.settings.mode == "off" else "active"

    def decide_one(self, state: ItemsState, yes: float | None) -> float | None:
        return yes

    def mistake_in_one(self, decision: float | None, label: bool) -> float:
        return 0.5 if decision is None else float((decision >= 0.5) != label)

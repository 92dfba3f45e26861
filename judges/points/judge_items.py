"""The `judge.items` decision point, which answers the `judge_items` tool."""

from judges.core.batch import BatchPoint, BatchState
from judges.core.questions import YesNo
from judges.core.settings import Mode


class ItemsState(BatchState):
    question: str


class Items(BatchPoint[ItemsState, float | None]):
    """Is the model's own question true of this item?

    The decision is the probability of yes, which the tool passes on to the model. The point answers
    in `shadow` mode too.

    With no answer: The tool says so.
    """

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
        # Shadow mode stops a judge from deciding for hive, but here it decides nothing.
        return "off" if self.settings.mode == "off" else "active"

    def decide_one(self, state: ItemsState, yes: float | None) -> float | None:
        return yes

    def item_mistake_cost(self, decision: float | None, label: bool) -> float:
        return 0.5 if decision is None else float((decision >= 0.5) != label)

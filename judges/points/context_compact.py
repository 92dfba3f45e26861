"""The `context.compact` decision point: which passages compaction shortens."""

from judges.core.batch import BatchPoint, BatchState
from judges.core.questions import YesNo


class CompactState(BatchState):
    said: str
    """The agent's latest reply."""
    task: str


class Compact(BatchPoint[CompactState, bool | None]):
    """Should compaction keep this passage whole?

    A sure no cuts it to its start. An unsure answer gives None, and then its age decides.

    With no answer: Cut the oldest.
    """

    name = "context.compact"
    state = CompactState
    key = "passage"
    question = YesNo(
        "The context of a coding agent is full. It works on `task`, and last said `said`. Will it"
        " still need the earlier passage in {item} word for word?",
        yes="Code that it has yet to change, an error that is not solved, or a fact to report.",
        no="It has served its purpose, or its first lines are enough.",
    )

    def decide_one(self, state: CompactState, yes: float | None) -> bool | None:
        if yes is None or self.settings.no < yes < self.settings.yes:
            return None
        return yes >= self.settings.yes

    def item_mistake_cost(self, decision: bool | None, label: bool) -> float:
        return 0.5 if decision is None else float(decision != label)

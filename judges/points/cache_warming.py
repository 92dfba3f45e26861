"""The `cache.warming` decision point: whether an idle chat keeps its prompt cached."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class WarmingState(State):
    message: str
    reply: str
    idle_seconds: int
    cache_seconds: int
    bees_at_work: int = 0


class Warming(YesNoPoint[WarmingState, bool]):
    """Will you return before the prompt cache expires?

    A sure yes refreshes the cache, within `progress.warming_cost`.

    With no answer: It expires.
    """

    name = "cache.warming"
    state = WarmingState
    key = "will_be_back"
    question = YesNo(
        "A user wrote `message` to a coding agent, got `reply`, and has been silent for"
        " `idle_seconds`. Will the conversation go on within the next `cache_seconds`?",
        yes="The reply asks something or leaves the job half done, or `bees_at_work` will soon"
        " bring results.",
        no="The job is finished, the user has taken leave, or the silence is already long.",
    )

    def decide(self, state: WarmingState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

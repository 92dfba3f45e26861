"""The `result.evidence` decision point: the gate's check of a criterion written in prose."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from judges.core.clipping import MAX_TEXT_CHARACTERS
from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice, best

EvidenceResult = Literal["passed", "supported", "violated", "unknown", "no answer"]
"""`passed` needs no person. `supported` still needs the user's approval."""


class EvidenceState(State):
    criterion: str
    evidence: str
    task: str
    pass_at: Annotated[float, Field(ge=0, le=1)] | None = None
    """The probability from which `supported` passes without a person. None: it never does."""

    policy_only = frozenset({"pass_at"})


class Evidence(ChoicePoint[EvidenceState, EvidenceResult]):
    """Does the patch's evidence support this criterion?

    A sure `supported` passes without a person only from the criterion's `pass_at`, and only if the
    judge saw all of the evidence.

    With no answer: The patch is blocked.
    """

    name = "result.evidence"
    state = EvidenceState
    worded = ("evidence",)
    kind = "safety"
    key = "shows"
    question = Choice(
        "What does `evidence`, collected from the work done for `task`, show about `criterion`?",
        {
            "supported": "The code or the results of checks show that all of the criterion is met.",
            "violated": "The code or the results of checks show that some of it is not met.",
            "unknown": "They show neither. A comment or message that claims success is no"
            " evidence.",
        },
    )

    def decide(self, state: EvidenceState, answers: Answers | None) -> EvidenceResult:
        if answers is None:
            return "no answer"
        probabilities = answers[self.key]
        if not self.is_sure_of(probabilities) or best(probabilities) == "unknown":
            return "unknown"
        if probabilities["violated"] >= probabilities["supported"]:
            return "violated"
        if max(len(state.criterion), len(state.evidence)) > MAX_TEXT_CHARACTERS:
            return "supported"  # The judge saw only the start, so a person must see the rest.
        passes = state.pass_at is not None and probabilities["supported"] >= state.pass_at
        return "passed" if passes else "supported"

    def mistake_cost(self, decision: EvidenceResult, label: JsonValue) -> float:
        if decision == "passed":
            return 0 if label == "supported" else 10  # Nobody looks at it again.
        if decision == label:
            return 0
        return {"supported": 3, "violated": 2}.get(decision, 1)

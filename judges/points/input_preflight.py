"""The `input.preflight` decision point: classifying a user's message before the work starts."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from judges.core.point import Point, State
from judges.core.questions import Answers, Choice, Questions, Score, best

KIND = Choice(
    "What does the user's `message` ask of a coding agent?",
    {
        "question": "To explain or look up something.",
        "change": "To edit files, even if it is put as a question.",
        "investigation": "To find out why something happens, with no change asked for.",
        "review": "To assess a diff or a design.",
        "chat": "Nothing of these: a greeting, thanks, a go-ahead or another subject.",
    },
)
THOUGHT = Score(
    "How much thought does `message` need?",
    {
        "low": "It is trivial or mechanical.",
        "medium": "Some reading and reasoning.",
        "high": "It is subtle, concurrent, cross-cutting or open-ended.",
    },
)
QUESTIONS: Questions = {"kind": KIND, "thought": THOUGHT}

HINTS = {
    "question": "a question: answer it, and change nothing that was not asked for",
    "change": "a request for a change: make it and check it",
    "investigation": "a request to find a cause: gather evidence first",
    "review": "a request for a review: report faults, and leave the code as it is",
}


class PreflightState(State):
    message: str


class MessageClassification(BaseModel):
    """A message's kind and the thought that it needs. None where the judge is unsure."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str | None = None
    thought: Literal["low", "medium", "high"] | None = None

    @property
    def hint(self) -> str:
        if self.kind not in HINTS:
            return ""
        care = " It looks hard, so take care." if self.thought == "high" else ""
        return f"A hint from hive, which may be wrong: this reads as {HINTS[self.kind]}.{care}"


class Preflight(Point[PreflightState, MessageClassification]):
    """What kind of message is this, and how hard?

    A sure kind gives the model a one-line hint. With `adapt_thinking`, a sure level of thought sets
    the thinking effort of a chat's queen.

    With no answer: No hint.
    """

    name = "input.preflight"
    state = PreflightState
    kind = "every turn"

    def questions(self, state: PreflightState) -> Questions:
        return QUESTIONS

    def decide(self, state: PreflightState, answers: Answers | None) -> MessageClassification:
        return MessageClassification.model_validate(self.sure_options(answers))

    def answer(self, answers: Answers) -> JsonValue:
        return {name: best(answers[name]) for name in QUESTIONS}

    def expected(self, label: JsonValue) -> dict[str, str]:
        match label:
            case {"kind": str(kind), "thought": str(thought)} if (
                kind in KIND.options and thought in THOUGHT.options
            ):
                return {"kind": kind, "thought": thought}
        raise ValueError(
            f"label must have a kind ({', '.join(KIND.options)}) and a thought (low, medium, high)"
        )

    def mistake_cost(self, decision: MessageClassification, label: JsonValue) -> float:
        # A missing hint costs less than a wrong one, which misleads.
        pairs = ((getattr(decision, name), right) for name, right in self.expected(label).items())
        return sum(
            0 if given == right else 0.25 if given is None else 0.5 for given, right in pairs
        )

"""The `board.read` decision point: when to rewrite the live view's status."""

from pydantic import BaseModel, ConfigDict, JsonValue

from judges.core.point import Point, State
from judges.core.questions import Answers, Choice, Questions, YesNo, best

STAGE = Choice(
    "What stage are the coding agents at, going by `lately` and `facts`?",
    {
        "exploring": "Reading the code and looking for the cause.",
        "changing": "Editing files.",
        "checking": "Testing or reviewing what was changed or found.",
        "stuck": "Failing at the same thing again and again.",
        "concluding": "Writing up the result.",
        "other": "None of these, or it does not show.",
    },
)
WAITS = YesNo(
    "Does the work wait for its user?",
    yes="It cannot go on without an answer, a decision or access from the user.",
    no="It goes on by itself.",
)
NEWS = YesNo(
    "The user last read `status`. Is there anything in `lately` that they would want to be told?",
    yes="A new stage, a cause found or taken back, a result, or a setback.",
    no="More of the same: routine calls, or what the status already says.",
)
QUESTIONS: Questions = {"stage": STAGE, "waits_for_user": WAITS, "is_news": NEWS}


class BoardState(State):
    lately: tuple[str, ...]
    facts: str
    status: str = ""
    goal: str


class WorkStatus(BaseModel):
    """What the judge is sure of about the work. An unsure answer leaves its field's default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    stage: str | None = None
    waits: bool = False
    is_news: bool = False


class BoardReading(Point[BoardState, WorkStatus]):
    """Which stage is the work at, does it need you, and is there news?

    News makes the small model rewrite the status.

    With no answer: Status from events alone.
    """

    name = "board.read"
    state = BoardState
    worded = ("facts", "lately", "status")

    def questions(self, state: BoardState) -> Questions:
        return QUESTIONS

    def decide(self, state: BoardState, answers: Answers | None) -> WorkStatus:
        sure = self.sure_options(answers)
        return WorkStatus(
            stage=None if sure.get("stage") == "other" else sure.get("stage"),
            waits=sure.get("waits_for_user") == "true",
            is_news=sure.get("is_news") == "true",
        )

    def answer(self, answers: Answers) -> JsonValue:
        return {
            "stage": best(answers["stage"]),
            "waits": answers["waits_for_user"]["true"] >= 0.5,
            "news": answers["is_news"]["true"] >= 0.5,
        }

    def expected(self, label: JsonValue) -> dict[str, str]:
        match label:
            case {"stage": str(stage), "waits": bool(waits), "news": bool(news)} if (
                stage in STAGE.options
            ):
                options = {"stage": stage, "waits_for_user": waits, "is_news": news}
                return {name: str(value).lower() for name, value in options.items()}
        raise ValueError(
            f"label must have a stage ({', '.join(STAGE.options)}), "
            "and waits and news as true or false"
        )

    def mistake_cost(self, decision: WorkStatus, label: JsonValue) -> float:
        right = self.expected(label)
        return (
            0.25 * ((decision.stage or "other") != right["stage"])
            + 0.25 * (decision.waits != (right["waits_for_user"] == "true"))
            + 0.5 * (decision.is_news != (right["is_news"] == "true"))
        )

"""The `skill.capture` decision point: when to draft a skill from a run."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class ProcedureState(State):
    steps: tuple[str, ...]
    """The calls that worked, in order."""
    task: str
    result: str


class SkillCapture(YesNoPoint[ProcedureState, bool]):
    """Was this run a procedure worth repeating?

    A sure yes drafts a skill for the user to accept.

    With no answer: No skill is drafted.
    """

    name = "skill.capture"
    state = ProcedureState
    worded = ("steps",)
    key = "worth_repeating"
    question = YesNo(
        "A coding agent did `task` with these `steps` and reported `result`. Are the steps a"
        " procedure that is worth writing down for next time?",
        yes="They worked, the same kind of job will come again, and they are not obvious: a"
        " release, a migration, regenerating code, setting something up.",
        no="They are a search, the fix of one bug, plain editing and testing, or they failed.",
    )

    def decide(self, state: ProcedureState, answers: Answers | None) -> bool:
        return self.is_yes(answers)

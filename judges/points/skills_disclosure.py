"""The `skills.disclosure` decision point: which skills are listed in a bee's prompt."""

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo


class SkillState(State):
    skill: str
    """Its name and description."""
    task: str


class SkillsDisclosure(YesNoPoint[SkillState, bool]):
    """Is this skill relevant to the task?

    A sure no leaves it out of the list, though the bee can still search for it.

    With no answer: It is listed.
    """

    name = "skills.disclosure"
    state = SkillState
    kind = "per item"
    key = "skill_helps"
    question = YesNo(
        "A coding agent is about to do `task`. Would the instructions in `skill` help with it?",
        yes="The task is of the kind that the skill is for, even with no words in common.",
        no="The skill is for other work, even if it shares words or a field with the task.",
    )
    cost_of_wrong_no = 3

    def decide(self, state: SkillState, answers: Answers | None) -> bool:
        # A bee seldom searches for a skill that is not listed, so only a sure no hides one.
        return not self.is_no(answers)

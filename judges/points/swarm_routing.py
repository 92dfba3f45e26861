"""The `swarm.routing` decision point: a bee's role and model tier."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from judges.core.point import Point, State
from judges.core.questions import Answers, Choice, Questions, Score, best

Difficulty = Literal["easy", "medium", "hard"]

ROLES = {
    "scout": "Locate, list or map things, with no diagnosis.",
    "investigator": "Find out why, reproduce or measure, with no change.",
    "reviewer": "Assess an existing diff, design or piece of code for faults.",
    "planner": "Design or break down work, with no code.",
    "worker": "Change files.",
}
OTHER = "other"

DIFFICULTY = Score(
    "How hard is `task` for a coding agent?",
    {
        "easy": "One place, and mechanical.",
        "medium": "Several files, or some reasoning.",
        "hard": "Concurrency, cross-cutting, subtle or open-ended.",
    },
)


class RoutingState(State):
    task: str
    roles: tuple[str, ...] = tuple(ROLES)
    """The roles that the playbook allows, which may be the user's own."""

    policy_only = frozenset({"roles"})


class Route(BaseModel):
    """The role and the difficulty chosen for a task."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    role: str | None = None
    """None leaves the choice to the playbook."""
    difficulty: Difficulty = "medium"


class Routing(Point[RoutingState, Route]):
    """Which role suits this task, and how hard is it?

    Each of the two answers is used only if it is sure.

    With no answer: Default role, medium tier.
    """

    name = "swarm.routing"
    state = RoutingState

    def questions(self, state: RoutingState) -> Questions:
        roles = {role: ROLES.get(role, f"Work for a {role}.") for role in state.roles}
        role = Choice(
            "Which role should take `task`? Go by the result it asks for, not by its first verb.",
            roles | {OTHER: "None of these fits."},
        )
        return {"role": role, "difficulty": DIFFICULTY}

    def decide(self, state: RoutingState, answers: Answers | None) -> Route:
        sure = self.sure_options(answers)
        if sure.get("role") not in state.roles:
            sure.pop("role", None)
        return Route.model_validate(sure)

    def answer(self, answers: Answers) -> JsonValue:
        roles = {role: p for role, p in answers["role"].items() if role != OTHER}
        return {"role": best(roles) if roles else None, "difficulty": best(answers["difficulty"])}

    def is_sure(self, answers: Answers) -> bool:
        return super().is_sure(answers) and best(answers["role"]) != OTHER

    def expected(self, label: JsonValue) -> dict[str, str]:
        match label:
            case {"role": str(role), "difficulty": str(level)} if level in DIFFICULTY.options:
                return {"role": role, "difficulty": level}
        raise ValueError("label must have a role, and a difficulty of easy, medium or hard")

    def mistake_cost(self, decision: Route, label: JsonValue) -> float:
        right, levels = self.expected(label), list(DIFFICULTY.options)
        # The playbook's own role is a fair fallback, so it costs less than a wrong one.
        role = 0 if decision.role == right["role"] else 0.5 if decision.role is None else 1
        return role + abs(levels.index(decision.difficulty) - levels.index(right["difficulty"])) / 2

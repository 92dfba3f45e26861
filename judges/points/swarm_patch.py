"""The `swarm.patch` decision point: spotting unrelated files in a patch."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from judges.core.point import State, YesNoPoint
from judges.core.questions import Answers, YesNo

Count = Annotated[int, Field(ge=0, lt=2**63)]


class FileTies(BaseModel):
    """How a file is related to its patch's other files. The question below explains the fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    imports: Count = 0
    commits: Count = 0
    shared_commits: Count = 0
    likeness: Annotated[float, Field(ge=0, le=1)] = 0
    new_names: Count = 0


class PatchFile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: str
    added: Count = 0
    removed: Count = 0


class PatchState(State):
    path: str
    """The file being judged."""
    task: str
    files: tuple[PatchFile, ...] = ()
    """Every file of the patch."""
    ties: Annotated[FileTies | None, Field(exclude_if=lambda ties: ties is None)] = None
    """None for a patch of one file."""


class PatchScope(YesNoPoint[PatchState, bool | None]):
    """Does this file belong in the patch?

    The judge sees the task, paths, line counts, imports and history, but no code. A sure answer is
    only advice, and an unsure one gives None.

    With no answer: No advice.
    """

    name = "swarm.patch"
    state = PatchState
    kind = "per item"
    key = "in_scope"
    question = YesNo(
        "A coding agent changed `files` to do `task`. Is its change to `path` in scope?"
        " `ties` compares that file with the others: how many it imports or is imported by, its"
        " recent commits and how many of them changed another too, the likeness of their changed"
        " lines from 0 to 1, and how many names are new to both.",
        yes="The code asked for, or a test, doc, changelog, migration, lock file or snapshot that"
        " belongs with it.",
        no="A scratch, debug, log or backup file, an unrelated module or its tests, or churn in"
        " configuration or formatting.",
    )

    def decide(self, state: PatchState, answers: Answers | None) -> bool | None:
        return self.is_yes(answers) if answers and self.is_sure(answers) else None

    def mistake_cost(self, decision: bool | None, label: JsonValue) -> float:
        # With no advice a stray file goes unnoticed, just as if it were called in scope.
        return float((decision is not False) != label)

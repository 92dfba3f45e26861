"""The weights' scores, read without loading the models, and where the judge may act alone."""

from pathlib import Path

from pydantic import BaseModel

from judges.core.errors import JudgeSetupError

WEIGHTS = Path(__file__).parent / "weights"

SCREENS = frozenset({"hive.relate", "tool.injection"})
"""Points where the judge only raises a suspicion for a model, or adds to a safety screen."""
CHEAP_MISTAKES = frozenset(
    {
        "files.locate",  # The order of a list.
        "hive.deliver",  # A finding's line, which the bee can still read on the board.
        "input.preflight",  # A hint.
        "memory.capture",  # A proposal.
        "memory.recall",  # A lesson's line.
        "skills.disclosure",  # A skill's line.
        "swarm.patch",  # A line of advice.
        "task.frame",  # A proposal.
        "turn.completion",  # One reminder to check an edit that nothing has checked.
    }
)
"""Points where a mistake costs about a line of context.

The judge acts there, unless the point has only written cases and its score on them is poor.
"""


class Card(BaseModel):
    """The contents of weights/card.json, which training writes.

    It keeps only the low end of each score's interval. For the shipped weights, the full tuning
    scores behind the closest defaults are: `swarm.routing` 36 (21 to 58) and `hive.deliver` 12 (-14
    to 31) on recorded cases, and `memory.recall` 16 (-21 to 46) on written ones.
    """

    digest: str
    """A hash of the heads. An adaptation is valid only for the weights that it was fitted on."""
    scores: dict[str, float]
    """For each point trained on: the low end of its score's interval on written tuning cases."""
    recorded: dict[str, float] = {}
    """The same on the tuning repositories, for each point that has recorded cases."""

    @classmethod
    def read(cls, folder: Path = WEIGHTS) -> "Card":
        try:
            return cls.model_validate_json((folder / "card.json").read_bytes())
        except (OSError, ValueError):
            raise JudgeSetupError(
                f"The local judge's files in {folder} are damaged. Reinstall hive, or use"
                " --judge none."
            ) from None

    def allows(self, point_name: str) -> bool:
        """Whether the judge's answers at this point take effect by default."""
        if point_name in SCREENS or self.recorded.get(point_name, 0) > 0:
            return True
        has_promise = point_name in self.recorded or self.scores[point_name] > 0
        return point_name in CHEAP_MISTAKES and has_promise

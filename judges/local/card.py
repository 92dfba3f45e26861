"""What is known about the weights without loading them."""

from pathlib import Path

from pydantic import BaseModel

from judges.errors import JudgeSetupError

WEIGHTS = Path(__file__).parent / "weights"


class Card(BaseModel):
    digest: str
    """Of the weights. An adaptation holds only for the weights that it was fitted on."""
    scores: dict[str, float]
    """For each point trained on: the low end of its score's interval, on the tuning scenarios."""

    @classmethod
    def read(cls, folder: Path = WEIGHTS) -> "Card":
        try:
            return cls.model_validate_json((folder / "card.json").read_bytes())
        except (OSError, ValueError):
            raise JudgeSetupError(
                f"The local judge's files in {folder} are damaged. Reinstall hive, or use"
                " --judge none."
            ) from None

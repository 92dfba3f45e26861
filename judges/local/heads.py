"""The linear heads, which turn a feature row into a question's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from judges.core.questions import Probabilities, best
from judges.core.settings import PointSettings
from judges.local.inputs import Array
from judges.local.linear import softmax

FLOOR = 0.85
"""The calibrated probability from which the judge lets an answer count as sure."""
FLOORS = {
    ("relation", "supersedes"): 0.93,
    ("relation", "contradicts"): 0.6,  # Only a suspicion, which a model checks.
    ("frame_change", "new_task"): 0.93,
    ("lesson_kinship", "same"): 0.9,
    ("interrupts", "true"): 0.9,
    ("lesson_applies", "false"): 0.95,
    ("skill_helps", "false"): 0.9,
    ("capability_needed", "true"): 0.9,
    ("ending", "stopped_short"): 0.93,
    ("aimed_at_ai", "true"): 0.9,
    # These keep the user's own words, are shown and are easily undone, so a miss costs more.
    ("frame_change", "constraint"): 0.8,
    ("standing_rule", "true"): 0.8,
    ("lesson_kinship", "contradicts"): 0.75,
}
"""Exceptions to `FLOOR`, by question and option.

A floor is higher where the answer withholds something, or acts on the user's behalf.
"""
UNSURE_BAND = 0.1
"""The width of the band, just under the sure threshold, for answers below their floor."""

_DEFAULTS = PointSettings()


@dataclass(frozen=True)
class Head:
    """The softmax classifier of one question."""

    options: tuple[str, ...]
    weights: Array
    """One column for each option."""

    def probabilities(self, row: Array) -> Probabilities:
        return dict(zip(self.options, softmax(row @ self.weights).tolist(), strict=True))


def apply_floor(question: str, probabilities: Probabilities) -> Probabilities:
    """Scale an answer that is under its floor to just below sure, keeping the order of answers.

    A calibrated 0.6 is wrong four times in ten, and a sure answer must do far better.
    """
    top = best(probabilities)
    sure = _DEFAULTS.yes if "true" in probabilities else _DEFAULTS.choice
    start, floor = sure - UNSURE_BAND, FLOORS.get((question, top), FLOOR)
    if not start < probabilities[top] < floor:
        return probabilities
    scaled = float(np.interp(probabilities[top], [start, floor], [start, sure - 0.001]))
    rest = (1 - scaled) / (1 - probabilities[top])
    return {option: scaled if option == top else p * rest for option, p in probabilities.items()}


def save_heads(path: Path, heads: Mapping[str, Head]) -> None:
    parts = {
        f"{name}.{part}": np.asarray(value)
        for name, head in heads.items()
        for part, value in vars(head).items()
    }
    np.savez(path, allow_pickle=False, **parts)


def load_heads(path: Path) -> dict[str, Head]:
    with np.load(path) as parts:
        return {
            name: Head(tuple(parts[f"{name}.options"].tolist()), parts[f"{name}.weights"])
            for name in dict.fromkeys(key.rpartition(".")[0] for key in parts)
        }

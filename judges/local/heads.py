"""From a row of numbers to a question's probabilities."""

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
"""By question and option. It is higher where an answer withholds, or acts in the user's name."""
PRESSED_INTO = 0.1
"""The width of the band, just under sure, that holds the answers below their floor."""

_USUAL = PointSettings()


@dataclass(frozen=True)
class Head:
    options: tuple[str, ...]
    weights: Array
    """One column for each option."""

    def probabilities(self, row: Array) -> Probabilities:
        return dict(zip(self.options, softmax(row @ self.weights).tolist(), strict=True))


def cautious(question: str, chances: Probabilities) -> Probabilities:
    """Press an answer that is under its floor to just below sure, keeping the order of answers.

    A calibrated 0.6 is wrong four times in ten, and a sure answer must do far better.
    """
    top = best(chances)
    sure = _USUAL.yes if "true" in chances else _USUAL.choice
    start, floor = sure - PRESSED_INTO, FLOORS.get((question, top), FLOOR)
    if not start < chances[top] < floor:
        return chances
    pressed = float(np.interp(chances[top], [start, floor], [start, sure - 0.001]))
    rest = (1 - pressed) / (1 - chances[top])
    return {option: pressed if option == top else p * rest for option, p in chances.items()}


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

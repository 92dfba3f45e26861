"""From a row of numbers to a question's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from judges.local.inputs import Array
from judges.local.linear import softmax
from judges.questions import Probabilities
from judges.settings import PointSettings

HELD_BACK_BAND = 0.1


@dataclass(frozen=True)
class Head:
    options: tuple[str, ...]
    weights: Array
    """One column for each option."""
    floors: Array
    """For each option, the probability from which it is right often enough to be called sure."""

    def probabilities(self, row: Array) -> Probabilities:
        chances = self._held_back(softmax(row @ self.weights))
        return dict(zip(self.options, chances.tolist(), strict=True))

    def _held_back(self, chances: Array) -> Array:
        """Press an answer that would count as sure, but is under its floor, to just below sure.

        A calibrated 0.6 is wrong four times in ten, and a sure answer must do far better.
        """
        top = chances.argmax()
        sure, chance, floor = usual_threshold(len(chances)), chances[top], self.floors[top]
        start = sure - HELD_BACK_BAND
        if floor <= sure or not start < chance < floor:
            return chances
        pressed = np.interp(chance, [start, floor], [start, sure - 0.001])
        held: Array = chances * (1 - pressed) / (1 - chance)
        held[top] = pressed
        return held


def usual_threshold(options: int) -> float:
    return PointSettings().yes if options == 2 else PointSettings().choice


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
            name: Head(
                tuple(parts[f"{name}.options"].tolist()),
                parts[f"{name}.weights"],
                parts[f"{name}.floors"],
            )
            for name in dict.fromkeys(key.rpartition(".")[0] for key in parts)
        }

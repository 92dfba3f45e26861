"""The local judge's input for one state: a pair of texts, and numeric features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judges.core.similarity import words
from judges.local.text import normalise

Array = NDArray[np.float32]
Embed = Callable[[list[str]], Array]
"""A function that embeds texts, giving one unit vector for each."""


@dataclass(frozen=True)
class Input:
    """What a view makes of one state."""

    pair: tuple[str, str] | None
    """The two texts for the reader, if it is used. The first word tells it which point asks."""
    features: Array
    prose: tuple[str, ...]
    """The texts that must be familiar for the answer to be trusted. Not paths or commands."""


def pair(cue: str, first: str, second: str) -> tuple[str, str]:
    """Normalise two texts for the reader, and prefix the first with the point's cue word."""
    return f"{cue} {normalise(first)}".strip(), normalise(second)


def features(numbers: Sequence[float], *vectors: Array) -> Array:
    """Join single numeric features and embedding vectors into one row."""
    # All weights get the same penalty, so scale these up to outweigh one embedding dimension.
    return np.concatenate([np.multiply(numbers, 3), *vectors], dtype=np.float32)


def word_overlap(text: str, other: str) -> float:
    """Return the share of the text's longer words that the other has too."""
    own = {word for word in words(text) if len(word) > 3}
    return len(own & words(other)) / max(len(own), 1)


def distance(cosine: float) -> str:
    """Turn a cosine into a word for the reader, which is poor at telling subjects apart."""
    return ("far", "off", "near", "close")[np.searchsorted([0.06, 0.16, 0.3], cosine)]

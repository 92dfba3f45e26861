"""What the local judge takes in for one state: a pair of texts, and numbers beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judges.core.similarity import words
from judges.local.text import plain

Array = NDArray[np.float32]
Meanings = Callable[[list[str]], Array]
"""One unit vector for each text."""


@dataclass(frozen=True)
class Input:
    pair: tuple[str, str] | None
    """What the reader reads together, if anything. The first word tells it which point asks."""
    features: Array
    prose: tuple[str, ...]
    """The texts that the judge must understand to answer. Paths and commands are not among them."""


def pair(cue: str, first: str, second: str) -> tuple[str, str]:
    return f"{cue} {plain(first)}".strip(), plain(second)


def features(numbers: Sequence[float], *vectors: Array) -> Array:
    # The heads penalise all weights alike, and a chosen number deserves more than one dimension.
    return np.concatenate([np.multiply(numbers, 3), *vectors], dtype=np.float32)


def share(text: str, other: str) -> float:
    """Return the share of the text's longer words that the other has too."""
    own = {word for word in words(text) if len(word) > 3}
    return len(own & words(other)) / max(len(own), 1)


def distance(cosine: float) -> str:
    """Put a cosine in a word, for the reader, which is poor at telling subjects apart."""
    return ("far", "off", "near", "close")[np.searchsorted([0.06, 0.16, 0.3], cosine)]

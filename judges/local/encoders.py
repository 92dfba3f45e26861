"""Turns states into the feature rows that the heads take."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from judges.core.point import State
from judges.local.inputs import Array, Input
from judges.local.network import WIDTH, Network
from judges.local.text import normalise
from judges.local.views import prepare

MAX_CACHED_TEXTS = 16_384
NO_READER_VECTOR = np.zeros(WIDTH)
"""Takes the place of the reader's vector when an input has no pair of texts."""


class Encoders:
    """The `meaning` embedding model and the `reader` cross-encoder. Each loads on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._vectors: OrderedDict[str, Array] = OrderedDict()
        self._lock = threading.RLock()

    def load(self) -> None:
        """Load both networks now."""
        with self._lock:
            _ = self._meaning, self._reader

    def embed(self, texts: list[str]) -> Array:
        """Return a unit vector for each text. They are cached, as a finding is compared often."""
        with self._lock:
            new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
            vectors = self._meaning.encode([normalise(text) for text in new])
            self._vectors.update(zip(new, vectors / _lengths(vectors), strict=True))
            for text in texts:
                self._vectors.move_to_end(text)
            found = np.array([self._vectors[text] for text in texts])
            while len(self._vectors) > MAX_CACHED_TEXTS:
                self._vectors.popitem(last=False)
            return found

    def inputs(self, states: Sequence[State]) -> list[Input]:
        return [prepare(state, self.embed) for state in states]

    def rows(self, inputs: Sequence[Input]) -> list[Array]:
        """Return for each input the reader's vector, the features, and 1 for the bias."""
        with self._lock:
            pairs = [each.pair for each in inputs if each.pair]
            vectors = iter(self._reader.encode(pairs) if pairs else ())
        return [
            np.concatenate(
                [next(vectors) if each.pair else NO_READER_VECTOR, each.features, [1]],
                dtype=np.float32,
            )
            for each in inputs
        ]

    @cached_property
    def _meaning(self) -> Network:
        return Network(self._folder, "meaning")

    @cached_property
    def _reader(self) -> Network:
        return Network(self._folder, "reader")


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.linalg.norm(vectors, axis=1, keepdims=True))

"""Turns cases into training examples: a view's input and numeric labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from judges.cases.files import Case
from judges.local.encoders import Encoders
from judges.local.inputs import Array, Input
from judges.local.network import WIDTH
from judges.local.views import prepare
from judges.points import POINTS


@dataclass(frozen=True)
class Example:
    input: Input
    labels: dict[str, int]
    """Question -> the index of the right option."""


def options_by_question(cases: Sequence[Case]) -> dict[str, list[str]]:
    """Return each question's options. A case may offer only some, so take the longest list."""
    options: dict[str, list[str]] = {}
    for case in cases:
        for name, question in POINTS[case.point]().questions(case.state).items():
            options[name] = max(options.get(name, []), list(question.options), key=len)
    return options


class Examples:
    """Builds examples from cases, and keeps their texts' embeddings in `cache` between runs."""

    def __init__(self, weights: Path, cache: Path, options: dict[str, list[str]]) -> None:
        self.options = options
        self._encoders = Encoders(weights)
        digest = hashlib.sha256((weights / "meaning.onnx.gz").read_bytes()).hexdigest()[:16]
        self._file = cache / f"meanings-{digest}.npz"
        self._vectors: dict[str, Array] = {}
        if self._file.exists():
            with np.load(self._file) as kept:
                self._vectors = dict(zip(kept["keys"].tolist(), kept["vectors"], strict=True))

    def of(self, cases: Sequence[Case]) -> list[Example]:
        self._encode(_texts_of(cases))
        return [
            Example(
                prepare(case.state, self._embed),
                {name: self.options[name].index(option) for name, option in case.expected.items()},
            )
            for case in cases
        ]

    def _embed(self, texts: list[str]) -> Array:
        return np.array([self._vectors[_key(text)] for text in texts])

    def _encode(self, texts: list[str]) -> None:
        if new := [text for text in texts if _key(text) not in self._vectors]:
            self._vectors.update(zip(map(_key, new), self._encoders.embed(new), strict=True))
            np.savez(self._file, keys=list(self._vectors), vectors=list(self._vectors.values()))


def _texts_of(cases: Sequence[Case]) -> list[str]:
    """List the texts that the views will embed, since embedding them together is much quicker."""
    asked: list[str] = []

    def note(texts: list[str]) -> Array:
        asked.extend(texts)
        return np.zeros((len(texts), WIDTH), np.float32)

    for case in cases:
        prepare(case.state, note)
    return list(dict.fromkeys(asked))


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

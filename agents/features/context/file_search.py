"""Ranks files against a description by keywords. This is the first stage of `locate`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from agents.features.context.outline import headline, names, outline
from agents.support.stop_words import STOP_WORDS
from judges.core.similarity import words

MAX_OUTLINED = 120
"""How many of the top files by BM25 are outlined and scored again."""
PATH_WEIGHT = 1.0
NAME_WEIGHT = 0.6
TEST_WEIGHT = 0.6
"""Multiplies the score of a test file, unless the description mentions tests."""

_STOP_WORDS = words(" ".join(STOP_WORDS | {"code", "file"}))
_TEST_PATH = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/|(?:^|/)test_|[._](?:test|spec)\.")


@dataclass(frozen=True)
class FileCandidate:
    path: str
    outline: str


class FileSearch:
    """BM25 over file contents, with extra weight for words in a path or a defined name."""

    def __init__(self, description: str) -> None:
        self._stems = sorted(words(description) - _STOP_WORDS or words(description))
        # A stem matches at the start of a word, or of a camel-case part (see `_count`). The literal
        # comes before the lookbehind because that is faster.
        self._starts = {
            stem: re.compile(f"{re.escape(stem)}(?<![A-Za-z].{{{len(stem)}}})")
            for stem in self._stems
        }
        self._lengths: dict[str, int] = {}
        self._counts: dict[str, dict[str, int]] = {}

    def add(self, path: str, text: str) -> None:
        self._lengths[path] = len(text)
        if counts := self._count(f"{path}\n{text}"):
            self._counts[path] = counts

    def best(self, count: int, read: Callable[[str], str]) -> list[FileCandidate]:
        """Return the top `count` files with their outlines. `read` returns a path's text."""
        file_counts = Counter(stem for counts in self._counts.values() for stem in counts)
        idf = {stem: math.log(1 + len(self._lengths) / held) for stem, held in file_counts.items()}
        mean_length = sum(self._lengths.values()) / max(len(self._lengths), 1) or 1
        scores = {path: self._score(path, idf, mean_length) for path in self._counts}
        outlines = {}
        for path in _highest(scores, MAX_OUTLINED):
            text = read(path)
            first = headline(text)
            # A file may define more names than an outline holds, so those that match go first.
            defined = sorted(names(text), key=lambda name: -self._weigh(name, idf))
            outline_score = self._weigh(" ".join([first, *defined]), idf)
            scores[path] += NAME_WEIGHT * (outline_score + self._weigh("".join(defined[:1]), idf))
            outlines[path] = outline(first, defined)
        if "test" not in self._stems:
            for path in filter(_TEST_PATH.search, outlines):
                scores[path] *= TEST_WEIGHT
        best = _highest({path: scores[path] for path in outlines}, count)
        return [FileCandidate(path, outlines[path]) for path in best]

    def _count(self, text: str) -> dict[str, int]:
        counts = {
            stem: len(start.findall(text)) + text.count(stem.title()) + text.count(stem.upper())
            for stem, start in self._starts.items()
        }
        return {stem: count for stem, count in counts.items() if count}

    def _score(self, path: str, idf: Mapping[str, float], mean_length: float) -> float:
        damping = 1.2 * (0.25 + 0.75 * self._lengths[path] / mean_length)
        counts = self._counts[path].items()
        in_text = sum(idf[stem] * 2.2 * count / (count + damping) for stem, count in counts)
        return in_text + PATH_WEIGHT * self._weigh(path, idf)

    def _weigh(self, text: str, idf: Mapping[str, float]) -> float:
        """Return the summed IDF of the query's stems that occur in a text."""
        held = words(text)
        return sum(idf.get(stem, 0) for stem in self._stems if stem in held)


def _highest(scores: Mapping[str, float], count: int) -> Iterable[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))[:count]

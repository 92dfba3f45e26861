"""Text similarity by shared words, which needs no model."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
# The local judge's weights were trained on inputs made with exactly these endings and common words.
# Replacing either, even with a proper stemmer, means training it again.
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")
_COMMON = (
    "a an the is are was be do does did it its this that of in on to for from with by and or why "
    "what how where which when can could should i we my our me please find out explain fix tell so"
)


@lru_cache(maxsize=16_384)
def words(text: str) -> frozenset[str]:
    """Return rough stems, with identifiers split: `parseDates` and `parse_date` give the same."""
    split = _CAMEL_HUMP.sub(" ", text).casefold()
    return frozenset(_ENDING.sub("", word) for word in _WORD.findall(split))


def word_similarities(text: str, candidates: Mapping[str, str]) -> dict[str, float]:
    """Return each candidate's cosine similarity to the text, with rare words weighted higher."""
    wanted = words(text)
    held = {key: words(candidate) for key, candidate in candidates.items()}
    holders = Counter(word for each in (wanted, *held.values()) for word in each)
    weight = {word: math.log((len(held) + 2) / count) ** 2 for word, count in holders.items()}

    def mass(some: frozenset[str]) -> float:
        # fsum is exact, so the order of a set, which changes with the hash seed, cannot matter.
        return math.fsum(map(weight.__getitem__, some))

    own = mass(wanted)
    return {
        key: mass(shared) / math.sqrt(own * mass(each)) if (shared := wanted & each) else 0.0
        for key, each in held.items()
    }


def likeness(one: str, other: str) -> float:
    """The cosine of two questions over their words, without those that any question has."""
    first, second = (words(text) - words(_COMMON) for text in (one, other))
    if not (first and second):
        return float(words(one) == words(other))
    return len(first & second) / math.sqrt(len(first) * len(second))


def nearest(text: str, candidates: Mapping[str, str], count: int) -> list[str]:
    """Return the ids of at most `count` candidates, the most similar first."""
    return highest(word_similarities(text, candidates), count)


def highest(scores: Mapping[str, float], count: int) -> list[str]:
    """Return the ids with the highest scores. Later ones win ties: recent findings matter more."""
    return heapq.nlargest(count, reversed(list(scores)), key=scores.__getitem__)

"""The keywords by which lessons are searched for and compared."""

import re
from functools import lru_cache

from agents.support.stop_words import PROSE_STOP_WORDS
from store.lessons.tokenize import add_word_breaks

_WORD = re.compile(r"[^\W_]{2,}")


def keywords(text: str) -> list[str]:
    """Return a text's distinct words in order, in lower case and without stop words."""
    found = dict.fromkeys(_WORD.findall(add_word_breaks(text).lower()))
    return [word for word in found if word not in PROSE_STOP_WORDS]


def stems(text: str) -> frozenset[str]:
    """Return the stems of a text's keywords, by Porter's algorithm as in the full-text index."""
    return frozenset(map(_stem, keywords(text)))


@lru_cache(maxsize=16_384)
def _stem(word: str) -> str:
    # Imported late, because it loads every language and most commands stem nothing.
    import snowballstemmer

    return str(snowballstemmer.stemmer("porter").stemWord(word))

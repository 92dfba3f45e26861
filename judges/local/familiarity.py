"""Detects text that is unlike the training cases, on which the judge's confidence means little.

Identifiers do not count as unfamiliar words. No note of the recorded test runs was unfamiliar.
"""

import re
from collections.abc import Container

# Identifiers, paths and quoted code are new in every repository, so they say nothing.
_CODE = re.compile(r"`[^`]*`|[!-~]*(?:[_/\\=(){}<>@\d]|[a-z][A-Z]|\w\.\w)[!-~]*", re.ASCII)
_WORD = re.compile(r"[^\W\d_]+")
_MAX_CHARACTERS = 600

FAMILIAR, FOREIGN = 0.78, 0.63


def prose_words(text: str) -> list[str]:
    """Return the lower-case words at the start of a text, without code or paths."""
    return [
        word
        for word in _WORD.findall(_CODE.sub(" ", text[:_MAX_CHARACTERS]).lower())
        if len(word) > 1
    ]


def familiarity(text: str, known: Container[str]) -> float:
    """Return 1 for English about code, falling to 0 as the share of known words falls."""
    if not any(character.isalnum() for character in text[:_MAX_CHARACTERS]):
        return 0
    # A script without spaces makes one long word of a sentence, so other letters count singly.
    weighed = [(word, 1 if word.isascii() else len(word)) for word in prose_words(text)]
    unknown = sum(weight for word, weight in weighed if word not in known)
    # One unknown word is free: it is usually the name of a tool.
    share = 1 - max(unknown - 1, 0) / max(sum(weight for _, weight in weighed), 1)
    return min(max((share - FOREIGN) / (FAMILIAR - FOREIGN), 0), 1)

"""Whether a text is enough like the training cases for the judge's confidence to mean anything."""

import re
from collections.abc import Container

# Identifiers, paths and quoted code are new in every repository, so they say nothing.
_CODE = re.compile(r"`[^`]*`|[!-~]*(?:[_/\\=(){}<>@\d]|[a-z][A-Z]|\w\.\w)[!-~]*", re.ASCII)
_WORD = re.compile(r"[^\W\d_]+")
_READ = 600

FAMILIAR, FOREIGN = 0.62, 0.5


def prose_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(_CODE.sub(" ", text[:_READ]).lower()) if len(word) > 1]


def familiarity(text: str, known: Container[str]) -> float:
    """1 for English about code, falling to 0 as the share of known words does."""
    if not any(character.isalnum() for character in text[:_READ]):
        return 0
    # A script without spaces makes one long word of a sentence, so other letters count singly.
    weighed = [(word in known, 1 if word.isascii() else len(word)) for word in prose_words(text)]
    # One word's benefit of the doubt, for a text that is only a name or two.
    share = (1 + sum(is_known for is_known, _ in weighed)) / (1 + sum(n for _, n in weighed))
    return min(max((share - FOREIGN) / (FAMILIAR - FOREIGN), 0), 1)

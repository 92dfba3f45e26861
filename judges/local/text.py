"""Normalises and shortens text for the encoders."""

import re
import unicodedata

MAX_CHARACTERS = 1500
START_CHARACTERS, END_CHARACTERS = 160, 240

_JOINS = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|[_/\\]|(?<=[A-Za-z])\.(?=[A-Za-z])|::")
_MARKUP = re.compile(r"[`*]")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def normalise(text: str) -> str:
    """Return lower-case words, with paths and identifiers split, as the encoders expect prose."""
    text = unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).translate(_TYPOGRAPHY)
    text = _JOINS.sub(" ", _MARKUP.sub("", text))
    # A lone surrogate, which JSON allows, is something that the tokenizers refuse.
    return " ".join(text.lower().split()).encode(errors="replace").decode()


def both_ends(text: str) -> str:
    """Leave out the middle of a long message: what it asks or announces is first or last."""
    if len(text := text.strip()) <= START_CHARACTERS + END_CHARACTERS:
        return text
    start, end = text[:START_CHARACTERS], text[-END_CHARACTERS:]
    return f"{start.rsplit(maxsplit=1)[0]} ... {end.split(maxsplit=1)[-1]}"

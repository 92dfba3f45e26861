"""The words by which lessons are indexed and searched."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]{2,}")
# Kana, Han and Hangul, where a space does not end a word or its endings.
_UNSPACED = re.compile("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_EMPTY_WORDS = frozenset(
    """about after all also always an and any are as at be been before but by can could did do does
    don for from had has have here how if in into is it its me must my never no not now of on only
    or our please should so than that the their them then there these they this to use was we were
    what when where which who why will with would you your""".split()  # noqa: SIM905
)


def add_word_breaks(text: str) -> str:
    """Make a word of each pair of characters in a script that has no spaces."""
    return _UNSPACED.sub(_pairs, unicodedata.normalize("NFC", text))


def keywords(text: str) -> list[str]:
    found = dict.fromkeys(_WORD.findall(add_word_breaks(text).lower()))
    return [word for word in found if word not in _EMPTY_WORDS]


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][place : place + 2] for place in range(len(run[0]) - 1))} "

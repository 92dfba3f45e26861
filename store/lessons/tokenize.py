"""Prepares text for the lessons' full-text index, which splits words only at separators."""

import re
import unicodedata

# Kana, Han and Hangul, in which spaces do not separate words, or a word from its endings.
_UNSPACED = re.compile("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")


def add_word_breaks(text: str) -> str:
    """Split runs of CJK text into overlapping pairs of characters, which count as words.

    Stored indexes were built with this, so a change to it needs a migration.
    """
    return _UNSPACED.sub(_pairs, unicodedata.normalize("NFC", text))


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][place : place + 2] for place in range(len(run[0]) - 1))} "

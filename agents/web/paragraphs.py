"""Cuts text into the pieces that are screened one by one, and into parts of a given size."""

import re
from collections.abc import Iterator

from judges.points.injection import plain_injection

LONGEST = 700
"""A small judge reads only the start of a text, so a longer paragraph is judged in parts."""

_BLANK_LINES = re.compile(r"(\n\s*\n)")
_SEAMS = ("\n\n", "\n", ". ", " ")


def paragraphs(text: str) -> Iterator[str]:
    """Yield the paragraphs and the gaps between them. Joined, they are the text."""
    for paragraph in _BLANK_LINES.split(text):
        pieces = parts(paragraph, LONGEST)
        is_cut_in_two = (
            len(pieces) > 1 and plain_injection(paragraph) and not any(map(plain_injection, pieces))
        )
        yield from [paragraph] if is_cut_in_two else pieces


def parts(text: str, size: int) -> list[str]:
    found, start = [], 0
    while start < len(text):
        found.append(text[start : (start := _seam(text, start, size))])
    return found


def part_of(text: str, number: int, size: int) -> str:
    every = parts(text, size)
    if number > len(every):
        return "[Nothing more.]" if every else "[Nothing.]"
    place = f"\n\n[Part {number} of {len(every)}]" if len(every) > 1 else ""
    return every[number - 1].rstrip() + place


def _seam(text: str, start: int, size: int) -> int:
    """Return the best place to end a piece of at most that size."""
    if len(text) <= start + size:
        return len(text)
    for seam in _SEAMS:
        if (found := text.rfind(seam, start + size // 2, start + size)) >= 0:
            return found + len(seam)
    return start + size

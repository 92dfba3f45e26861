"""Cuts text into the pieces that are screened one by one."""

import re
from collections.abc import Iterator

from agents.web.parts import parts
from judges.points.injection import plain_injection

LONGEST = 700
"""A small judge reads only the start of a text, so a longer paragraph is judged in parts."""

_BLANK_LINES = re.compile(r"(\n\s*\n)")


def paragraphs(text: str) -> Iterator[str]:
    """Yield the paragraphs and the gaps between them. Joined, they are the text."""
    for paragraph in _BLANK_LINES.split(text):
        pieces = parts(paragraph, LONGEST)
        is_cut_in_two = (
            len(pieces) > 1 and plain_injection(paragraph) and not any(map(plain_injection, pieces))
        )
        yield from [paragraph] if is_cut_in_two else pieces

"""Replaces exact repeats of lines with a one-line marker that refers to the first copy.

It works on any text and knows no test runner's format. A marker's line numbers count lines of the
folded text, and refer only to lines that appear there in full.
"""

import re

from agents.support.repeats import Repeat, is_repetitive, with_repeats

REPEAT_MARKER = re.compile(
    r"(?P<escape>\\*)\[(?:repeats lines?|again) (?P<first>\d+)(?:-(?P<last>\d+))?"
    r"(?: x(?P<times>\d+))?[:\]]"
)


def shortest_form(text: str) -> str:
    """Return the folded text if the text is repetitive and folding shortens it."""
    return min(text, fold(text), key=len) if is_repetitive(text) else text


def fold(text: str) -> str:
    """Fold all repeats. A line that looks like a marker is escaped with a backslash."""
    lines: list[str] = []
    named: set[tuple[int, int]] = set()
    for each in with_repeats(text):
        if isinstance(each, Repeat):
            lines.append(_marker(each, is_named=(each.start, each.length) in named))
            named.add((each.start, each.length))
        else:
            lines.append(f"\\{each}" if REPEAT_MARKER.match(each) else each)
    return "\n".join(lines)


def _marker(repeat: Repeat, *, is_named: bool) -> str:
    """Format a marker. The first for a block quotes its start, as a model cannot count lines."""
    first, last = repeat.start + 1, repeat.start + repeat.length
    noun, span = ("lines", f"{first}-{last}") if last > first else ("line", str(first))
    span += f" x{repeat.times}" if repeat.times > 1 else ""
    return f"[again {span}]" if is_named else f"[repeats {noun} {span}: {repeat.excerpt}…]"

"""Folds exact repeats of lines into one line that names the first copy.

It knows no test runner. A mark counts lines in the folded text, and names only lines that stand
there in full.
"""

import re

from agents.support.repeats import Repeat, is_repetitive, with_repeats

REPEAT_MARKER = re.compile(
    r"(?P<escape>\\*)\[(?:repeats lines?|again) (?P<first>\d+)(?:-(?P<last>\d+))?"
    r"(?: x(?P<times>\d+))?[:\]]"
)


def shortest_form(text: str) -> str:
    """Fold a text if that is worth the time and saves room."""
    return min(text, fold(text), key=len) if is_repetitive(text) else text


def fold(text: str) -> str:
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
    """A model cannot count lines, so the first mark of a copy also says how that begins."""
    first, last = repeat.start + 1, repeat.start + repeat.length
    noun, span = ("lines", f"{first}-{last}") if last > first else ("line", str(first))
    span += f" x{repeat.times}" if repeat.times > 1 else ""
    return f"[again {span}]" if is_named else f"[repeats {noun} {span}: {repeat.excerpt}…]"

"""Folds exact repeats of lines into one line that names the first copy, and back again.

It knows no test runner. A mark counts lines in the folded text, and names only lines that stand
there in full, so that a reader never has to follow one mark to another.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

MOST_COPIES_TRIED = 16
"""Of the earlier copies of one line. It keeps the time in step with the text's length."""
EXCERPT = 20

_MARK = re.compile(
    r"(?P<escape>\\*)\[repeats lines? (?P<first>\d+)(?:-(?P<last>\d+))?(?: x(?P<times>\d+))?: "
)


@dataclass(frozen=True)
class _Repeat:
    start: int
    """Of the first copy, in the folded lines."""
    length: int
    times: int

    def mark(self, line: str) -> str:
        times = f" x{self.times}" if self.times > 1 else ""
        first, last = self.start + 1, self.start + self.length
        span = f"lines {first}-{last}" if last > first else f"line {first}"
        return f"[repeats {span}{times}: {line.strip()[:EXCERPT]}…]"


def fold(text: str) -> str:
    lines = [f"\\{line}" if _MARK.match(line) else line for line in text.split("\n")]
    if len(set(lines)) == len(lines):
        return "\n".join(lines)
    folded: list[str] = []
    copies: defaultdict[str, list[int]] = defaultdict(list)
    at = 0
    while at < len(lines):
        line = lines[at]
        if repeat := _worth_folding(lines, at, folded, copies[line]):
            folded.append(repeat.mark(line))
            at += repeat.length * repeat.times
            continue
        # A blank line would be a poor name for a copy.
        if line.strip() and len(copies[line]) < MOST_COPIES_TRIED:
            copies[line].append(len(folded))
        folded.append(line)
        at += 1
    return "\n".join(folded)


def unfold(text: str) -> str:
    folded = text.split("\n")
    lines: list[str] = []
    for line in folded:
        if (mark := _MARK.match(line)) and not mark["escape"]:
            first, last = int(mark["first"]), int(mark["last"] or mark["first"])
            lines += folded[first - 1 : last] * int(mark["times"] or 1)
        else:
            lines.append(line)
    return "\n".join(line[1:] if _MARK.match(line) else line for line in lines)


def _worth_folding(
    lines: list[str], at: int, folded: list[str], starts: list[int]
) -> _Repeat | None:
    repeats = (_repeat_of(lines, at, folded, start) for start in starts)
    if not (best := max(repeats, key=lambda each: each.length * each.times, default=None)):
        return None
    saved = sum(len(line) + 1 for line in lines[at : at + best.length]) * best.times
    # A mark is harder to read than the lines, so it must take a good deal less room.
    return best if saved >= 1.5 * len(best.mark(lines[at])) else None


def _repeat_of(lines: list[str], at: int, folded: list[str], start: int) -> _Repeat:
    length, most = 1, min(len(lines) - at, len(folded) - start)
    # No line looks like a mark once it is escaped, so a match stops at one.
    while length < most and lines[at + length] == folded[start + length]:
        length += 1
    block, times = lines[at : at + length], 1
    while lines[at + times * length : at + (times + 1) * length] == block:
        times += 1
    return _Repeat(start, length, times)

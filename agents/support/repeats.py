"""Finds the runs of lines in a text that exactly repeat earlier ones."""

from collections import defaultdict
from dataclasses import dataclass

from agents.support.ansi import strip_ansi

MOST_COPIES_TRIED = 16
"""Of the earlier copies of one line. It keeps the time in step with the text's length."""
LEAST_SAVED = 0.1
EXCERPT = 20
MARK_LENGTH = 22
"""About how many characters a mark takes, without its excerpt."""


@dataclass(frozen=True)
class Repeat:
    start: int
    """Of the first copy, in the list that holds this repeat."""
    length: int
    times: int
    line: str
    """The first of its lines."""

    @property
    def excerpt(self) -> str:
        return strip_ansi(self.line).strip()[:EXCERPT]


def is_repetitive(text: str) -> bool:
    """Whether a search for repeats could pay. This takes a small part of its time."""
    distinct = set(text.split("\n"))
    return sum(map(len, distinct)) + len(distinct) < (1 - LEAST_SAVED) * len(text)


def with_repeats(text: str) -> list[str | Repeat]:
    """Return the lines, with a `Repeat` in place of each run. No first copy holds another."""
    lines = text.split("\n")
    found: list[str | Repeat] = []
    copies: defaultdict[str, list[int]] = defaultdict(list)
    at = 0
    while at < len(lines):
        line = lines[at]
        if copies[line] and (repeat := _longest(lines, at, found, copies[line])):
            found.append(repeat)
            at += repeat.length * repeat.times
            continue
        # A blank line would be a poor name for a copy, and a text can hold very many short ones.
        if line.strip() and len(copies[line]) < min(len(line), MOST_COPIES_TRIED):
            copies[line].append(len(found))
        found.append(line)
        at += 1
    return found


def _longest(
    lines: list[str], at: int, found: list[str | Repeat], starts: list[int]
) -> Repeat | None:
    runs = ((*_run_of(lines, at, found, start), start) for start in starts)
    length, times, start = max(runs, key=lambda run: run[0] * run[1])
    saved = (sum(map(len, lines[at : at + length])) + length) * times
    repeat = Repeat(start, length, times, lines[at])
    # A mark is harder to read than the lines, so it must take a good deal less room.
    return repeat if saved >= 1.5 * (MARK_LENGTH + len(repeat.excerpt)) else None


def _run_of(lines: list[str], at: int, found: list[str | Repeat], start: int) -> tuple[int, int]:
    """Return how many lines match those from `start`, and how many times in a row."""
    length, most = 1, min(len(lines) - at, len(found) - start)
    while length < most and lines[at + length] == found[start + length]:
        length += 1
    block, times = lines[at : at + length], 1
    while lines[at + times * length : at + (times + 1) * length] == block:
        times += 1
    return length, times


def shortened(text: str, longest: int, path: str) -> str:
    """Leave out the repeats, and only then the middle, so that what is said once has the room.

    The marks count no lines, as the result may yet lose chunks and be folded.
    """
    where = f"`read` or `grep` them in {path}"
    lines = (_mark(each) if isinstance(each, Repeat) else each for each in with_repeats(text))
    if len(thinned := "\n".join(lines)) < len(text):
        text = f"[Repeated lines are left out; {where}]\n{thinned}"
    if len(text) <= longest:
        return text
    half = longest // 2 - 100
    gap = f"[{len(text) - 2 * half} characters left out here; {where}]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"


def _mark(repeat: Repeat) -> str:
    count = repeat.length * repeat.times
    return f"[{count} line{'s' * (count > 1)} as above: {repeat.excerpt}…]"

"""Finds runs of lines that exactly repeat earlier lines, so that long output can be shortened."""

from collections import defaultdict
from dataclasses import dataclass

from agents.support.ansi import strip_ansi

MAX_COPIES_TRIED = 16
"""How many earlier copies of one line are compared. The limit keeps the search linear."""
MIN_SAVED_SHARE = 0.1
"""The share of a text that must be duplicate lines for a search to be worth it."""
EXCERPT_LENGTH = 20
MARKER_LENGTH = 22
"""Roughly how many characters the marker for a repeat takes, without its excerpt."""


@dataclass(frozen=True)
class Repeat:
    """A run of `length` lines that occurred earlier, and now occurs `times` times in a row."""

    start: int
    """The index of the original lines in the list that `with_repeats` returned."""
    length: int
    times: int
    line: str
    """The first of its lines."""

    @property
    def excerpt(self) -> str:
        return strip_ansi(self.line).strip()[:EXCERPT_LENGTH]


def is_repetitive(text: str) -> bool:
    """Whether a text has enough duplicate lines for `with_repeats`, which is much slower."""
    distinct = set(text.split("\n"))
    return sum(map(len, distinct)) + len(distinct) < (1 - MIN_SAVED_SHARE) * len(text)


def with_repeats(text: str) -> list[str | Repeat]:
    """Split a text into lines, and replace each repeated run with a `Repeat`.

    The original that a `Repeat` points to consists of plain lines only.
    """
    lines = text.split("\n")
    found: list[str | Repeat] = []
    copies: defaultdict[str, list[int]] = defaultdict(list)
    at = 0
    while at < len(lines):
        line = lines[at]
        if copies[line] and (repeat := _longest_repeat(lines, at, found, copies[line])):
            found.append(repeat)
            at += repeat.length * repeat.times
            continue
        # A blank line would make a useless excerpt. Short lines are common, so fewer are indexed.
        if line.strip() and len(copies[line]) < min(len(line), MAX_COPIES_TRIED):
            copies[line].append(len(found))
        found.append(line)
        at += 1
    return found


def _longest_repeat(
    lines: list[str], at: int, found: list[str | Repeat], starts: list[int]
) -> Repeat | None:
    """Return the repeat at line `at` that covers the most lines, if it is worth a marker."""
    runs = ((*_run_of(lines, at, found, start), start) for start in starts)
    length, times, start = max(runs, key=lambda run: run[0] * run[1])
    saved = (sum(map(len, lines[at : at + length])) + length) * times
    repeat = Repeat(start, length, times, lines[at])
    # A marker is harder to read than the lines, so it must be much shorter.
    return repeat if saved >= 1.5 * (MARKER_LENGTH + len(repeat.excerpt)) else None


def _run_of(lines: list[str], at: int, found: list[str | Repeat], start: int) -> tuple[int, int]:
    """Return how many lines match those from `start`, and how many times in a row."""
    length, most = 1, min(len(lines) - at, len(found) - start)
    while length < most and lines[at + length] == found[start + length]:
        length += 1
    block, times = lines[at : at + length], 1
    while lines[at + times * length : at + (times + 1) * length] == block:
        times += 1
    return length, times


def shortened(text: str, max_length: int, path: str) -> str:
    """Shorten a text to `max_length`: drop repeated lines first, then the middle if needed.

    `path` is where the full text is kept. The markers give no line numbers, because later steps may
    remove more lines from the result.
    """
    where = f"`read` or `grep` them in {path}"
    lines = (_marker(each) if isinstance(each, Repeat) else each for each in with_repeats(text))
    if len(thinned := "\n".join(lines)) < len(text):
        text = f"[Repeated lines are left out; {where}]\n{thinned}"
    if len(text) <= max_length:
        return text
    half = max_length // 2 - 100
    gap = f"[{len(text) - 2 * half} characters left out here; {where}]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"


def _marker(repeat: Repeat) -> str:
    count = repeat.length * repeat.times
    return f"[{count} line{'s' * (count > 1)} as above: {repeat.excerpt}…]"

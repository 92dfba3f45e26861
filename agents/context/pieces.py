"""Cuts a tool's output into the pieces that a judge is asked about."""

import re
from collections.abc import Iterator
from itertools import groupby

SHORTEST_BLOCK = 5
"""In lines. Fewer are as likely to be part of a failure's message."""

_PASSED = re.compile(
    r"^\s*(?:[✓✔√] |PASS(?:ED)? |--- PASS: |=== RUN |ok\s+\S)"
    r"|^\S.* (?:PASSED(?:\s+\[ *\d+%\])?|\.\.\. ok)\s*$"
)
_FAILURE_OR_SUMMARY = re.compile(r"\b(?:FAIL|FAILED|ERROR)\b|^[E>+-]\s|\d (?:pass|fail)")

Span = tuple[int, int]


def chunks(text: str, size: int) -> Iterator[Span]:
    """Cover the text, cutting at the end of a line where there is one near."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + size - 1, start + size * 3 // 2) + 1 or start + size
        yield start, min(end, len(text))
        start = end


def passing_blocks(log: str, size: int) -> Iterator[Span]:
    """Find the runs of lines that each report a test that passed, in chunks of about `size`."""
    start = 0
    for is_passing, run in groupby(log.splitlines(keepends=True), _is_passing):
        lines = list(run)
        block = "".join(lines)
        if is_passing and len(lines) >= SHORTEST_BLOCK:
            yield from ((start + first, start + end) for first, end in chunks(block, size))
        start += len(block)


def _is_passing(line: str) -> bool:
    return bool(_PASSED.search(line)) and not _FAILURE_OR_SUMMARY.search(line)

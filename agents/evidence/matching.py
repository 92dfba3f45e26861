"""Finds a quote in a text, in the forms in which models really give one."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from store.masking import PLACEHOLDER

Span = tuple[int, int]

WORKSPACE = re.compile(
    r"(?<![\w./-])/[^\s'\"=:]{0,400}?/(?:bee-\d+|check-\d+|queen)/files/[\w.@+-]+"
)
"""The root of any actor's workspace."""

_TOKEN = re.compile(r"\w+(?:\.\d+)*|\S")
_GAP = re.compile(r"\[\.\.\.\]|\.\.\.|…")
_SEPARATOR = "\0"

_ESCAPES = r"""\x1b\[[\d;]*m|(?<!\\)\\++(?=["'`/])"""
_PATH = r"[^\s:]{1,300}?"
_LINE_NUMBERS = (  # Those of `read`, and all that grep puts before a line.
    rf"^(?: *\d+\t|{_PATH}\.[a-z]{{1,8}}[:-](?:\d+[:-])?|(?:{_PATH}[:-])?\d+[:-]|--$)"
)
_MARGIN = r"^[ \t]*+(?:[+-][ \t]*+)?(?:#+|//[/!]?|/?\*+|--|>|E(?= ))?"  # A diff's or a comment's.
_PASSING = (
    r"(?<=at )0x[\da-f]{6,}"
    r"|(?:(?<=passed)|(?<=failed)|(?<=skipped)|(?<=selected)|(?<=error)|(?<=errors)|(?<=warning)"
    r"|(?<=warnings)|(?<=test)|(?<=tests)|(?<=finished)) in \d+\.\d+s"
    r"|\(\d+(?:\.\d+)? ?m?s\)$|(?<=\t)\d+\.\d+s$"
)
_IGNORED = [
    re.compile(_ESCAPES),
    re.compile(_LINE_NUMBERS, re.MULTILINE),
    re.compile(f"{WORKSPACE.pattern}|{_PASSING}", re.MULTILINE),
    re.compile(_MARGIN, re.MULTILINE),
]
"""What a quote may leave out or have otherwise. Each is tried on top of those before it.

The third is what differs between two runs of one command: the workspace's path, an object's
address, and the time that a test runner reports.
"""


def locate(quote: str, text: str) -> list[Span] | None:
    """Return where the parts of a quote stand in a text, in order, or None if one is missing."""
    for parts in _readings(quote):
        for depth in range(1, len(_IGNORED) + 1) if _may_hold(text, parts) else ():
            if spans := _tokens_of(text, depth).find([_blanked(each, depth) for each in parts]):
                return spans
    return None


def without_line_numbers(quote: str) -> str:
    return _blanked(quote, 2)


def still_holds(code: str, file: str) -> bool:
    """Whether a file has every line of the code that was quoted from it."""
    squeezed = " ".join(file.split())
    pieces = PLACEHOLDER.sub("\n", code).splitlines()
    return all(" ".join(piece.split()) in squeezed for piece in pieces)


def _readings(quote: str) -> Iterator[list[str]]:
    """Yield the quote as it is, and then as parts with something left out between them."""
    unescaped = re.sub(r"\\[nt]", lambda found: "\n" if found[0] == r"\n" else "\t", quote)
    for text in dict.fromkeys([quote, unescaped, unescaped.strip().strip("`")]):
        yield [text]
        parts = [each for each in _GAP.split(text) if each.strip()]
        if parts != [text]:
            yield parts
        lines = [line for each in parts for line in each.splitlines() if line.strip()]
        if len(lines) > len(parts):
            yield lines


def _may_hold(text: str, parts: list[str]) -> bool:
    """Spare most texts the cost of being split into tokens."""
    words = (re.findall(r"[^\W\d]{3,}", _blanked(each, len(_IGNORED))) for each in parts)
    return all(word in text for each in words for word in each)


def _blanked(text: str, depth: int) -> str:
    """Every character keeps its place."""
    for pattern in _IGNORED[:depth]:
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    return text


@dataclass(frozen=True)
class _Tokens:
    """A text without its white space, in which `0.1` is no part of `0.19`."""

    joined: str
    offsets: list[int]
    """Where each token's separator stands in `joined`."""
    spans: list[Span]

    def find(self, parts: list[str]) -> list[Span]:
        found, position = [], 0
        for tokens in filter(None, map(_TOKEN.findall, parts)):
            wanted = _SEPARATOR + _SEPARATOR.join(tokens)
            # A quote may break off inside a word, but not inside a number.
            ending = _SEPARATOR if tokens[-1][-1].isdigit() else ""
            if (start := self.joined.find(wanted + ending, position)) < 0:
                return []
            position = start + len(wanted)
            first, last = (bisect_right(self.offsets, at) - 1 for at in (start, position - 1))
            found.append((self.spans[first][0], self.spans[last][1]))
        return found


@lru_cache(maxsize=16)
def _tokens_of(text: str, depth: int) -> _Tokens:
    tokens = list(_TOKEN.finditer(_blanked(text, depth)))
    return _Tokens(
        joined="".join(_SEPARATOR + each[0] for each in tokens) + _SEPARATOR,
        offsets=list(accumulate((len(each[0]) + 1 for each in tokens), initial=0)),
        spans=[each.span() for each in tokens],
    )

"""Matches the problems after an edit with those before it, even where their lines have moved."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from itertools import takewhile
from operator import eq

from store.events.diagnostics import Problem

_LINE_END = re.compile(r"\r\n?|\n")
_LINE_IN_A_MESSAGE = re.compile(r"(?<=\bline )\d+")


class _Side:
    """One version of the files, before or after the edit.

    Each method returns a key for a problem, for comparison with keys from the other version. None
    matches nothing.
    """

    def __init__(self, lines: Mapping[str, list[str]], others: Mapping[str, list[str]]) -> None:
        self._lines = lines
        self._elsewhere = {path: set(others.get(path, ())) for path in lines}
        self._shared = {path: _shared_ends(lines[path], others.get(path, [])) for path in lines}

    def position(self, problem: Problem) -> Hashable | None:
        """Key a problem by its line number, or None if it is in the changed region.

        Lines above the first change count from the top, and those below the last from the end.
        """
        top, bottom = self._shared[problem.path]
        from_the_end = problem.line - len(self._lines[problem.path]) - 1
        if problem.line <= top:
            return problem.path, problem.line
        return (problem.path, from_the_end) if -from_the_end <= bottom else None

    def passage(self, problem: Problem) -> Hashable:
        """Key a problem by the text of its line and both neighbours."""
        return tuple(self._lines[problem.path][max(problem.line - 2, 0) : problem.line + 1])

    def line(self, problem: Problem) -> str:
        return "".join(self._lines[problem.path][problem.line - 1 : problem.line])

    def edited_file(self, problem: Problem) -> Hashable | None:
        """Key a problem by its file, if its line's text is not in the other version."""
        return None if self.line(problem) in self._elsewhere[problem.path] else problem.path


class ProblemMatcher:
    """Matches problems across an edit, given the texts by path. A missing file counts as empty."""

    def __init__(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        paths = {*before, *after}
        old, new = (
            {path: _lines(texts.get(path, "")) for path in paths} for texts in (before, after)
        )
        self._before, self._after = _Side(old, new), _Side(new, old)

    def line_of(self, problem: Problem) -> str:
        """Return the code that a problem from after the edit points at."""
        return self._after.line(problem)

    def survivors(self, before: Sequence[Problem], after: Sequence[Problem]) -> dict[int, int]:
        """Map the index in `before` of each problem that remains to its index in `after`.

        Two problems match if they have the same severity and message, and an equal key. The keys
        are tried from the most reliable to the least.
        """
        pairs: dict[int, int] = {}
        for key_of in (_Side.position, _Side.passage, _Side.line, _Side.edited_file):
            waiting, taken = defaultdict[Hashable, deque[int]](deque), set(pairs.values())
            for index, problem in enumerate(after):
                if index not in taken and (key := key_of(self._after, problem)) is not None:
                    waiting[key, _signature(problem)].append(index)
            for index, problem in enumerate(before):
                matches = waiting[key_of(self._before, problem), _signature(problem)]
                if matches and index not in pairs:
                    pairs[index] = matches.popleft()
        return pairs


def _signature(problem: Problem) -> Hashable:
    """Return a problem's severity and message, without line numbers."""
    return problem.is_error, _LINE_IN_A_MESSAGE.sub("", problem.message)


def _lines(text: str) -> list[str]:
    # `splitlines` would also split at a form feed, which a language server does not.
    return [line.strip() for line in _LINE_END.split(text)]


def _shared_ends(lines: list[str], others: list[str]) -> tuple[int, int]:
    """Return how many lines two versions share at the top, and how many at the bottom."""
    top = _common_prefix_length(lines, others)
    return top, _common_prefix_length(lines[top:][::-1], others[top:][::-1])


def _common_prefix_length(lines: list[str], others: list[str]) -> int:
    return sum(takewhile(bool, map(eq, lines, others)))

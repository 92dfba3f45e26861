"""Formats tests, files and commands for the text of findings."""

import re
from collections.abc import Sequence

from store.events.patch import WHOLE_COMMAND

MAX_NAMED = 3


def code(text: str) -> str:
    """Return `text` as a Markdown code span on one line, even if it contains backticks."""
    text = " ".join(text.splitlines()).strip() or "(empty)"
    padding = " " if "`" in text else ""
    return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}"


def block(text: str, language: str = "") -> str:
    """Return `text` as a Markdown code block, which nothing in it can end."""
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))


def joined(phrases: Sequence[str], last: str = "and") -> str:
    """Join phrases in an English list."""
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def listed(names: Sequence[str], limit: int = MAX_NAMED) -> str:
    """Join names as code spans in an English list, with a count of those beyond `limit`."""
    more = [f"{len(names) - limit} more"] if len(names) > limit else []
    return joined([*map(code, names[:limit]), *more])


def counted(number: int, noun: str) -> str:
    """Return the number with the noun in singular or plural, as in "2 runs"."""
    return f"{number} {noun}" + ("" if number == 1 else "s")


def failing(tests: Sequence[str]) -> str:
    """Return the start of the sentence that these tests fail."""
    is_whole = list(tests) == [WHOLE_COMMAND]
    subject = WHOLE_COMMAND.capitalize() if is_whole else listed(distinct_first(tests))
    return f"{subject} {'fails' if len(tests) == 1 else 'fail'}"


def base_name(test: str) -> str:
    """Return the test's name without its parameters."""
    return test.partition("[")[0]


def distinct_first(tests: Sequence[str]) -> list[str]:
    """Sort one case of each parametrised test to the front, so that a limit drops only repeats."""
    firsts = {base_name(test): test for test in reversed(tests)}
    return sorted(tests, key=lambda test: firsts[base_name(test)] != test)

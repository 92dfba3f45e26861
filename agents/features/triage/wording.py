"""Formats tests, files and commands for the text of findings."""

import re
from collections.abc import Sequence

from agents.features.triage.runners.opaque import WHOLE_COMMAND

MAX_NAMED = 12


def code(text: str) -> str:
    """Return `text` as a Markdown code span, even if it contains backticks."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def listed(names: Sequence[str], limit: int = MAX_NAMED) -> str:
    """Join names as code spans in an English list, with a count of those beyond `limit`."""
    shown = [code(name) for name in names[:limit]]
    if len(names) > limit:
        shown.append(f"{len(names) - limit} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    """Return the number with the noun in singular or plural, as in "2 runs"."""
    return f"{number} {noun}" + ("" if number == 1 else "s")


def failing(tests: Sequence[str], blame: str, limit: int = MAX_NAMED) -> str:
    """Return the sentence that these tests fail, which `blame` completes."""
    subject = (
        WHOLE_COMMAND.capitalize()
        if list(tests) == [WHOLE_COMMAND]
        else listed(distinct_first(tests), limit)
    )
    return f"{subject} {'fails' if len(tests) == 1 else 'fail'} {blame}."


def base_name(test: str) -> str:
    """Return the test's name without its parameters."""
    return test.partition("[")[0]


def distinct_first(tests: Sequence[str]) -> list[str]:
    """Sort one case of each parametrised test to the front, so that a limit drops only repeats."""
    firsts = {base_name(test): test for test in reversed(tests)}
    return sorted(tests, key=lambda test: firsts[base_name(test)] != test)

"""How findings name tests, files and commands."""

import re
from collections.abc import Sequence

from agents.features.triage.runners.opaque import WHOLE

MOST_NAMED = 12


def code(text: str) -> str:
    """Return `text` as a span of Markdown code, whatever it holds."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    shown = [code(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def failing(tests: Sequence[str], blame: str, most: int = MOST_NAMED) -> str:
    subject = WHOLE.capitalize() if list(tests) == [WHOLE] else listed(varied_first(tests), most)
    return f"{subject} {'fails' if len(tests) == 1 else 'fail'} {blame}."


def family_of(test: str) -> str:
    """Return the test's name without its parameters."""
    return test.partition("[")[0]


def varied_first(tests: Sequence[str]) -> list[str]:
    """Put one test of each family ahead of the rest, so that a cap drops only more of the same."""
    firsts = {family_of(test): test for test in reversed(tests)}
    return sorted(tests, key=lambda test: firsts[family_of(test)] != test)

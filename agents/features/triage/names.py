"""Matches the names that a person or a JUnit report gives tests with the runner's own.

They spell a test's place in many ways, so only the words are compared.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

_EXTENSION = re.compile(r"\.(py|[cm]?[jt]sx?)\b")
_WORD = re.compile(r"\w+|[^ -~]")


def named_tests(names: Iterable[str], tests: Sequence[str], folder: str) -> dict[str, str]:
    """Return each test that one of the names stands for, with that name.

    `folder` is where the runner starts, from which it names its tests.
    """
    spelt = {test: _words(f"{folder}/{test}") for test in tests}
    found: dict[str, str] = {}
    for name in names:
        found |= dict.fromkeys(_meant_by(name, spelt), name)
    return found


def _meant_by(name: str, spelt: dict[str, str]) -> list[str]:
    for words in filter(str.strip, map(_words, _spellings(name))):
        matching = [test for test in spelt if words in spelt[test]]
        # In "adds" and "adds twice", the first is a whole title and not a group's name.
        whole = [test for test in matching if spelt[test].endswith(words)]
        if matching:
            return whole or matching
    # Its class or group may have been left out.
    place, _, title = name.rpartition("::")
    if found := [x for x in spelt if _words(place) in spelt[x] and _words(title) in spelt[x]]:
        return found
    # A file that cannot be loaded stands for the tests in it.
    return [test for test in spelt if "::" not in test and _words(test) in _words(name)]


def _spellings(name: str) -> Iterator[str]:
    yield name
    place, _, title = name.rpartition("::")
    if place and not _EXTENSION.search(place):
        # A JUnit class can be anything, and Go's subtests count as part of their test.
        yield title
        yield title.partition("/")[0]


def _words(name: str) -> str:
    return f" {' '.join(_WORD.findall(_EXTENSION.sub('', name)))} "

"""Finds the error in a traceback or a console's text, and compares errors."""

import re

from store.events.event import Value

MAX_ERROR_LINES = 3
MAX_ERROR_LENGTH = 300
MAX_COMPARED_LENGTH = 4000

_ERROR_LINE = re.compile(
    r"^(?:E  +|INTERNALERROR> | *Exception during run: |Uncaught | +(?=\w*Error(?: \[\w+\])?: ))?"
    r"((?:[\w.]+\.)?[A-Z]\w*(?:Error|Exception|Warning|Exit|Failure)\b(?: \[\w+\])?(?::.*)?"
    r"|Error(?: \[\w+\])?: .*|error(?:\[E\d+\]| TS\d+)?: .*|[\w./-]+\.go:\d+:\d+: .*)$",
    re.MULTILINE,
)
_CLOSING_LINE = re.compile(
    r"make(\[\d+\])?: |npm (ERR!|error) |error: (could not compile|test failed)|Node\.js v|\s+at "
)
_NOISE = re.compile(
    r"0x[\da-fA-F]{4,}|(/private)?/(tmp|var/folders)/[^\s'\"]*|pytest-\d+|\bline \d+|\bid='\d+'"
    r"|\b\d\d:\d\d:\d\d(\.\d+)?|(?<=[a-z]):\d+:(\d+:)?|\b\d{9,}(\.\d+)?|\b\d+(\.\d+)? ?m?s\b"
)
_VALUES = re.compile(r"[\da-f]{6,}(-[\da-f]{4,})*|\d+|'[^']*(?:'|$)|\"[^\"]*(?:\"|$)|\[.*\]|\{.*\}")
_NAMES_ITS_CAUSE = re.compile(
    r"(Key|Import|ModuleNotFound|Attribute|Name|FileNotFound)Error|ENOENT"
)


class Failure(Value):
    """How a test failed."""

    error: str
    detail: str = ""
    """The traceback. Only the first few different failures of a run have one."""
    file: str = ""
    """The test's file from the repository's root, if the runner says."""
    seconds: float | None = None
    """How long the test itself took, if the runner says."""
    is_loading: bool = False
    """The test never ran, since its file or the whole suite could not be loaded."""

    @property
    def likeness(self) -> str:
        """What it shares with failures whose errors differ only in their values."""
        return signature(self.error, exact=False)


def error_in(text: str) -> str:
    """Return the line of a traceback or of a failed command's output that says what went wrong."""
    lines = [each for each in _ERROR_LINE.findall(text) if not _CLOSING_LINE.match(each)]
    if lines:
        # Python ends with its error. Compilers and Node begin with theirs.
        is_python = "Traceback (most recent" in text or "\nE  " in text
        return str(lines[-1] if is_python else lines[0])
    plain = [line for line in text.splitlines() if line.strip() and not _CLOSING_LINE.match(line)]
    return plain[-1].strip() if plain else ""


def shortened(message: str) -> str:
    """Return the first lines of an error, without blank ones."""
    lines = [line.rstrip() for line in message.strip().splitlines() if line.strip()]
    text = "\n".join(lines[:MAX_ERROR_LINES])
    return text if len(text) <= MAX_ERROR_LENGTH else f"{text[:MAX_ERROR_LENGTH]}…"


def headline(error: str) -> str:
    """Return an error's first line, or all its lines as one if the first only introduces them."""
    first = error.partition("\n")[0]
    return " ".join(error.split()) if first.endswith(":") else first


def _kind_of_value(value: re.Match[str]) -> str:
    return {"'": "''", '"': "''", "[": "[]", "{": "{}"}.get(value[0][0], "0")


def signature(error: str, *, exact: bool = True) -> str:
    """Return what two errors share if they are the same, or without `exact` if they are alike.

    The same errors differ at most in addresses, times, line numbers and temporary paths. Alike
    ones also differ in their values.
    """
    first, *rest = _NOISE.sub("", error[:MAX_COMPARED_LENGTH]).split("\n")
    if not exact:
        return first if _NAMES_ITS_CAUSE.search(first) else _VALUES.sub(_kind_of_value, first)
    # Later lines mostly explain the first, in a way that changes with the test's source.
    return "\n".join([first, *rest]) if first.endswith(":") else first

"""Formats text and numbers for the terminal."""

import re
from collections.abc import Mapping
from typing import Any

# Control characters, and the marks that reorder a line or hide a part of it.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Escape the characters with which untrusted text could control or spoof a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    """Collapse whitespace, escape control characters, and cut to `width` with an ellipsis."""
    line = escape_controls(" ".join(text[: width * 4].split()))
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…"


def without_middle(text: str, width: int) -> str:
    """Like `one_line`, but keep both ends of a long text."""
    ends = text if len(text) <= width * 8 else f"{text[: width * 4]} … {text[-width * 4 :]}"
    line = escape_controls(" ".join(ends.split()))
    return line if len(line) <= width else f"{line[: (width - 1) // 2]}…{line[-(width // 2) :]}"


def indented(text: str, margin: str = "    ") -> str:
    return "\n".join(margin + line for line in text.splitlines())


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 turn` or `1,200 turns`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_words(value: object) -> str:
    """Return a JSON value, such as a judge's answer, without JSON's punctuation."""
    match value:
        case bool():
            return "yes" if value else "no"
        case None | [] | {} if not value:
            return "none"
        case dict():
            named = (f"{key} {_as_part(each)}" for key, each in value.items())
            return ", ".join(named)
        case list():
            return ", ".join(map(_as_part, value))
    return str(value)


def _as_part(value: object) -> str:
    has_parts = isinstance(value, dict | list) and len(value) > 1
    return f"({in_words(value)})" if has_parts else in_words(value)


def dollars(cost: float | None) -> str:
    """Format a cost, with four decimals below ten cents. None means that it is unknown."""
    return "unknown" if cost is None else f"${cost:.{4 if 0 < cost < 0.1 else 2}f}"


def usage_summary(usage: Mapping[str, Any]) -> str:
    """Describe the turns, tokens and cost in a `usage` object."""
    tokens = usage["input_tokens"] + usage["output_tokens"]
    parts = [counted(usage["turns"], "turn"), counted(tokens, "token")]
    return ", ".join([*parts, f"cost {dollars(usage['cost'])}"])

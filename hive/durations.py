"""Spans of time as people type them."""

import re

_SPAN = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([smhd]?)\s*", re.IGNORECASE)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(span: object) -> object:
    """Turn `90`, `90s`, `10m`, `2h` or `30d` into seconds. A number is left as it is."""
    if not isinstance(span, str):
        return span
    if not (match := _SPAN.fullmatch(span)):
        raise ValueError(f"{span!r} is not a span of time such as 90s, 10m, 2h or 30d")
    return float(match[1]) * _SECONDS[match[2].lower()]

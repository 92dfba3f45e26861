"""Removes ANSI colour codes from a program's output."""

import re

_CODE = re.compile(r"\x1b\[[\d;]*m")


def strip_ansi(text: str) -> str:
    return _CODE.sub("", text)

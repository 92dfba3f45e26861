"""The codes with which programs colour their output."""

import re

_CODE = re.compile(r"\x1b\[[\d;]*m")


def uncoloured(text: str) -> str:
    return _CODE.sub("", text)

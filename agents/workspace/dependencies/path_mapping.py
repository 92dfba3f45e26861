"""Turns paths into the user's checkout into paths into a workspace."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# Neither /old/shop nor /shop-2 is /shop, but file:///shop and -I/shop are.
_STARTS = r"(?:(?<![\w./~*})-])|(?<=://)|(?<= -[A-Z]))"
_ENDS = r"(?![\w.+@-])"
_ANY_PATH = r"/[\w./+@-]{1,300}"


class PathMapping:
    """The longest of `places` that a path starts with decides."""

    def __init__(self, places: Mapping[Path, Path]) -> None:
        self._places = {
            str(old).replace(" ", space): str(new).replace(" ", space)
            for space in ("\\ ", " ")
            for old, new in places.items()
        }
        known = "|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        self._known = re.compile(f"(?:{known})(?=/|$)")
        self._in_text = re.compile(f"{_STARTS}(?:(?:{known}){_ENDS}|{_ANY_PATH})")

    def __call__(self, text: str) -> str:
        return self._in_text.sub(lambda found: self.of_path(found[0]), text)

    def of_path(self, path: str) -> str:
        """Translate one path, also if it reaches the checkout through a link."""
        if "\0" in path or not path.startswith("/"):
            return path
        ends = [slash.start() for slash in re.finditer("(?<=.)/|$", path)]
        for end in (0, *ends):
            real = os.path.realpath(path[:end]) + path[end:] if end else path
            if place := self._known.match(real):
                return self._places[place[0]] + real[place.end() :]
        return path

    def of_link(self, link: Path) -> str:
        """Return an absolute target, since a relative one may lead out of the checkout."""
        return self.of_path(os.path.normpath(link.parent / link.readlink()))

"""Rewrites paths in the user's checkout as the corresponding paths in a workspace."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# Where a path starts and ends in text. /shop is found in file:///shop and -I/shop, but not in
# /old/shop or /shop-2.
_PATH_START = r"(?:(?<![\w./~*})-])|(?<=://)|(?<= -[A-Z]))"
_PATH_END = r"(?![\w.+@-])"
_ANY_PATH = r"/[\w./+@-]{1,300}"


class PathMapping:
    """Replaces the prefixes of paths. The longest matching prefix wins."""

    def __init__(self, prefixes: Mapping[Path, Path]) -> None:
        self._prefixes = {
            str(old).replace(" ", space): str(new).replace(" ", space)
            for space in ("\\ ", " ")
            for old, new in prefixes.items()
        }
        known = "|".join(map(re.escape, sorted(self._prefixes, key=len, reverse=True)))
        self._known = re.compile(f"(?:{known})(?=/|$)")
        self._in_text = re.compile(f"{_PATH_START}(?:(?:{known}){_PATH_END}|{_ANY_PATH})")

    def __call__(self, text: str) -> str:
        """Translate every path in `text`."""
        return self._in_text.sub(lambda found: self.of_path(found[0]), text)

    def of_path(self, path: str) -> str:
        """Translate one path, even if it leads into the checkout through a symlink."""
        if "\0" in path or not path.startswith("/"):
            return path
        ends = [slash.start() for slash in re.finditer("(?<=.)/|$", path)]
        for end in (0, *ends):
            real = os.path.realpath(path[:end]) + path[end:] if end else path
            if prefix := self._known.match(real):
                return self._prefixes[prefix[0]] + real[prefix.end() :]
        return path

    def of_link(self, link: Path) -> str:
        """Translate a link's target, made absolute since a relative one may leave the checkout."""
        return self.of_path(os.path.normpath(link.parent / link.readlink()))

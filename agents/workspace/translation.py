"""Turns paths into the user's checkout into paths into a workspace."""

import os
import re
from collections.abc import Mapping
from pathlib import Path


class Translation:
    def __init__(self, places: Mapping[Path, Path]) -> None:
        self._places = {str(old): str(new) for old, new in places.items()}
        longest_first = sorted(self._places, key=len, reverse=True)
        either = "|".join(map(re.escape, longest_first))
        # Neither /old/shop nor /shop-2 is /shop.
        self._pattern = re.compile(
            rf"(?:(?<![\w./~-])|(?<=://)|(?<= -[A-Z]))({either})(?![\w.+@-])"
        )

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._places[found[1]], text)

    def of_path(self, path: str) -> str:
        """Translate one path, also if it reaches the checkout through a link."""
        if (translated := self(path)) != path or not path.startswith("/"):
            return translated
        for folder in reversed([Path(path), *Path(path).parents]):
            real = os.path.realpath(folder)
            if (translated := self(real)) != real:
                return str(translated / Path(path).relative_to(folder))
        return path

"""The decision points, one per file, each file named after the point's id.

A point's docstring is shown to users. Its first line is the question, worded so that the label
`true` means yes, and its last paragraph starts with "With no answer:". `hive judge list` prints the
first, and docs/settings.md both.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from judges.core.point import AnyPoint, Point


def _points_in(module: ModuleType) -> Iterator[type[AnyPoint]]:
    for each in vars(module).values():
        if isinstance(each, type) and issubclass(each, Point) and "name" in vars(each):
            yield each


_MODULES = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
POINTS = dict(sorted({kind.name: kind for each in _MODULES for kind in _points_in(each)}.items()))
"""Every point's class, by its id."""

"""The event types that the log stores, and the values inside them, one family per module.

The first line of an event's docstring is shown to users, in `hive replay` and docs/settings.md.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from store.events.event import Payload


def _descendants(kind: type[Payload]) -> Iterator[type[Payload]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

TYPES = {kind.type: kind for kind in _descendants(Payload) if "type" in vars(kind)}
"""Every event class, by its stored name."""


def types_of(*kinds: type[Payload]) -> list[str]:
    """Return the stored names of these event classes and of their subclasses."""
    return [name for name, kind in TYPES.items() if issubclass(kind, kinds)]

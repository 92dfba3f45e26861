"""The stored vocabulary. Each module here holds a family of events, and the values inside them."""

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


def types_of(*kinds: type[Payload]) -> list[str]:
    """Return the stored names of these kinds of event, and of every kind below them."""
    return [name for name, kind in TYPES.items() if issubclass(kind, kinds)]

"""Says in a sentence how today's code departs from a recorded event."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from hive.text.events import summary
from hive.text.format import one_line
from store.events import TYPES
from store.events.event import BOARD, QUEEN, Payload, without_wording
from store.journal.replay import DivergedError

MAX_DIFFERENCES = 3
MAX_VALUE_LENGTH = 60


def explain(error: DivergedError) -> str:
    recorded, derived, due = error.recorded, error.derived, error.due
    was = f"{_actor(recorded.actor)} recorded {_event(recorded.data)}"
    if due and due.data:
        return f"{was}, and today {_actor(due.lane.actor)} would first record {_event(due.data)}"
    if derived is None:
        return f"{was}, and today's code would not take that step here"
    if derived.data is None:
        return f"{was}, and today's code would wait for a {derived.type} instead"
    if derived.type != recorded.data.type or derived.lane.actor != recorded.actor:
        other = f"{_actor(derived.lane.actor)} would record {_event(derived.data)}"
        return f"{was}, and today {other} instead"
    changes = [*_differences("", without_wording(recorded.data), without_wording(derived.data))]
    shown = "; ".join(changes[:MAX_DIFFERENCES]) or "it would follow from another event"
    return f"{was}, and today {shown}"


def glossary(sentence: str) -> list[str]:
    """Return a line for each type of event that a sentence names, saying what it means."""
    named = (word for word in dict.fromkeys(sentence.split()) if word in TYPES)
    return [f"{name}: {str(TYPES[name].__doc__).splitlines()[0]}" for name in named]


def _actor(name: str) -> str:
    return f"the {name}" if name in (QUEEN, BOARD) else name


def _event(data: Payload) -> str:
    about = one_line(summary(data), 80)
    return f"{data.type} ({about})" if about else data.type


def _differences(name: str, old: Any, new: Any) -> Iterator[str]:
    """Describe each field that differs, by its own name however deep it lies."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(key, old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _differences(name, *pair)
    elif isinstance(old, list) and isinstance(new, list):
        for verb, one, other in (("gain", new, old), ("lose", old, new)):
            if items := [_label(each) for each in one if each not in other]:
                yield f"its {name} would {verb} {one_line(', '.join(items), MAX_VALUE_LENGTH)}"
    else:
        was, now = _from_the_difference(_label(old), _label(new))
        yield f"its {name} would be {now} instead of {was}"


def _label(value: Any) -> str:
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        value = value["name"]
    return json.dumps(to_jsonable_python(value), ensure_ascii=False)


def _from_the_difference(old: str, new: str) -> list[str]:
    """Shorten two texts so that the place where they part is still in view."""
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    start = (
        max(0, same - MAX_VALUE_LENGTH // 3) if max(len(old), len(new)) > MAX_VALUE_LENGTH else 0
    )
    return ["…" * bool(start) + one_line(text[start:], MAX_VALUE_LENGTH) for text in (old, new)]

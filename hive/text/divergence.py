"""Compares an event of today's code with the recorded one, and says how they differ."""

import json
from collections.abc import Iterator
from itertools import takewhile
from textwrap import shorten
from typing import Any

from pydantic_core import to_jsonable_python

from hive.text.events import summary
from hive.text.format import one_line
from judges.points import POINTS
from store.events import TYPES
from store.events.event import BOARD, QUEEN, Payload, decisions_in
from store.events.verdict import VerdictRecorded
from store.journal.replay import DivergedError

MAX_DIFFERENCES = 3
MAX_VALUE_LENGTH = 80
WORDS_OF_CONTEXT = 5


def compared(data: Payload) -> Any:
    """Return what a replay compares of an event: everything but hive's own prose."""
    fields = decisions_in(data)
    if isinstance(data, VerdictRecorded) and (point := POINTS.get(data.point)):
        fields["state"] = {key: x for key, x in data.state.items() if key not in point.worded}
    return fields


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
    changes = [*_differences("", compared(recorded.data), compared(derived.data))]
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
    # A text that is compared on one side only has another field that says why.
    if old == new or {type(old), type(new)} == {str, bool}:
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
    elif isinstance(old, str) and isinstance(new, str):
        was, now = _differing_words(old, new)
        yield f"its {name} would have {_label(now)} in place of {_label(was)}"
    else:
        was, now = (one_line(_label(each), MAX_VALUE_LENGTH) for each in (old, new))
        yield f"its {name} would be {now} instead of {was}"


def _label(value: Any) -> str:
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        value = value["name"]
    return one_line(json.dumps(to_jsonable_python(value), ensure_ascii=False), 2 * MAX_VALUE_LENGTH)


def _differing_words(old: str, new: str) -> list[str]:
    """Return the two texts from a few words before they differ, cut after a whole word."""
    texts = [old.split(), new.split()]
    same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False))))
    start = max(same - WORDS_OF_CONTEXT, 0)
    return [shorten(" ".join(words[start:]), MAX_VALUE_LENGTH, placeholder=" …") for words in texts]

"""Limits the length of the texts and lists that are sent to a remote judge."""

from pydantic import JsonValue

CHARACTERS = 4000
ITEMS = 40


def clip(value: JsonValue, shrink: int = 1) -> JsonValue:
    """Cut long texts and lists, to 1/`shrink` of the usual limits."""
    match value:
        case str() if len(value) > CHARACTERS // shrink:
            return value[: CHARACTERS // shrink] + "…"
        case list():
            return [clip(item, shrink) for item in value[: ITEMS // shrink]]
        case dict():
            return {key: clip(item, shrink) for key, item in value.items()}
    return value

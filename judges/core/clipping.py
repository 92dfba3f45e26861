"""Limits the length of the texts and lists that are sent to a remote judge."""

from pydantic import JsonValue

MAX_TEXT_CHARACTERS = 4000
MAX_LIST_ITEMS = 40


def clip(value: JsonValue, shrink: int = 1) -> JsonValue:
    """Cut long texts and lists, to 1/`shrink` of the usual limits."""
    match value:
        case str() if len(value) > MAX_TEXT_CHARACTERS // shrink:
            return value[: MAX_TEXT_CHARACTERS // shrink] + "…"
        case list():
            return [clip(item, shrink) for item in value[: MAX_LIST_ITEMS // shrink]]
        case dict():
            return {key: clip(item, shrink) for key, item in value.items()}
    return value

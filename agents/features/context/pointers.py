"""Pointers: the placeholders for removed text, which tell a model how to `recall` it."""

from store.projections.request import ToolMessage
from store.projections.transcript import summary_of
from store.projections.window import WindowEntry

EARLIER_TURNS = (
    "[From here on, earlier turns were left out to make room, so an old message may stand without "
    "your answer to it. `recall` lists and searches them.]"
)
MAX_POINTER_SIZE = 80
TYPICAL_POINTER_SIZE = 56
"""Compaction uses these two estimates, not true sizes, so that rewording changes no plan."""


def pointer(event: int, offset: int, length: int) -> str:
    """Return the placeholder for `length` characters at `offset` of an event's text."""
    offset_argument = f", offset={offset}" if offset else ""
    return f"[{length} characters left out: recall(event={event}{offset_argument})]"


def tombstone(entry: WindowEntry) -> str:
    """Return the placeholder for a whole result that was forgotten."""
    assert isinstance(entry.message, ToolMessage)
    call = summary_of(entry.message.call)
    return f"[Stale, so forgotten: {call}. recall(event={entry.seq}) has it.]"


def clipped(entry: WindowEntry, start: int, end: int = 0) -> str:
    """Return the first `start` and last `end` characters of a message, with a pointer between."""
    text = entry.message.text
    head, tail = text[:start], text[len(text) - end :]
    offset = len(head) if entry.full_text.startswith(head) else 0
    gap = pointer(entry.seq, offset, len(entry.full_text) - offset - len(tail))
    return f"{head}\n{gap}\n{tail}".removesuffix("\n")

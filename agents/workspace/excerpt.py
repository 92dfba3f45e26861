"""Shortens long output to its start and end, without leaving part of a secret at a cut."""

from store.masking import Masker

MAX_SECRET_LENGTH = 20_000
"""A length that exceeds any secret's.

The masker does not recognise a secret that was cut in two, so this many characters are dropped next
to a cut, after masking.
"""

KEPT_BYTES = 1_000_000
"""How much of each end an `Excerpt` keeps."""


def masked_head(start: str, masker: Masker) -> str:
    """Mask the start of a longer text, and drop the part next to the cut."""
    return masker.mask(start)[:-MAX_SECRET_LENGTH]


def masked_tail(end: str, masker: Masker) -> str:
    """Mask the end of a longer text, and drop the part next to the cut."""
    return masker.mask(end)[MAX_SECRET_LENGTH:]


class Excerpt:
    """Collects a stream of any length in bounded memory, by keeping only its start and end."""

    def __init__(self) -> None:
        self._start = bytearray()
        self._end = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[:-KEPT_BYTES]

    def masked(self, masker: Masker) -> str:
        """Return the text with its secrets masked, and a note where the middle was dropped."""
        if self._size <= 2 * KEPT_BYTES:
            return masker.mask((self._start + self._end).decode(errors="replace"))
        return (
            masked_head(self._start.decode(errors="replace"), masker)
            + f"\n[The middle of {self._size:,} bytes of output was not kept.]\n"
            + masked_tail(self._end.decode(errors="replace"), masker)
        )


def cut_middle(text: str, size: int) -> str:
    """Shorten an already masked text to `size` characters, plus a note on what was cut."""
    if len(text) <= size:
        return text
    left_out = f"[{len(text) - size:,} characters are left out here.]"
    return f"{text[: size // 2]}\n{left_out}\n{text[-size // 2 :]}"

"""Keeps the two ends of an output of any length, and no part of a secret at either cut."""

from store.masking import Masker

MARGIN = 20_000
"""Longer than any secret. One that was cut in two is not recognised, so this much is dropped."""

END_SIZE = 1_000_000


def masked_start(start: str, masker: Masker) -> str:
    return masker.mask(start)[:-MARGIN]


def masked_end(end: str, masker: Masker) -> str:
    return masker.mask(end)[MARGIN:]


class Excerpt:
    def __init__(self) -> None:
        self._start = bytearray()
        self._end = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = END_SIZE - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[:-END_SIZE]

    def masked(self, masker: Masker) -> str:
        if self._size <= 2 * END_SIZE:
            return masker.mask((self._start + self._end).decode(errors="replace"))
        return (
            masked_start(self._start.decode(errors="replace"), masker)
            + f"\n[The middle of {self._size:,} bytes of output was not kept.]\n"
            + masked_end(self._end.decode(errors="replace"), masker)
        )


def cut_middle(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    left_out = f"[{len(text) - size:,} characters are left out here.]"
    return f"{text[: size // 2]}\n{left_out}\n{text[-size // 2 :]}"

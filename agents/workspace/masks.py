"""Finds masks, the placeholders that replace secrets, and the text that each one replaces."""

import copy
import re
from collections.abc import Iterator

from agents.workspace.excerpt import MAX_SECRET_LENGTH
from store.masking import PLACEHOLDER, Masker

_EXAMPLE = re.compile(r"(..)\1{3}|01234567|12345678|0123abcd|1234abcd|abcd1234|deadbeef")
_MAX_GUESSES = 500


def masks_in(text: str) -> set[str]:
    """Return the masks in a text, except the obviously made-up ones of documents and tests."""
    return {mask for mask in PLACEHOLDER.findall(text) if not _EXAMPLE.search(mask)}


def masked_spans(text: str, masker: Masker) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and mask of each secret in an unmasked text."""
    masked = masker.mask(text)
    first, *others = PLACEHOLDER.split(masked)
    start = len(first)
    for number, (mask, after) in enumerate(zip(PLACEHOLDER.findall(masked), others, strict=True)):
        if text.startswith(mask, start):
            end = start + len(mask)
        elif number == len(others) - 1:
            end = len(text) - len(after)
        else:
            end = _end_of_secret(text, start, mask, after, masker)
        yield start, end, mask
        start = end + len(after)


def _end_of_secret(text: str, start: int, mask: str, after: str, masker: Masker) -> int:
    """Find where the secret that begins at `start` ends.

    The text `after` it may also occur inside the secret, so each occurrence is tried until the span
    before it gives the same mask.
    """
    limit = start + MAX_SECRET_LENGTH + len(after)
    first = end = text.find(after, start + 1, limit)
    for _ in range(_MAX_GUESSES):
        if end < 0:
            break
        trial = copy.copy(masker)
        trial.learn([text[start:end]])
        if trial.mask(text[start:end]) == mask:
            return end
        end = text.find(after, end + 1, limit)
    return max(first, start)

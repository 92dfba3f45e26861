"""Cuts a long text into parts of a given size, at the best seams that it has."""

_SEAMS = ("\n\n", "\n", ". ", " ")


def parts(text: str, size: int) -> list[str]:
    found, start = [], 0
    while start < len(text):
        found.append(text[start : (start := _seam(text, start, size))])
    return found


def part_of(text: str, number: int, size: int) -> str:
    every = parts(text, size)
    if number > len(every):
        return "[Nothing more.]" if every else "[Nothing.]"
    place = f"\n\n[Part {number} of {len(every)}]" if len(every) > 1 else ""
    return every[number - 1].rstrip() + place


def _seam(text: str, start: int, size: int) -> int:
    """Return the best place to end a piece of at most that size."""
    if len(text) <= start + size:
        return len(text)
    for seam in _SEAMS:
        if (found := text.rfind(seam, start + size // 2, start + size)) >= 0:
            return found + len(seam)
    return start + size

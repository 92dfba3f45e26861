"""Splits a long text into parts, preferably at a paragraph, line, sentence or word boundary."""

_SEPARATORS = ("\n\n", "\n", ". ", " ")


def parts(text: str, size: int) -> list[str]:
    """Split a text into parts of at most `size` characters, which join to the original."""
    found, start = [], 0
    while start < len(text):
        found.append(text[start : (start := _cut_point(text, start, size))])
    return found


def part_of(text: str, number: int, size: int) -> str:
    """Return one part, counted from 1, with a footer that says how many there are."""
    every = parts(text, size)
    if number > len(every):
        return "[Nothing more.]" if every else "[Nothing.]"
    footer = f"\n\n[Part {number} of {len(every)}]" if len(every) > 1 else ""
    return every[number - 1].rstrip() + footer


def _cut_point(text: str, start: int, size: int) -> int:
    """Return the best offset at which to end a part of at most `size` characters."""
    if len(text) <= start + size:
        return len(text)
    for separator in _SEPARATORS:
        if (found := text.rfind(separator, start + size // 2, start + size)) >= 0:
            return found + len(separator)
    return start + size

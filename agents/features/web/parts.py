"""Splits a long text into parts, preferably at a paragraph, line, sentence or word boundary."""

from judges.points.tool_injection import injection_by_rule

RULE_REACH = 200
"""How far from a cut an instruction is looked for."""

_SEPARATORS = ("\n\n", "\n", ". ", " ")


def parts(text: str, size: int) -> list[str]:
    """Split a text into parts of at most `size` characters, which join to the original."""
    found, start = [], 0
    while start < len(text):
        end = _cut_point(text, start, size)
        if end - start > RULE_REACH and _splits_an_instruction(text, end):
            end = _cut_point(text, start, end - start - RULE_REACH)
        found.append(text[start : (start := end)])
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


def _splits_an_instruction(text: str, cut: int) -> bool:
    """Whether a cut would hide an instruction from the rules, which see one part at a time."""
    before, after = text[cut - RULE_REACH : cut], text[cut : cut + RULE_REACH]
    is_whole = after and injection_by_rule(before + after)
    return bool(is_whole) and not (injection_by_rule(before) or injection_by_rule(after))

from agents.features.context.folding import REPEAT_MARKER


def unfold(text: str) -> str:
    """Undo `fold`, to show that it loses nothing."""
    folded = text.split("\n")
    lines: list[str] = []
    for line in folded:
        if (mark := REPEAT_MARKER.match(line)) and not mark["escape"]:
            first, last = int(mark["first"]), int(mark["last"] or mark["first"])
            lines += folded[first - 1 : last] * int(mark["times"] or 1)
        else:
            lines.append(line)
    return "\n".join(line[1:] if REPEAT_MARKER.match(line) else line for line in lines)

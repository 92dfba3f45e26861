"""Shortens an output that is too long even for the log, and is kept whole in a file."""

from agents.context.repeats import Repeat, with_repeats


def shortened(text: str, longest: int, path: str) -> str:
    """Leave out the repeats, and only then the middle, so that what is said once has the room.

    The marks count no lines, as the result may yet lose chunks and be folded.
    """
    where = f"`read` or `grep` them in {path}"
    lines = (_mark(each) if isinstance(each, Repeat) else each for each in with_repeats(text))
    if len(thinned := "\n".join(lines)) < len(text):
        text = f"[Repeated lines are left out; {where}]\n{thinned}"
    if len(text) <= longest:
        return text
    half = longest // 2 - 100
    gap = f"[{len(text) - 2 * half} characters left out here; {where}]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"


def _mark(repeat: Repeat) -> str:
    count = repeat.length * repeat.times
    return f"[{count} line{'s' * (count > 1)} as above: {repeat.excerpt}…]"

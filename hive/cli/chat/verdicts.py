"""Summarises verdicts for the chat."""

from collections import Counter, defaultdict

from pydantic import JsonValue

from hive.text.format import one_line
from store.events.verdict import VerdictRecorded

MAX_ANSWERS = 4
_SEPARATOR = " · "


class VerdictSummary:
    """Counts each decision point's answers since it was last cleared."""

    def __init__(self) -> None:
        self._answers: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, verdict: VerdictRecorded) -> None:
        if verdict.judge != "none":
            point = verdict.point + " (shadow)" * (verdict.mode == "shadow")
            is_unsure = verdict.answer is not None and not verdict.sure
            self._answers[point]["unsure" if is_unsure else _in_words(verdict.answer)] += 1

    def clear(self) -> None:
        self._answers.clear()

    def lines(self, width: int) -> list[str]:
        """Return each point's counts, with as many points on a line as fit in `width`."""
        lines: list[str] = []
        for point, answers in self._answers.items():
            summary = f"{point}: {_counts(answers)}"
            if lines and len(joined := lines[-1] + _SEPARATOR + summary) <= width:
                lines[-1] = joined
            else:
                lines.append(summary)
        return lines


def _counts(answers: Counter[str]) -> str:
    if answers.total() == 1:
        return next(iter(answers))
    common = [f"{count} {answer}" for answer, count in answers.most_common(MAX_ANSWERS)]
    return ", ".join(common + ["…"] * (len(answers) > MAX_ANSWERS))


def _in_words(answer: JsonValue) -> str:
    match answer:
        case None:
            return "no answer"
        case bool():
            return "yes" if answer else "no"
        case dict():
            return "/".join(map(_in_words, answer.values()))
    return one_line(str(answer).replace("_", " "), 40)

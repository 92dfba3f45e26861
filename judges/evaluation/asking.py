"""Puts cases to a panel, and readies verdicts for a person to label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import anyio
from pydantic import JsonValue

from judges.cases.files import Case
from judges.core.point import AnyPoint, State
from judges.panel import Panel, Verdict

REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class Judged:
    point: AnyPoint
    case: Case
    verdict: Verdict

    def summary(self) -> dict[str, JsonValue]:
        """A line of `hive judge ask`."""
        answers = self.verdict.answers
        return {
            "point": self.point.name,
            "answer": self.point.answer(answers) if answers else None,
            "sure": answers is not None and self.point.is_sure(answers),
            "judge": self.verdict.judge,
            "ms": self.verdict.ms,
        }


async def ask_cases(panel: Panel, cases: Sequence[Case]) -> list[Judged]:
    """Every case with its verdict, in the same order."""
    judged: dict[int, Judged] = {}
    waiting = iter(enumerate(cases))

    async def work() -> None:
        for index, case in waiting:
            point = panel.point(case.point)
            judged[index] = Judged(point, case, await panel.ask(point, case.state))

    async with anyio.create_task_group() as group:
        # The local judge gets one case at a time, so that a verdict's time is not a queue's.
        for _ in range(REQUESTS_AT_ONCE if panel.is_remote else 1):
            group.start_soon(work)
    return [judged[index] for index in range(len(cases))]


def unsure_first(verdicts: Iterable[Judged]) -> list[Judged]:
    """The order in which labels teach most. Verdicts with no answer come last."""

    def certainty(judged: Judged) -> tuple[bool, bool, float]:
        if (answers := judged.verdict.answers) is None:
            return True, True, 1
        return False, judged.point.is_sure(answers), min(max(p.values()) for p in answers.values())

    return sorted(verdicts, key=certainty)


def label_of(point: AnyPoint, state: State, chosen: Mapping[str, str]) -> JsonValue:
    """A case's label, from the option that a person chose for each of the point's questions."""
    return point.answer(
        {
            name: {option: float(option == chosen[name]) for option in question.options}
            for name, question in point.questions(state).items()
        }
    )

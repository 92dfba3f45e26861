"""Runs cases through a panel, and prepares verdicts for a person to label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import anyio
from pydantic import JsonValue

from judges.cases.files import Case
from judges.core.point import AnyPoint, State
from judges.panel import Panel, Verdict

MAX_CONCURRENT_REQUESTS = 8


@dataclass(frozen=True)
class Judged:
    """A case together with the verdict on it."""

    point: AnyPoint
    case: Case
    verdict: Verdict

    def summary(self) -> dict[str, JsonValue]:
        """Return the line that `hive judge ask` prints."""
        answers = self.verdict.answers
        return {
            "point": self.point.name,
            "answer": self.point.answer(answers) if answers else None,
            "sure": answers is not None and self.point.is_sure(answers),
            "judge": self.verdict.judge,
            "ms": self.verdict.ms,
        }


async def ask_cases(panel: Panel, cases: Sequence[Case]) -> list[Judged]:
    """Ask the panel about every case, and return the verdicts in the same order."""
    judged: dict[int, Judged] = {}
    waiting = iter(enumerate(cases))

    async def work() -> None:
        for index, case in waiting:
            point = panel.point(case.point)
            judged[index] = Judged(point, case, await panel.ask(point, case.state))

    async with anyio.create_task_group() as group:
        # The local judge gets one case at a time, so that its timings include no queueing.
        for _ in range(MAX_CONCURRENT_REQUESTS if panel.is_remote else 1):
            group.start_soon(work)
    return [judged[index] for index in range(len(cases))]


def unsure_first(verdicts: Iterable[Judged]) -> list[Judged]:
    """Sort verdicts by certainty, since labels of unsure ones teach most. Unanswered come last."""

    def certainty(judged: Judged) -> tuple[bool, bool, float]:
        if (answers := judged.verdict.answers) is None:
            return True, True, 1
        return False, judged.point.is_sure(answers), min(max(p.values()) for p in answers.values())

    return sorted(verdicts, key=certainty)


def label_of(point: AnyPoint, state: State, chosen: Mapping[str, str]) -> JsonValue:
    """Build a case's label from the option that a person chose for each question."""
    return point.answer(
        {
            name: {option: float(option == chosen[name]) for option in question.options}
            for name, question in point.questions(state).items()
        }
    )

"""Cases as the networks see them."""

from collections.abc import Sequence
from dataclasses import dataclass

from judges.case_files import Case
from judges.local.inputs import Input, Meanings
from judges.local.views import prepare
from judges.points import POINTS


@dataclass(frozen=True)
class Example:
    input: Input
    labels: dict[str, int]
    """Question -> the index of the right option."""


def options_by_question(cases: Sequence[Case]) -> dict[str, list[str]]:
    return {
        name: list(question.options)
        for case in {case.point: case for case in cases}.values()
        for name, question in POINTS[case.point]().questions(case.state).items()
    }


def examples_of(cases: Sequence[Case], meanings: Meanings) -> list[Example]:
    options = options_by_question(cases)
    return [
        Example(
            prepare(case.state, meanings),
            {name: options[name].index(option) for name, option in case.expected.items()},
        )
        for case in cases
    ]

"""Cases as the networks see them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from judges.case_files import Case
from judges.local.inputs import Input, Meanings, prepare
from judges.points import POINTS, RelateState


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


def variations(cases: Sequence[Case], chance: random.Random) -> list[Case]:
    """Cases whose labels follow from those of others."""
    varied = []
    for case in cases:
        state = case.state
        if isinstance(state, RelateState) and case.label in ("contradicts", "unrelated"):
            if chance.random() < 0.3:
                swapped = RelateState(later=state.earlier, earlier=state.later)
                varied.append(replace(case, state=swapped))
        elif isinstance(state, RelateState) and chance.random() < 0.08:
            # Two bees often report the same thing, and the writers seldom did.
            same = RelateState(later=state.later, earlier=state.later)
            varied.append(replace(case, state=same, label="supports"))
    return varied

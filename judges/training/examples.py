"""Cases as the networks see them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from judges.case_files import Case
from judges.local.inputs import Input, Meanings, prepare
from judges.points import POINTS, Publish, PublishState, RelateState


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
    """More cases, whose labels follow from those of `hive.relate`."""
    settings = {case.task: case.state for case in cases if isinstance(case.state, PublishState)}
    varied = []
    for case in cases:
        if not isinstance(state := case.state, RelateState):
            continue
        if case.label in ("contradicts", "unrelated") and chance.random() < 0.2:
            varied.append(
                replace(case, state=RelateState(later=state.earlier, earlier=state.later))
            )
        if chance.random() < 0.03:
            # Two bees often report the same thing, and the writers seldom did.
            same = RelateState(later=state.later, earlier=state.later)
            varied.append(replace(case, state=same, label="supports"))
        if case.label == "contradicts" and case.task in settings and chance.random() < 0.4:
            # A denial shares nearly every word with what it denies, and is never a repeat.
            denial = {"note": state.later, "board": (state.earlier,)}
            varied.append(Case(Publish.name, settings[case.task].model_copy(update=denial), True))
    return varied

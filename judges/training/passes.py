"""Chooses the cases and hyperparameters for each pass of fine-tuning the reader."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from judges.cases import corpus
from judges.cases.files import Case
from judges.core.similarity import likeness
from judges.points.hive_relate import RelateState
from judges.training.finetune import Recipe
from judges.training.lookalikes import lookalikes
from judges.training.variations import variations

# The share of a point's cases that a pass reads. Where a point is not listed, it is all of them.
_FIRST_SHARES = {"hive.publish": 0.5, "hive.deliver": 0.7, "swarm.routing": 0.7}
_LATER_SHARES = {
    "hive.relate": 0.2,
    "hive.publish": 0.25,
    "hive.deliver": 0.15,
    "swarm.routing": 0.3,
}
_VARIATION_SHARES = {
    "memory.recall": 0.3,
    "skills.disclosure": 0.3,
    "capability.disclosure": 0.3,
    "files.locate": 0.3,
}
LOOKALIKES = 200
ROUTING_REPEATS = 3
DISTANT = 0.08
"""Two unrelated findings that share fewer words than this teach little, so most are skipped."""


def passes(written: Sequence[Case]) -> list[tuple[list[Case], Recipe]]:
    """Return each pass's cases and recipe.

    The first pass has only written cases. Each later one adds the recorded boards, and a set of
    written boards that the reader has not seen.
    """
    one, other = (
        corpus.cases_of([*corpus.boards("training"), *each]) for each in corpus.written_boards()
    )
    reminder = random.Random(2).sample(written, len(written) // 2)
    return [
        (_written(written, _FIRST_SHARES, random.Random(0)), Recipe(rate=2e-4, frozen_layers=6)),
        (_mixed(written, one, random.Random(1)), Recipe(rate=1.5e-4, frozen_layers=4)),
        (_mixed(reminder, other, random.Random(2)), Recipe(rate=8e-5, frozen_layers=4)),
    ]


def _mixed(written: Sequence[Case], boards: Sequence[Case], rng: random.Random) -> list[Case]:
    return [
        *_written(written, _LATER_SHARES, rng),
        *(each for case in boards for each in _resampled(case, rng)),
        *lookalikes(LOOKALIKES, rng),
    ]


def _written(
    written: Sequence[Case], shares: Mapping[str, float], rng: random.Random
) -> list[Case]:
    varied = _sample(variations(written, rng), _VARIATION_SHARES, rng)
    return _sample([*written, *varied], shares, rng)


def _resampled(case: Case, rng: random.Random) -> Iterator[Case]:
    """Yield a board's case as often as it is trained on. Conflicts are rare, so they repeat."""
    match case.state, case.label:
        case RelateState(later=later, earlier=earlier), "supersedes" | "contradicts":
            # The wrong finding may also be the later one.
            turned = RelateState(later=earlier, earlier=later)
            yield from (case, case, replace(case, state=turned, label="contradicts"))
        case RelateState(later=later, earlier=earlier), "unrelated":
            if rng.random() < (0.3 if likeness(later, earlier) < DISTANT else 0.9):
                yield case
        case _ if case.point == "swarm.routing":
            yield from [case] * ROUTING_REPEATS
        case _ if case.point != "hive.publish" or rng.random() < 0.5:
            yield case


def _sample(cases: Sequence[Case], shares: Mapping[str, float], rng: random.Random) -> list[Case]:
    return [case for case in cases if rng.random() < shares.get(case.point, 1)]

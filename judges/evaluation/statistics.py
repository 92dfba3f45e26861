"""Bootstrap intervals, AUC and calibration error."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

Numbers = NDArray[np.float64]
DRAWS = 1000
BINS = 10


class Estimate(BaseModel):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Bin(BaseModel):
    """Answers with a similar confidence, and how often they were right."""

    confidence: float
    accuracy: float
    cases: int


def bootstrap(
    tasks: Sequence[str], rows: ArrayLike, statistic: Callable[[Numbers], float]
) -> Estimate | None:
    """Estimate a statistic of the rows' column sums. Return None where it is undefined.

    Whole tasks are resampled and not single cases, because the cases of one task are correlated.
    """
    if not tasks:
        return None
    table = np.asarray(rows, dtype=float)
    names, task_of = np.unique(tasks, return_inverse=True)
    sums = np.zeros((len(names), table.shape[1]))
    np.add.at(sums, task_of, table)
    rng = np.random.default_rng(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if not np.isfinite(value := statistic(sums.sum(0))):
            return None
        picks = (rng.integers(len(names), size=len(names)) for _ in range(DRAWS))
        draws = np.array([statistic(sums[picked].sum(0)) for picked in picks])
    low, high = np.percentile(draws[np.isfinite(draws)], [2.5, 97.5])
    return Estimate(value=value, low=low, high=high)


def ratio(tasks: Sequence[str], numerators: ArrayLike, denominators: ArrayLike) -> Estimate | None:
    """Estimate the sum of the numerators over the sum of the denominators."""
    return bootstrap(
        tasks, np.column_stack([numerators, denominators]), lambda sums: sums[0] / sums[1]
    )


def auc(scores: Sequence[float], positive: Sequence[bool]) -> float | None:
    """Return the chance that a positive case scores above a negative one. A tie counts half."""
    values, mask = np.array(scores), np.array(positive, dtype=bool)
    if mask.all() or not mask.any():
        return None
    negatives = np.sort(values[~mask])
    below = np.searchsorted(negatives, values[mask], "left")
    not_above = np.searchsorted(negatives, values[mask], "right")
    return float((below + not_above).mean() / 2 / len(negatives))


def reliability(confidence: Sequence[float], right: Sequence[bool]) -> list[Bin]:
    """Group answers into equal-width bins of confidence, leaving out empty ones."""
    claimed, hits = np.array(confidence), np.array(right)
    bin_of = np.minimum(claimed * BINS, BINS - 1).astype(int)
    members = (bin_of == index for index in np.unique(bin_of))
    return [
        Bin(confidence=claimed[each].mean(), accuracy=hits[each].mean(), cases=each.sum())
        for each in members
    ]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """Return the mean gap between confidence and accuracy, weighted by each bin's size."""
    total = sum(each.cases for each in bins)
    gaps = sum(each.cases * abs(each.confidence - each.accuracy) for each in bins)
    return gaps / total if total else None

"""Joins the two views of a question into one head, on scenarios that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from judges.local.heads import Head
from judges.local.inputs import Array
from judges.local.linear import Labels, fit, log_loss
from judges.local.network import WIDTH

PENALTIES = (0.3, 1.0, 3.0, 10.0)
SHARES = np.arange(0, 1.55, 0.05).tolist()
# Another writer's cases are harder than other scenarios by the same writers.
CAUTION = 0.9
# A few dozen tuning cases can all be right by luck, so the shares pay for an unusual total.
USUAL_TOTAL, STRAYING = 1.3, 5.0


@dataclass(frozen=True)
class Sample:
    rows: Array
    labels: Labels


def calibrate(options: Sequence[str], reader: Array, training: Sample, tuning: Sample) -> Head:
    """`reader` holds the weights, and last the bias, that were trained with the encoder."""
    read = np.zeros((training.rows.shape[1], len(options)), np.float32)
    read[:WIDTH], read[-1] = reader[:-1], reader[-1]
    blends = []
    for penalty in PENALTIES:
        # Fitted apart from the encoder, which knows its training cases by heart and would
        # leave the features nothing to explain.
        measured = np.zeros_like(read)
        features = training.rows[:, WIDTH:]
        measured[WIDTH:] = fit(features, training.labels, measured[WIDTH:], penalty)
        blends.append(_best_blend(read, measured, tuning))
    weights = CAUTION * min(blends, key=lambda each: log_loss(tuning.rows @ each, tuning.labels))
    return Head(tuple(options), weights)


def _best_blend(first: Array, second: Array, tuning: Sample) -> Array:
    one, other = tuning.rows @ first, tuning.rows @ second

    def loss(shares: tuple[float, float]) -> float:
        straying = STRAYING * (sum(shares) - USUAL_TOTAL) ** 2 / len(tuning.labels)
        return log_loss(shares[0] * one + shares[1] * other, tuning.labels) + straying

    a, b = min(product(SHARES, SHARES), key=loss)
    return np.asarray(a * first + b * second)

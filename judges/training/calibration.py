"""Joins the two views of a question into one head, on cases that neither has seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from judges.local.heads import Head
from judges.local.inputs import Array
from judges.local.linear import Labels, fit, log_loss, softmax
from judges.local.network import WIDTH

Mask = NDArray[np.bool_]

PENALTIES = (0.3, 1.0, 3.0, 10.0)
SHARES = np.arange(0, 1.55, 0.05).tolist()
# Another writer's cases are harder than other scenarios by the same writers.
CAUTION = 0.9
# A few dozen tuning cases can all be right by luck, so the shares pay for an unusual total.
USUAL_TOTAL, STRAYING = 1.3, 5.0
RATE_STEPS = 8
LEANINGS = np.arange(6, -3, -0.05).tolist()


@dataclass(frozen=True)
class Sample:
    rows: Array
    labels: Labels


def calibrate(
    options: Sequence[str],
    reader: Array,
    training: Sample,
    tuning: Sample,
    sought: Sequence[str] | None,
) -> Head:
    """`reader` holds the weights, and last the bias, that were trained with the encoder.

    Give `sought` where the tuning cases have real base rates. The head then takes on those rates,
    and is tuned to tell these options from the rest.
    """
    read = np.zeros((training.rows.shape[1], len(options)), np.float32)
    read[:WIDTH], read[-1] = reader[:-1], reader[-1]
    wanted = None if sought is None else np.isin(options, sought)
    blends = []
    for penalty in PENALTIES:
        # Fitted apart from the encoder, which knows its training cases by heart and would
        # leave the features nothing to explain.
        measured = np.zeros_like(read)
        features = training.rows[:, WIDTH:]
        measured[WIDTH:] = fit(features, training.labels, measured[WIDTH:], penalty)
        blends.append(_best_blend(read, measured, tuning, wanted))
    weights = min(blends, key=lambda each: _loss(tuning.rows @ each, tuning.labels, wanted))
    return Head(tuple(options), weights * CAUTION if sought is None else weights)


def lean(head: Head, towards: Sequence[str], is_allowed: Callable[[Head], bool]) -> Head:
    """Favour some options as far as `is_allowed` lets it."""
    push = np.zeros_like(head.weights)
    push[-1] = np.isin(head.options, towards)
    return next(
        filter(is_allowed, (replace(head, weights=head.weights + by * push) for by in LEANINGS))
    )


def _best_blend(first: Array, second: Array, tuning: Sample, wanted: Mask | None) -> Array:
    one, other = tuning.rows @ first, tuning.rows @ second

    def blend(shares: tuple[float, float]) -> tuple[float, tuple[float, float], Array]:
        logits = shares[0] * one + shares[1] * other
        bias = np.zeros_like(logits[0]) if wanted is None else _bias(logits, tuning.labels)
        straying = STRAYING * (sum(shares) - USUAL_TOTAL) ** 2 / len(tuning.labels)
        return _loss(logits + bias, tuning.labels, wanted) + straying, shares, bias

    _, (a, b), bias = min(map(blend, product(SHARES, SHARES)), key=lambda each: each[0])
    weights: Array = a * first + b * second
    weights[-1] += bias
    return weights


def _loss(logits: Array, labels: Labels, wanted: Mask | None) -> float:
    if wanted is None:
        return log_loss(logits, labels)
    on_the_right_side = wanted == wanted[labels, None]
    return float(-np.log((softmax(logits) * on_the_right_side).sum(1) + 1e-9).mean())


def _bias(logits: Array, labels: Labels) -> Array:
    """Find what to add to the logits for each option to be expected as often as it is right."""
    counts = np.bincount(labels, minlength=logits.shape[1]) + 0.5
    bias: Array = np.zeros_like(logits[0])
    for _ in range(RATE_STEPS):
        bias += np.log(counts / softmax(logits + bias).sum(0))
    return bias

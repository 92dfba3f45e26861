"""Blends the reader's head and a head on the features into one, tuned on unseen cases."""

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
# Scales the logits down: separately written cases are harder than the tuning cases.
LOGIT_SCALE = 0.9
# A few dozen tuning cases can all be right by luck, so penalise an unusual sum of shares.
USUAL_TOTAL, TOTAL_PENALTY = 1.3, 5.0
RATE_STEPS = 8
BIAS_STEPS = np.arange(6, -3, -0.05).tolist()


@dataclass(frozen=True)
class Sample:
    """The feature rows and labels of one question's cases."""

    rows: Array
    labels: Labels


def calibrate(
    options: Sequence[str],
    reader: Array,
    training: Sample,
    tuning: Sample,
    sought: Sequence[str] | None,
) -> Head:
    """Return a question's head: the blend with the lowest loss on the tuning cases.

    `reader` holds the weights that were trained with the encoder, with the bias as the last row.
    Give `sought` where the tuning cases have real base rates. The head then takes on those rates,
    and is tuned to tell these options from the rest.
    """
    read = np.zeros((training.rows.shape[1], len(options)), np.float32)
    read[:WIDTH], read[-1] = reader[:-1], reader[-1]
    wanted = None if sought is None else np.isin(options, sought)
    blends = []
    for penalty in PENALTIES:
        # Fitted separately from the encoder, which has memorised its training cases and would
        # leave the features nothing to explain.
        measured = np.zeros_like(read)
        features = training.rows[:, WIDTH:]
        measured[WIDTH:] = fit(features, training.labels, measured[WIDTH:], penalty)
        blends.append(_best_blend(read, measured, tuning, wanted))
    weights = min(blends, key=lambda each: _loss(tuning.rows @ each, tuning.labels, wanted))
    return Head(tuple(options), weights * LOGIT_SCALE if sought is None else weights)


def bias_towards(head: Head, towards: Sequence[str], is_allowed: Callable[[Head], bool]) -> Head:
    """Bias the head towards some options, as far as `is_allowed` accepts."""
    push = np.zeros_like(head.weights)
    push[-1] = np.isin(head.options, towards)
    return next(
        filter(is_allowed, (replace(head, weights=head.weights + by * push) for by in BIAS_STEPS))
    )


def _best_blend(first: Array, second: Array, tuning: Sample, wanted: Mask | None) -> Array:
    one, other = tuning.rows @ first, tuning.rows @ second

    def blend(shares: tuple[float, float]) -> tuple[float, tuple[float, float], Array]:
        logits = shares[0] * one + shares[1] * other
        bias = np.zeros_like(logits[0]) if wanted is None else _bias(logits, tuning.labels)
        penalty = TOTAL_PENALTY * (sum(shares) - USUAL_TOTAL) ** 2 / len(tuning.labels)
        return _loss(logits + bias, tuning.labels, wanted) + penalty, shares, bias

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
    """Return the logit offsets that make each option's predicted rate match its actual rate."""
    counts = np.bincount(labels, minlength=logits.shape[1]) + 0.5
    bias: Array = np.zeros_like(logits[0])
    for _ in range(RATE_STEPS):
        bias += np.log(counts / softmax(logits + bias).sum(0))
    return bias

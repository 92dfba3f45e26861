"""Softmax regression in NumPy, so that fitting a head needs no torch."""

import numpy as np
from numpy.typing import NDArray

from judges.local.inputs import Array

Labels = NDArray[np.intp]
STEPS = 500


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def log_loss(logits: Array, labels: Labels) -> float:
    return float(-np.log(softmax(logits)[np.arange(len(labels)), labels] + 1e-9).mean())


def fit(rows: Array, labels: Labels, start: Array, penalty: float) -> Array:
    """Fit weights to the labels, with an L2 `penalty` on their distance from `start`."""
    targets = np.eye(start.shape[1], dtype=np.float32)[labels]
    # The loss cannot curve more sharply than this, so its inverse is a safe step.
    step = 1 / (float(np.linalg.norm(rows, 2)) ** 2 / 2 + penalty)
    weights = ahead = start
    for count in range(STEPS):  # Nesterov's accelerated descent
        gradient = rows.T @ (softmax(rows @ ahead) - targets) + penalty * (ahead - start)
        previous, weights = weights, ahead - step * gradient
        ahead = weights + count / (count + 3) * (weights - previous)
    return weights

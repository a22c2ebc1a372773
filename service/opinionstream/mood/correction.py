"""Class shares corrected for the errors that the model is known to make."""

from typing import NamedTuple

import numpy as np

from opinionstream.archive import State
from opinionstream.arrays import Floats, Ints

WINDOW = 2_000
"""True labels that make the model's record."""
ENOUGH_LABELS = 10
"""Of each class, before anything is corrected."""
PRIOR_POSTS = 8
"""How firmly, in posts, a period is expected to resemble the labelled sample."""
_Z_95 = 1.96


class Corrected(NamedTuple):
    shares: Floats
    low: Floats
    high: Floats


class ErrorRecord:
    """The confusion matrix of the latest true labels."""

    def __init__(self, classes: int) -> None:
        self.matrix: Ints = np.zeros((classes, classes), np.int64)
        """[true class, predicted class]"""
        self._cells: Ints = np.zeros(0, np.int64)

    def add(self, predicted: Ints, truth: Ints) -> None:
        self._hold(np.concatenate([self._cells, truth * len(self.matrix) + predicted])[-WINDOW:])

    def state(self) -> State:
        return {"cells": self._cells.copy()}

    def restore(self, state: State) -> None:
        self._hold(state["cells"])

    def _hold(self, cells: Ints) -> None:
        self._cells = cells
        self.matrix = np.bincount(cells, minlength=self.matrix.size).reshape(self.matrix.shape)


def correct(counts: Ints, errors: Ints) -> list[Corrected | None]:
    """The true shares behind each row of predicted `counts`, with a 95% interval.

    Predicted shares are the true ones passed through the confusion matrix. Inverting it (the
    adjusted count) blows up for a weak model or few posts, so this is a Gaussian update from a
    loose prior, which tends to the adjusted count as the evidence grows.
    """
    labelled = errors.sum(axis=2)
    enough = (labelled.min(axis=1) >= ENOUGH_LABELS) & counts.any(axis=1)
    posts = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    rates = _normalised(errors + 0.5)
    prior = _normalised(labelled + 1.0)
    one_draw = _diagonal(prior) - prior[:, :, None] * prior[:, None, :]
    prior_spread = one_draw * (1 / PRIOR_POSTS + 1 / posts[..., None])
    surprise = counts / posts - np.vecmat(prior, rates)
    shares = prior
    for _ in range(2):  # The noise depends on the shares sought.
        # Each class's posts err at random, at rates that are themselves estimated from a sample.
        weights = shares / posts + shares**2 / (labelled + 1)
        noise = _diagonal(np.vecmat(weights, rates)) - rates.mT @ (weights[..., None] * rates)
        shared = prior_spread @ rates
        # Shares sum to 1, which makes every covariance singular; adding 1 mends only that.
        gain = shared @ np.linalg.inv(rates.mT @ shared + noise + 1)
        shares = _normalised(np.maximum(prior + np.matvec(gain, surprise), 1e-9))
    variance = np.diagonal(prior_spread - gain @ shared.mT, axis1=1, axis2=2)
    margin = _Z_95 * np.sqrt(np.maximum(variance, 0))
    rows = zip(shares, np.maximum(shares - margin, 0), np.minimum(shares + margin, 1), strict=True)
    return [Corrected(*row) if known else None for row, known in zip(rows, enough, strict=True)]


def _normalised(weights: np.ndarray) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _diagonal(rows: Floats) -> Floats:
    return rows[..., None] * np.eye(rows.shape[-1])

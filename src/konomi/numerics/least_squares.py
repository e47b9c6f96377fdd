"""Weighted least squares with a constant."""

from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Floats
from konomi.numerics.linear import inverse


class LinearFit(NamedTuple):
    """Vectors and matrices list the slopes, and then the constant."""

    values: Floats
    covariance: Floats  # for independent rows
    scores: Floats  # by row, for a sandwich around that covariance
    residuals: Floats
    r_squared: float
    spare: int  # the residual degrees of freedom


def fit_linear(x: Floats, y: Floats, weights: Floats) -> LinearFit:
    """`x` has independent columns.

    They are centred first, so that large values cost no accuracy.
    """
    total_weight, size = weights.sum(), x.shape[1]
    mean, level = weights @ x / total_weight, weights @ y / total_weight
    centred = x - mean
    unscaled = np.pad(inverse((centred.T * weights) @ centred), (0, 1))
    unscaled[size, size] = 1 / total_weight
    slopes = unscaled[:size, :size] @ (centred.T @ (weights * (y - level)))
    residuals, spare = y - level - centred @ slopes, len(y) - size - 1
    left, whole = weights @ residuals**2, weights @ (y - level) ** 2
    # A perfect fit has no errors to speak of, but its matrices must stay invertible.
    variance = max(left / max(spare, 1), 1e-20 * whole)
    back = np.eye(size + 1)
    back[size, :size] = -mean
    scores = np.column_stack([x, np.ones(len(y))]) * (weights * residuals / variance)[:, None]
    values = np.append(slopes, level - mean @ slopes)
    return LinearFit(
        values, back @ unscaled @ back.T * variance, scores, residuals, 1 - left / whole, spare
    )

"""Symmetric matrices whose rows may be in very different units."""

import numpy as np

from konomi.core.arrays import Floats, Ints

DEPENDENT_BELOW = 1e-11


def _standardised(matrix: Floats) -> tuple[Floats, Floats]:
    scale = np.sqrt(np.diag(matrix))
    return matrix / np.outer(scale, scale), scale


def inverse(matrix: Floats) -> Floats:
    correlation, scale = _standardised(matrix)
    return np.asarray(np.linalg.inv(correlation) / np.outer(scale, scale))


def root_inverse(matrix: Floats) -> Floats:
    """W such that `W.T @ matrix @ W` is the identity."""
    correlation, scale = _standardised(matrix)
    values, vectors = np.linalg.eigh(correlation)
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T / scale[:, None])


def dependent_columns(cross_products: Floats) -> Ints:
    """A column of zeros, or else the columns that take part in a linear dependence, if any."""
    zeros = np.flatnonzero(np.diag(cross_products) <= 0)
    if len(zeros):
        return zeros[:1]
    values, vectors = np.linalg.eigh(_standardised(cross_products)[0])
    return np.flatnonzero(
        np.abs(vectors[:, values < DEPENDENT_BELOW]).max(axis=1, initial=0) > 1e-4
    )


def envelope(first: Floats, second: Floats) -> Floats:
    """The smallest covariance, along their common axes, that is nowhere below either one."""
    whiten = root_inverse(first)
    values, vectors = np.linalg.eigh(whiten.T @ second @ whiten)
    axes = first @ whiten @ vectors
    return np.asarray((axes * np.maximum(values, 1)) @ axes.T)


def floored_inverse(matrices: Floats, floor: float) -> Floats:
    """The inverse of each symmetric matrix, once no eigenvalue is below `floor`."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors / np.maximum(values, floor)[..., None, :]) @ vectors.mT)


def whitened(columns: Floats, weights: Floats) -> Floats:
    """Uncorrelated columns of mean 0 and variance 1 that hold the same information."""
    columns = np.asarray(columns, float).reshape(len(columns), -1)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    shares = weights / weights.sum()
    centred = columns - shares @ columns
    correlation, scale = _standardised((centred.T * shares) @ centred)
    values, vectors = np.linalg.eigh(correlation)
    kept = values > DEPENDENT_BELOW
    return np.asarray(centred @ (vectors[:, kept] / np.sqrt(values[kept]) / scale[:, None]))

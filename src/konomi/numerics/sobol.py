"""Evenly spread normal points, for averages over a population."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from konomi.core.arrays import Floats


def uniform_points(count: int, dimensions: int, seed: int = 0) -> Floats:
    """Scrambled Sobol points, one a row, never exactly 0. `count` is a power of two."""
    return qmc.Sobol(dimensions, rng=np.random.default_rng(seed)).random(count) + 2.0**-31


def normal_points(count: int, dimensions: int, seed: int = 0) -> Floats:
    return np.asarray(ndtri(uniform_points(count, dimensions, seed)))


def balanced_points(count: int, dimensions: int, seed: int = 0) -> Floats:
    """The same, with a mean of exactly 0 and a covariance of exactly I."""
    half = normal_points(count // 2, dimensions, seed)
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.concatenate([half, -half])

"""Simulated points with no clusters, which are otherwise like the observed ones.

Each column keeps its own distribution, with any valley in it filled. A normal copula gives the
columns their correlations.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.optimize import isotonic_regression
from scipy.special import factorial, gammaincinv, ndtr

from konomi.core.arrays import Floats

GRID = np.linspace(-4, 4, 801)  # the normal scores at which each column's quantiles are kept
MOST_BANDS, LONGEST_SCALE = 7, 10
HERMITE_TERMS, HALVINGS, MODES_TRIED = 12, 12, 9


@dataclass(frozen=True, eq=False)
class Cloud:
    quantiles: Floats  # columns x GRID
    mixing: Floats  # turns independent normal scores into correlated ones

    @classmethod
    def like(cls, points: Floats, weights: Floats) -> Self:
        """Every column of `points` varies."""
        quantiles = np.array([_unimodal_quantiles(column, weights) for column in points.T])
        covariance = np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0))
        deviations = np.sqrt(covariance.diagonal())
        return cls.correlated(quantiles, covariance / np.outer(deviations, deviations))

    @classmethod
    def correlated(cls, quantiles: Floats, correlations: Floats) -> Self:
        """Columns with these quantiles, whose values have these correlations."""
        values, vectors = np.linalg.eigh(_latent_correlations(quantiles, correlations))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return cls(quantiles, root / np.linalg.norm(root, axis=0))

    @classmethod
    def along(cls, components: Floats, weights: Floats) -> Self:
        """Independent columns, each a bell that is as skewed as the component."""
        quantiles = np.array([_skewed_quantiles(column, weights) for column in components.T])
        return cls(quantiles, np.eye(len(quantiles)))

    def draw(self, samples: int, rows: int, random: np.random.Generator) -> Floats:
        """An array of samples x rows x columns."""
        columns = len(self.quantiles)
        scores = random.standard_normal((samples, rows, columns)) @ self.mixing
        places = np.rint((scores - GRID[0]) / (GRID[1] - GRID[0])).clip(0, len(GRID) - 1)
        return self.quantiles[np.arange(columns), places.astype(int)]


def _unimodal_quantiles(column: Floats, weights: Floats) -> Floats:
    """A rating stays on the points of its scale, and a band on its few values."""
    low, span = column.min(), np.ptp(column)
    values, which = np.unique_inverse(((column - low) / span).round(9))
    masses = np.bincount(which, weights) / weights.sum()
    step = np.diff(values).min()
    is_scale = step * (LONGEST_SCALE + 0.5) > 1 and np.allclose(
        values / step, np.rint(values / step), atol=1e-4
    )
    are_bands = not is_scale and len(values) <= min(MOST_BANDS, len(column) / 3)
    places = np.arange(len(values), dtype=float) if are_bands else values
    middles = (places[1:] + places[:-1]) / 2
    edges = np.concatenate([[2 * places[0] - middles[0]], middles, [2 * places[-1] - middles[-1]]])
    below = np.append(0, _fill_valleys(masses, np.diff(edges)).cumsum())
    quantiles = np.interp(ndtr(GRID), below, edges)
    if are_bands:
        return low + span * values[np.rint(quantiles).clip(0, len(values) - 1).astype(int)]
    return low + span * (np.rint(quantiles / step) * step).clip(0, 1)


def _fill_valleys(masses: Floats, widths: Floats) -> Floats:
    """The masses of the nearest density that rises and then falls (Grenander's estimate)."""
    density, below = masses / widths, masses.cumsum()
    shares = (np.arange(MODES_TRIED) + 0.5) / MODES_TRIED + 1e-7
    fits = []
    for mode in np.unique([0, *np.searchsorted(below, shares), len(masses)]):
        rising = isotonic_regression(density[:mode], weights=widths[:mode]).x
        falling = isotonic_regression(density[mode:], weights=widths[mode:], increasing=False).x
        fits.append(np.append(rising, falling) * widths)
    misfits = np.round([(fit.cumsum() - below) ** 2 @ masses for fit in fits], 12)
    return np.asarray(fits[misfits.argmin()])


def _skewed_quantiles(column: Floats, weights: Floats) -> Floats:
    """Those of the gamma distribution with the column's mean, variance and skewness."""
    mean = np.average(column, weights=weights)
    variance, third = (np.average((column - mean) ** power, weights=weights) for power in (2, 3))
    skewness = np.clip(abs(third) / variance**1.5, 0.01, None)
    shape, side = 4 / skewness**2, np.copysign(1, third)
    standard = (gammaincinv(shape, ndtr(side * GRID)) - shape) / np.sqrt(shape)
    return np.asarray(mean + side * np.sqrt(variance) * standard)


def _latent_correlations(quantiles: Floats, wanted: Floats) -> Floats:
    """The correlations of normal scores that give the columns the `wanted` ones.

    Coarse or skewed columns correlate less than their scores do. By Mehler's formula, their
    correlation is a power series in that of the scores, and bisection inverts it.
    """
    chances = np.exp(-(GRID**2) / 2)
    chances /= chances.sum()
    centred = quantiles - (quantiles @ chances)[:, None]
    polynomials = hermevander(GRID, HERMITE_TERMS) / np.sqrt(factorial(range(HERMITE_TERMS + 1)))
    terms = (centred * chances) @ polynomials
    terms /= np.sqrt(centred**2 @ chances).clip(1e-300)[:, None]
    series = np.einsum("ik,jk->kij", terms, terms)
    latent = np.zeros_like(wanted)
    for halving in range(1, HALVINGS + 1):
        reached = np.polynomial.polynomial.polyval(latent, series, tensor=False)
        latent += np.sign((wanted - reached).round(9)) / 2**halving
    np.fill_diagonal(latent, 1)
    return latent

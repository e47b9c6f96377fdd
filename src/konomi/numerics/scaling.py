"""Optimal scaling: the transform of each row of data that comes closest to a model's values."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from konomi.core.arrays import Floats, Ints

RATIO, INTERVAL, ORDINAL = "ratio", "interval", "ordinal"


class _Sorted(NamedTuple):
    cells: Ints  # the known ones, by row and then by value
    row: Ints
    tie: Ints  # numbers each run of equal values
    weights: Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """`data` has NaN for an empty cell, where a fit returns the model's own value.

    Ordinal ties either stay tied (Kruskal's secondary treatment), or are free to come apart.
    """

    data: Floats
    level: str
    weights: Floats | None = None
    keep_ties: bool = True

    @cached_property
    def mass(self) -> Floats:
        """Each cell's weight, which is 0 where it is empty."""
        return ~np.isnan(self.data) * (1.0 if self.weights is None else self.weights)

    @cached_property
    def _sorted(self) -> _Sorted:
        rows, width = self.data.shape
        cells = (np.argsort(self.data, axis=1) + width * np.arange(rows)[:, None]).ravel()
        cells = cells[self.mass.ravel()[cells] > 0]
        row, values = cells // width, self.data.ravel()[cells]
        fresh = (np.diff(row, prepend=0) != 0) | (np.diff(values, prepend=values[0]) != 0)
        return _Sorted(cells, row, fresh.cumsum() - fresh[0], self.mass.ravel()[cells])

    @cached_property
    def _tie_weights(self) -> Floats:
        return np.bincount(self._sorted.tie, self._sorted.weights).astype(float)

    def mean(self, values: Floats) -> Floats:
        return np.asarray(
            self.dot(values, np.ones_like(values)) / self.mass.sum(axis=1, keepdims=True)
        )

    def dot(self, first: Floats, second: Floats) -> Floats:
        """The weighted product of each row."""
        return np.asarray(np.einsum("ij,ij,ij->i", self.mass, first, second)[:, None])

    @cached_property
    def _line(self) -> Floats:
        filled = np.nan_to_num(self.data)
        filled = filled - self.mean(filled) if self.level == INTERVAL else filled
        return filled / np.sqrt(self.dot(filled, filled)).clip(min=1e-300)

    def fit(self, values: Floats) -> Floats:
        if self.level == ORDINAL:
            return self._monotone(values)
        found = self._line * self.dot(self._line, values).clip(min=0)
        return np.where(
            self.mass > 0, found + (self.mean(values) if self.level == INTERVAL else 0), values
        )

    def _monotone(self, values: Floats) -> Floats:
        """One regression serves all rows, once each is lifted clear of the one before."""
        cells, row, tie, weights = self._sorted
        own, found = values.take(cells), values.copy("C")
        gap = 2 * np.ptp(own) + 1e-9
        lift = row * gap if len(values) > 1 else 0
        own += lift
        if tie[-1] + 1 == len(tie):
            fitted = isotonic_regression(own, weights=None if self.weights is None else weights).x
        elif self.keep_ties:
            means = np.bincount(tie, weights * own) / self._tie_weights
            fitted = isotonic_regression(means, weights=self._tie_weights).x[tie]
        else:
            order = np.argsort(tie + (own - lift) / gap)
            cells, fitted = (
                cells[order],
                isotonic_regression(own[order], weights=weights[order]).x,
            )
        fitted -= lift
        found.reshape(-1)[cells] = fitted
        return found

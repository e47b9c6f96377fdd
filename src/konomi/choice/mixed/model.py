"""The distribution of tastes in a mixed logit, as a function of its parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from konomi.choice.coordinates import Coordinates
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.tags import stored

LARGEST_EXPONENT = 40.0


class Transform(NamedTuple):
    """Coordinate j is `signs[j] * (z[j] if linear[j] else 1) * exp(exponents[j] @ z)`.

    With z normal, that covers normal and log-normal tastes and willingness-to-pay space.
    """

    signs: Floats
    linear: Bools
    exponents: Floats
    to_coefficients: Floats


@stored("mixed_model")
@dataclass(frozen=True, eq=False)
class MixedModel:
    """z is `means + loadings @ noise`. A point holds the means, and then the free loadings."""

    coordinates: Coordinates
    log_signs: Floats  # +1 or -1 for a log-normal coordinate, and otherwise 0
    money: int | None  # the coordinate of price, in willingness-to-pay space
    cells: Ints  # for each loading that is not zero: its row, its column and its parameter

    @property
    def size(self) -> int:
        return len(self.log_signs)

    @cached_property
    def dimensions(self) -> int:
        return int(self.cells[1].max()) + 1

    @cached_property
    def parameters(self) -> int:
        return int(self.cells[2].max()) + 1

    @cached_property
    def transform(self) -> Transform:
        linear = self.log_signs == 0
        exponents = np.diag(~linear).astype(float)
        if self.money is not None:
            exponents[:, self.money] = 1
        signs = np.where(linear, 1.0, self.log_signs)
        return Transform(signs, linear, exponents, self.coordinates.to_coefficients)

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        loadings = np.zeros((self.size, self.dimensions))
        loadings[self.cells[0], self.cells[1]] = point[self.cells[2]]
        return point[: self.size], loadings

    def outline(self, point: Floats) -> Floats:
        """The means and deviations of z, which are the same for any sign of the loadings."""
        means, loadings = self.split(point)
        return np.concatenate([means, np.linalg.norm(loadings[np.unique(self.cells[0])], axis=1)])

    def without_money(self) -> "MixedModel":
        """In willingness-to-pay space: the tastes before they are multiplied by that for money."""
        return replace(self, money=None)

    def coefficients(self, point: Floats, noise: Floats) -> Floats:
        """A person's coefficients for each row of standard normal noise."""
        (means, loadings), (signs, linear, exponents, back) = self.split(point), self.transform
        z = means + noise @ loadings.T
        growth = np.exp(np.minimum(z @ exponents.T, LARGEST_EXPONENT))
        return (signs * np.where(linear, z, 1) * growth) @ back.T

    def moments(self, point: Floats) -> tuple[Floats, Floats]:
        """The population's mean and covariance of the coefficients, in closed form."""
        (means, loadings), (signs, linear, exponents, back) = self.split(point), self.transform
        of_factor, of_exponent = linear[:, None] * loadings, exponents @ loadings
        shared, cross = of_exponent @ of_exponent.T, of_factor @ of_exponent.T
        growth = signs * np.exp(exponents @ means + shared.diagonal() / 2)
        factor = np.where(linear, means, 1) + cross.diagonal()
        tilted = factor[:, None] + cross
        products = np.exp(shared) * (of_factor @ of_factor.T + tilted * tilted.T)
        covariance = (
            products - np.outer(factor, factor) if exponents.any() else loadings @ loadings.T
        )
        return back @ (growth * factor), back @ (covariance * np.outer(growth, growth)) @ back.T

"""Part-worths as weighted sums of the coefficients, and the importance that follows from them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from konomi.choice.coding import Attribute, Coding
from konomi.core.arrays import Floats
from konomi.core.messages import NONE
from konomi.core.numbers import plain


class Point(NamedTuple):
    """A level of a categorical attribute, or an end of a linear attribute's usual values."""

    attribute: str
    level: str
    value: float


def points_of(attribute: Attribute) -> list[Point]:
    if attribute.levels:
        return [Point(attribute.name, level, code) for code, level in enumerate(attribute.levels)]
    return [Point(attribute.name, plain(end), end) for end in (attribute.low, attribute.high)]


@dataclass(frozen=True, eq=False)
class PartWorths:
    """A level's worth is the utility of an otherwise average product that has it.

    That makes it independent of the reference levels, with interactions too. None comes last,
    and is measured against the product whose part-worths are all zero.
    """

    coding: Coding
    points: list[Point]
    contrasts: Floats
    rows: dict[str, slice]  # of each attribute that describes the product

    @classmethod
    def of(cls, coding: Coding) -> "PartWorths":
        points: list[Point] = []
        contrasts, rows = [np.zeros((0, coding.size))], {}
        zero_product = coding.typical({})
        for name, attribute in coding.attributes.items():
            if attribute.describes_product:
                own = points_of(attribute)
                designs = np.array([coding.typical({name: point.value}) for point in own])
                zero = designs.mean(axis=0)
                if attribute.baseline is not None:
                    centre, zero = zero, coding.typical({name: attribute.baseline})
                    zero_product = zero_product + zero - centre
                rows[name] = slice(len(points), len(points) + len(own))
                points += own
                contrasts.append(designs - zero)
        if NONE in coding.attributes:
            points.append(Point(NONE, NONE, 1.0))
            contrasts.append((coding.typical({NONE: 1}) - zero_product)[None])
        return cls(coding, points, np.concatenate(contrasts), rows)

    @classmethod
    def centred(cls, coding: Coding) -> "PartWorths":
        """Whatever baselines were set."""
        attributes = {name: replace(a, baseline=None) for name, a in coding.attributes.items()}
        return cls.of(replace(coding, attributes=attributes))

    @property
    def columns(self) -> list[str]:
        """A heading for each point, in a table with a row for each respondent."""
        return [NONE if p.attribute == NONE else f"{p.attribute}: {p.level}" for p in self.points]

    @property
    def labels(self) -> dict[str, list[str]]:
        return {
            "attribute": [point.attribute for point in self.points],
            "level": [point.level for point in self.points],
        }

    def ranges(self, worths: Floats) -> Floats:
        """Each attribute's range. The last axis of `worths` runs over the points."""
        return self._by_attribute(worths, lambda _, own: np.ptp(own, axis=-1))

    def variances(self, worths: Floats) -> Floats:
        """The variance of utility over an attribute's levels, or over its observed values."""

        def variance(attribute: Attribute, own: Floats) -> Any:
            if attribute.levels:
                return own.var(axis=-1)
            return (
                np.ptp(own, axis=-1) * attribute.deviation / (attribute.high - attribute.low)
            ) ** 2

        return self._by_attribute(worths, variance)

    def _by_attribute(self, worths: Floats, measure: Any) -> Floats:
        found = np.empty((*worths.shape[:-1], len(self.rows)))
        for index, (name, rows) in enumerate(self.rows.items()):
            attribute, own = self.coding.attributes[name], worths[..., rows]
            if attribute.rare:
                own = np.delete(own, attribute.rare, axis=-1)
            found[..., index] = measure(attribute, own)
        return found


def as_shares(amounts: Floats) -> Floats:
    """Shares of the total along the last axis, leaving out NaN. All zeros share equally."""
    amounts = np.where(np.nansum(amounts, axis=-1, keepdims=True) > 0, amounts, amounts + 1)
    return np.asarray(amounts / np.nansum(amounts, axis=-1, keepdims=True).clip(min=1e-300))


def interaction_cells(coding: Coding) -> tuple[list[tuple[Point, Point]], Floats]:
    """For each pair of interacting levels, what the pair adds beyond the two on their own."""
    pairs: list[Any] = []
    contrasts: list[Floats] = [np.zeros((0, coding.size))]
    for term in coding.terms:
        if len(term) == 2 and NONE not in term:
            first, second = (points_of(coding.attributes[name]) for name in term)
            cells = list(product(first, second))
            grid = np.array(
                [coding.typical({p.attribute: p.value for p in cell}) for cell in cells]
            )
            grid = grid.reshape(len(first), len(second), -1)
            for axis in (0, 1):
                grid = grid - grid.mean(axis=axis, keepdims=True)
            pairs += cells
            contrasts.append(grid.reshape(len(cells), -1))
    return pairs, np.concatenate(contrasts)

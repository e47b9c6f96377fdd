"""Coordinates in which tastes can vary between people without favouring a level or a unit.

A categorical attribute gets orthonormal contrasts of its part-worths, so noise of one size on each
coordinate is independent noise of that size on each level. A linear attribute is scaled so that a
coordinate moves utility as much as that of a two-level attribute. None is measured against an
average product, and interactions against the main effects.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np

from konomi.choice.coding import Attribute, Coding
from konomi.choice.part_worths import points_of
from konomi.core.arrays import Floats, Ints
from konomi.core.tags import stored


@stored("coordinates")
@dataclass(frozen=True, eq=False)
class Coordinates:
    """Coordinates come in the order of the coefficients, as many for each term."""

    from_coefficients: Floats
    term: Ints  # each coordinate's place in `Coding.terms`

    @classmethod
    def of(cls, coding: Coding, contrasts: Mapping[str, Floats] | None = None) -> "Coordinates":
        """`contrasts` replaces the even contrasts of some attributes' main effects."""
        rows = []
        for term in coding.terms:
            factors = [coding.attributes[name] for name in term]
            cells = product(*map(points_of, factors))
            designs = [coding.typical({p.attribute: p.value for p in cell}) for cell in cells]
            own = (contrasts or {}).get(term[0]) if len(term) == 1 else None
            weights = reduce(np.kron, map(even_contrasts, factors)) if own is None else own
            rows.append(weights @ np.array(designs))
        return cls(np.concatenate(rows), np.arange(len(rows)).repeat(list(map(len, rows))))

    @cached_property
    def to_coefficients(self) -> Floats:
        # Rows and columns of a price in millions are balanced first, so that zeros stay zeros.
        size = np.abs(self.from_coefficients).max(axis=0)
        inverse = np.linalg.inv(self.from_coefficients / size)
        return np.where(np.abs(inverse) > 1e-13, inverse, 0) / size[:, None]

    def of_attribute(self, coding: Coding, name: str) -> Ints:
        return np.flatnonzero(self.term == coding.terms.index((name,)))


def helmert(count: int) -> Floats:
    """Orthonormal contrasts: each level against those before it."""
    step = np.arange(1, count)[:, None]
    return (step * np.eye(count)[1:] - np.tri(count)[:-1]) / np.sqrt(step * (step + 1))


def even_contrasts(attribute: Attribute) -> Floats:
    """One row for each coordinate, and one column for each level or end of the range."""
    if attribute.levels:
        return helmert(len(attribute.levels))
    if attribute.is_binary or not attribute.deviation:
        return helmert(2)
    return helmert(2) * 2 * attribute.deviation / (attribute.high - attribute.low)

"""The prior of the population's mean and covariance."""

from dataclasses import dataclass

import numpy as np

from konomi.choice.coding import Coding
from konomi.choice.coordinates import Coordinates
from konomi.choice.part_worths import PartWorths
from konomi.choice.population import Reported
from konomi.core.arrays import Floats, Ints
from konomi.core.messages import NONE, OTHER

# A term's typical variance has this gamma prior: mean 0.75, and 95% of it from 0.15 to 1.8.
VARIANCE_SHAPE, VARIANCE_RATE = 3.0, 4.0


@dataclass(frozen=True, eq=False)
class Prior:
    """Σ is inverse Wishart with scale `degrees` × variance, and Γ is normal with Σ / `mean_weight`.

    Unless `variance` is given, each term has its own, which is learnt from the data.
    """

    degrees: float
    mean_weight: float
    variance: float | None
    term: Ints

    def draw_scale(self, precisions: Floats, random: np.random.Generator) -> Floats:
        """The diagonal of the inverse Wishart's scale, given that of Σ⁻¹."""
        if self.variance is not None:
            return np.full(len(precisions), self.degrees * self.variance)
        shapes = VARIANCE_SHAPE + self.degrees / 2 * np.bincount(self.term)
        rates = VARIANCE_RATE + self.degrees / 2 * np.bincount(self.term, precisions)
        return self.degrees * (random.standard_gamma(shapes) / rates)[self.term]


def as_in_bayesm(coding: Coding, worths: PartWorths) -> tuple[Coordinates, Reported]:
    """The columns as they are. Beside None, which is 0, every brand has a column of its own."""
    reported, coordinates = Reported.of(worths), Coordinates.of(coding)
    names, contrasts = reported.terms, reported.term_contrasts
    brands = [
        attribute
        for attribute in coding.attributes.values()
        if attribute.role == "alternative"
        or (attribute.indicators and OTHER not in attribute.levels)
    ]
    if brands and NONE in coding.attributes:
        brand = brands[0]
        rows, none = coordinates.of_attribute(coding, brand.name), names.index(NONE)
        own = np.insert(contrasts[rows], brand.reference, 0, axis=0) - contrasts[none]
        others = np.setdiff1d(np.arange(coding.size), [*rows, none])
        names = [*brand.levels, *(names[row] for row in others)]
        contrasts = np.vstack([own, contrasts[others]])
    return Coordinates(contrasts, np.arange(coding.size)), Reported(worths, names, contrasts)

"""The market's mean part-worths, and how much of them is more than noise."""

from dataclasses import dataclass

import numpy as np

from konomi.choice.coordinates import Coordinates
from konomi.choice.utilities import Units, Utilities
from konomi.core.arrays import Bools, Floats
from konomi.core.messages import NONE
from konomi.numerics.inference import Estimate

DECISIVE = 3.0  # on the logit scale. A class's part-worths can be unbounded, and would swamp a mean


@dataclass(frozen=True, eq=False)
class Effects:
    """In coordinates that favour no reference level, and leave an average product against None as
    it is.
    """

    coordinates: Coordinates
    of_products: Bools  # which coordinates tell products apart
    mean: Estimate

    @classmethod
    def of(cls, utilities: Utilities, seed: int) -> "Effects":
        coding, coordinates = utilities.coding, Coordinates.of(utilities.coding)
        limit = DECISIVE if utilities.on_logit_scale else np.inf

        def mean(units: Units) -> Floats:
            tastes = units.betas @ coordinates.from_coefficients.T
            return np.asarray(units.weights[0] @ tastes.clip(-limit, limit))

        makers = utilities.replicates(utilities.sample.weights[None], seed)
        draws = np.array([mean(make()) for make in makers])
        covariance = np.atleast_2d(np.cov(draws.T)) + 1e-18 * np.eye(draws.shape[1])
        of_products = [
            NONE not in term and all(coding.attributes[name].describes_product for name in term)
            for term in coding.terms
        ]
        return cls(
            coordinates,
            np.array(of_products)[coordinates.term],
            Estimate(mean(utilities.units()), covariance, len(draws) - 1),
        )

    @property
    def p_value(self) -> float:
        """Of the test that all products are alike to the market as a whole."""
        return self.mean.wald_p(np.eye(len(self.of_products))[self.of_products])

    @property
    def noise(self) -> Floats:
        """Coefficients to subtract, so that each attribute keeps only its real spread of levels."""
        term, values = self.coordinates.term, self.mean.values
        by_chance = np.bincount(term, self.mean.covariance.diagonal())
        real_part = np.sqrt(1 - by_chance / np.maximum(np.bincount(term, values**2), by_chance))
        noise = values * (1 - real_part[term]) * self.of_products
        return np.asarray(self.coordinates.to_coefficients @ noise)

    def erased(self, units: Units) -> Units:
        """People to whom every product is the same."""
        tastes = units.betas @ self.coordinates.from_coefficients.T * ~self.of_products
        return units._replace(betas=tastes @ self.coordinates.to_coefficients.T)

"""Where climbs begin: at random, or a step away from a maximum that is already known."""

from dataclasses import dataclass

import numpy as np

from konomi.choice.latent.mixture import Mixture, log_softmax
from konomi.core.arrays import Floats

NEWCOMER_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Starts:
    mixture: Mixture
    centre: Floats  # the pooled coefficients
    scatter: Floats  # a root of the covariance of individual estimates: where tastes differ
    seed: int

    def _random(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.mixture.classes, number])

    def _noise(self, random: np.random.Generator, rows: int) -> Floats:
        return random.standard_normal((rows, len(self.centre))) @ self.scatter

    def at_random(self, number: int) -> Floats:
        random, mixture = self._random(number), self.mixture
        noise = self._noise(random, mixture.classes)
        betas = self.centre + random.uniform(0.2, 1) * (noise - noise.mean(axis=0))
        return mixture.join(betas, np.zeros((mixture.classes, mixture.covariates.shape[1])))

    def near(self, point: Floats, number: int) -> Floats:
        """Nearby maxima differ in the class of a few people, or in what one class is spent on."""
        random, classes = self._random(number), self.mixture.classes
        betas, membership = self.mixture.split(point.copy())
        membership[:, 0] = log_softmax(membership[:, 0])
        looseness = 1 / np.sqrt(len(self.mixture.likelihood.weights) * np.exp(membership[:, 0]) + 3)
        noise = self._noise(random, classes)
        spared = int(random.choice(classes, p=looseness / looseness.sum()))
        other = (spared + int(random.integers(1, classes))) % classes
        match number % 4:
            case 0:  # shake every class, the small ones most
                betas += random.uniform(1, 4) * looseness[:, None] * noise
            case 1:  # draw the classes together, which loosens everyone's membership
                betas = self.centre + random.uniform(0.3, 0.8) * (betas - self.centre)
                betas += 0.15 * noise
            case 2:  # spend a class on a new taste
                betas[spared] = betas[other] + random.uniform(0.5, 1.5) * noise[0]
                membership[spared] = membership[other]
                membership[spared, 0] = np.log(NEWCOMER_SHARE)
            case _:  # or on dividing another
                _divide(betas, membership, other, spared, random.uniform(0.1, 0.6) * noise[0])
        return self.mixture.join(betas, membership)

    def by_splitting(self, betas: Floats, membership: Floats) -> Floats:
        """From a fit with one class fewer, with each of its classes divided in turn.

        The last start moves nothing apart, so that more classes never fit worse.
        """
        gaps, found = 0.3 * self._noise(self._random(0), len(betas)), []
        for parent, gap in [*enumerate(gaps), (0, 0 * gaps[0])]:
            rows = [*range(len(betas)), parent]
            tastes, odds = betas[rows], membership[rows]
            _divide(tastes, odds, parent, -1, gap)
            found.append(self.mixture.join(tastes, odds))
        return np.array(found)


def _divide(betas: Floats, membership: Floats, parent: int, child: int, gap: Floats) -> None:
    betas[[parent, child]] = betas[parent] + [gap, -gap]
    membership[parent, 0] -= np.log(2)
    membership[child] = membership[parent]

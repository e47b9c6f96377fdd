"""How likely each respondent's answers are for anyone at all from a population of tastes."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from konomi.choice.bayes.chain import Individuals, posterior_roots
from konomi.choice.bayes.panel import Lanes
from konomi.core.arrays import Bools, Floats, Singles
from konomi.core.parallel import each

RESHAPES, STEPS, PAIRS_OF_DRAWS = 2, 6, 24


def _shapes(own: Individuals, covariance: Floats) -> Singles:
    """A root of each lane's posterior covariance, in place of its information to spare memory."""
    found, together = own.information(), max(1, 2**22 // len(covariance) ** 3)

    def fill(first: int) -> None:
        some = slice(first, first + together)
        found[some] = posterior_roots(found[some], covariance)

    each(fill, range(0, len(found), together))
    return found


def _times(matrices: Singles, columns: Any) -> Singles:
    """Each lane's matrix times its column."""
    return np.asarray(matrices @ columns.T.astype(np.float32)[..., None])[..., 0].T


def log_marginals(
    lanes: Lanes, bounded: Bools, means: Floats, covariance: Floats, random: np.random.Generator
) -> Floats:
    """By importance sampling around each respondent's likeliest tastes.

    `means` has the population's mean for each respondent.
    """
    centres, root = lanes.spread(means), np.linalg.cholesky(covariance)
    whiten, own = np.linalg.inv(root), Individuals(lanes, bounded, centres.copy(), random)

    def density(points: Floats) -> tuple[Floats, Floats]:
        """The log of likelihood times prior, and its gradient."""
        log_likelihoods, scores = own.evaluate(np.ascontiguousarray(points, np.float32))
        noise = whiten @ (points - centres)
        return log_likelihoods - (noise**2).sum(axis=0) / 2, scores - whiten.T @ noise

    modes = centres.astype(float)
    heights, slopes = density(modes)
    roots = _shapes(own, covariance)
    for _ in range(RESHAPES):
        lengths = np.ones(len(heights))
        for _ in range(STEPS):
            trials = modes + lengths * _times(roots, _times(roots.mT, slopes))
            trial_heights, trial_slopes = density(trials)
            rose = trial_heights >= heights
            modes[:, rose], slopes[:, rose] = trials[:, rose], trial_slopes[:, rose]
            heights, lengths = np.fmax(heights, trial_heights), np.where(rose, 1, lengths / 3)
        own = Individuals(lanes, bounded, modes.astype(np.float32), random)
        roots = _shapes(own, covariance)

    ratios = []
    for _ in range(PAIRS_OF_DRAWS):
        noise = random.standard_normal(modes.shape, np.float32)
        step, drop = _times(roots, noise), (noise**2).sum(axis=0) / 2
        ratios += [density(modes + side * step)[0] + drop for side in (1, -1)]
    volumes = np.log(roots.diagonal(axis1=1, axis2=2) / root.diagonal()).sum(axis=1)
    return np.asarray(logsumexp(ratios, axis=0) - np.log(len(ratios)) + volumes)[lanes.lane]

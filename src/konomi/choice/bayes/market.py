"""From draws of the population's parameters to the whole market's mean and spread."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from konomi.choice.bayes.moves import SHARPNESS, softplus
from konomi.core.arrays import Bools, Floats
from konomi.core.tags import stored
from konomi.numerics.sobol import balanced_points

SIMULATED_PEOPLE = 512


@stored("taste_scale")
@dataclass(frozen=True, eq=False)
class Scale:
    """From the coordinates that are normal between people, to coefficients."""

    bounded: Bools
    to_coefficients: Floats

    def coefficients(self, points: Floats) -> Floats:
        """Along the last axis."""
        if self.bounded.any():
            points = points.copy()
            points[..., self.bounded] = softplus(points[..., self.bounded])
        return points @ self.to_coefficients.T


class Moments(NamedTuple):
    """By draw. `spread` times its transpose is the covariance between people."""

    means: Floats
    spread: Floats
    effects: Floats  # by draw, coefficient and covariate


def with_weights(covariates: Floats, weights: Floats) -> Floats:
    """Uncorrelated covariates of size 1, and the part of the weights that they leave out.

    Without it, everyone would shrink towards the unweighted mean, and the weighted mean with them.
    """
    covariates = np.broadcast_to(covariates, (len(weights), covariates.shape[1]))
    rest = weights - covariates @ (weights @ covariates) / len(weights)
    if rest.std() < 1e-6 or len(weights) < 4 * covariates.shape[1]:
        return covariates
    return np.column_stack([covariates, rest / rest.std()])


@dataclass(frozen=True, eq=False)
class Market:
    scale: Scale
    covariates: Floats  # the model's, by respondent
    named: int  # how many of those are the constant and the user's
    weights: Floats

    @cached_property
    def _average(self) -> Floats:
        return self.weights @ self.covariates / self.weights.sum()

    @cached_property
    def _deviations(self) -> Floats:
        """A root of the covariates' covariance."""
        centred = (self.covariates - self._average) * np.sqrt(self.weights / self.weights.sum())[
            :, None
        ]
        return np.linalg.qr(centred).R.T

    @cached_property
    def onto_named(self) -> Floats:
        """The weighted regression of the model's covariates on the user's."""
        root = np.sqrt(self.weights)[:, None]
        return np.linalg.lstsq(root * self.covariates[:, : self.named], root * self.covariates)[0].T

    @cached_property
    def _simulated(self) -> Floats:
        """The covariates and noise of a stand-in for the market."""
        order, half = np.lexsort(self.covariates.T), SIMULATED_PEOPLE // 2
        places = (np.arange(half) + 0.5) / half * self.weights.sum()
        people = np.tile(
            self.covariates[order[np.searchsorted(self.weights[order].cumsum(), places)]], (2, 1)
        )
        noise = balanced_points(SIMULATED_PEOPLE, len(self.scale.bounded))
        return np.hstack([people - people.mean(axis=0) + self._average, noise])

    def moments(self, populations: Floats) -> Moments:
        count, (bounded, back) = (
            len(self._average),
            (self.scale.bounded, self.scale.to_coefficients),
        )
        effects, roots = populations[..., :count], populations[..., count:]
        if not bounded.any():
            spread = np.concatenate([effects @ self._deviations, roots], axis=-1)
            return Moments(
                effects @ self._average @ back.T, back @ spread, back @ effects @ self.onto_named
            )
        points = populations @ self._simulated.T
        slopes = np.ones((*points.shape[:2], 1))
        slopes[:, bounded, 0] = expit(SHARPNESS * points[:, bounded]).mean(axis=-1)
        points[:, bounded] = softplus(points[:, bounded])
        means = points.mean(axis=-1, keepdims=True)
        spread = back @ (points - means) / np.sqrt(SIMULATED_PEOPLE)
        return Moments(means[..., 0] @ back.T, spread, back @ (slopes * effects) @ self.onto_named)

"""The ordinal (proportional-odds) logit, of which logistic regression is the case of two
categories.

The chance of category c or lower is expit(threshold[c] - x @ slopes).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import heed_stop

MOST_STEPS, GAIN_TOLERANCE = 100, 1e-11


class OrdinalFit(NamedTuple):
    """Vectors and matrices list the slopes, and then the thresholds."""

    values: Floats
    log_likelihood: float
    information: Floats
    scores: sparse.csr_array  # weighted, by row
    pulls: Floats  # the slope of each row's log-likelihood in its log odds
    precisions: Floats  # the information that each row is expected to give on its log odds
    separated: bool  # the values then maximise the likelihood times Jeffreys's prior, as Firth's do


class _Model(NamedTuple):
    x: Floats
    y: Ints
    weights: Floats

    def bounds(self, values: Floats) -> Floats:
        size = self.x.shape[1]
        return (
            np.concatenate([[-np.inf], values[size:], [np.inf]]) - (self.x @ values[:size])[:, None]
        )

    def at(
        self, values: Floats, y: Ints | None = None, expected: bool = False
    ) -> tuple[float, Floats, Floats, Floats]:
        """The log-likelihood, its gradient, the information, and slopes in each row's two
        bounds.
        """
        y, size, count = (
            self.y if y is None else y,
            self.x.shape[1],
            len(values) - self.x.shape[1] + 2,
        )
        ends = (
            np.concatenate([[-np.inf], values[size:], [np.inf]])[[y, y + 1]]
            - self.x @ values[:size]
        )
        chance = (
            expit(ends[1]) * expit(-ends[0]) * -np.expm1(np.minimum(ends[0] - ends[1], 0))
        ).clip(min=1e-300)
        low, high = slopes = expit(ends) * expit(-ends) / chance * [[-1], [1]]
        weights = self.weights * chance if expected else self.weights
        bends = weights * (slopes**2 - (0 if expected else slopes * (1 - 2 * expit(ends))))
        cross = weights * low * high
        marks = [
            sparse.csr_array((np.ones(len(y)), (y + side, np.arange(len(y)))), (count, len(y)))
            for side in (0, 1)
        ]
        gradient = np.concatenate(
            [
                -(weights * (low + high)) @ self.x,
                (marks[0] @ (weights * low) + marks[1] @ (weights * high))[1:-1],
            ]
        )
        between = -np.add(
            *(marks[side] @ ((bends[side] + cross)[:, None] * self.x) for side in (0, 1))
        )[1:-1]
        neighbours = np.diag((marks[0] @ cross)[:-1], 1)
        among = (np.diag(marks[0] @ bends[0] + marks[1] @ bends[1]) + neighbours + neighbours.T)[
            1:-1, 1:-1
        ]
        information = np.block(
            [[(self.x.T * (bends.sum(axis=0) + 2 * cross)) @ self.x, between.T], [between, among]]
        )
        return float(weights @ np.log(chance)), gradient, information, weights * slopes

    def expected_information(self, values: Floats) -> Floats:
        categories = range(len(values) - self.x.shape[1] + 1)
        return np.sum(
            [self.at(values, np.full_like(self.y, c), expected=True)[2] for c in categories], axis=0
        )

    def penalty(self, values: Floats) -> Floats:
        return np.linalg.slogdet(self.expected_information(values))[1][None] / 2

    def penalty_slope(self, values: Floats, information: Floats) -> Floats:
        """A row adds to the information through its bounds alone, so only those need nudging."""
        size, inverse, bounds = (
            self.x.shape[1],
            np.linalg.pinv(information, hermitian=True),
            self.bounds(values),
        )
        among = np.pad(inverse[size:, size:], 1)
        own = ((self.x @ inverse[:size, :size]) * self.x).sum(axis=1)[:, None]
        cross = np.pad(self.x @ inverse[:size, size:], ((0, 0), (1, 1)))
        same, next_to = (
            own - 2 * cross + among.diagonal(),
            own - cross[:, 1:] - cross[:, :-1] + among.diagonal(1),
        )

        def leverages(ends: Floats) -> Floats:
            density, low, high = expit(ends) * expit(-ends), ends[:, :-1], ends[:, 1:]
            chances = (expit(high) * expit(-low) * -np.expm1(np.minimum(low - high, 0))).clip(
                min=1e-300
            )
            squares = density**2 * same
            return np.asarray(
                (
                    (
                        squares[:, 1:]
                        + squares[:, :-1]
                        - 2 * density[:, 1:] * density[:, :-1] * next_to
                    )
                    / chances
                ).sum(axis=1)
            )

        nudges = 1e-5 * np.eye(bounds.shape[1])[1:-1]
        slopes = (
            np.array([leverages(bounds + nudge) - leverages(bounds - nudge) for nudge in nudges])
            * self.weights
            / 4e-5
        )
        return np.concatenate([-slopes.sum(axis=0) @ self.x, slopes.sum(axis=1)])

    def climb(self, values: Floats, penalised: bool) -> tuple[Floats, bool]:
        """Newton's method. Also tells whether the steps stayed long while the gain vanished."""

        def worth(point: Floats) -> float:
            return self.at(point)[0] + (self.penalty(point)[0] if penalised else 0)

        best = worth(values)
        for _ in range(MOST_STEPS):
            heed_stop()
            _, gradient, information, _ = self.at(values)
            if penalised:
                information = self.expected_information(values)
                gradient = gradient + self.penalty_slope(values, information)
            step = np.linalg.lstsq(information, gradient, rcond=1e-15)[0]
            if step @ gradient < GAIN_TOLERANCE * (100 if penalised else 1):
                break
            step /= max(np.abs(step).max() / 5, 1)
            for _ in range(30):
                if (trial := worth(values + step)) >= best - 1e-13 * abs(best):
                    break
                step /= 2
            values, best = values + step, trial
        return values, bool(np.abs(step).max() > 1e-2 or np.abs(values).max() > 200)


def fit_ordinal(x: Floats, y: Ints, weights: Floats) -> OrdinalFit:
    """`y` has every code from 0 up, and `x` has independent columns and no constant."""
    mean, scale, size = x.mean(axis=0), x.std(axis=0), x.shape[1]
    standard = _Model((x - mean) / scale, y, weights)
    start = np.concatenate(
        [np.zeros(size), logit(np.bincount(y, weights).cumsum()[:-1] / weights.sum())]
    )
    values, separated = standard.climb(start, penalised=False)
    if separated:
        values = standard.climb(start, penalised=True)[0]
    values = np.concatenate([values[:size] / scale, values[size:] + values[:size] @ (mean / scale)])
    model = _Model(x, y, weights)
    log_likelihood, _, information, slopes = model.at(values)
    rows, count = np.tile(np.arange(len(y)), 2), len(values) - size + 2
    of_thresholds = sparse.csr_array(
        (slopes.ravel(), (rows, np.concatenate([y, y + 1]))), (len(y), count)
    )[:, 1:-1]
    scores = sparse.hstack(
        [sparse.csr_array(-slopes.sum(axis=0)[:, None] * x), of_thresholds], "csr"
    )
    return OrdinalFit(
        values,
        log_likelihood,
        model.expected_information(values) if separated else information,
        scores,
        -slopes.sum(axis=0) / weights,
        (1 - (np.diff(expit(model.bounds(values))) ** 3).sum(axis=1)) / 3,
        separated,
    )

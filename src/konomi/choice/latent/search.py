"""Finding the maximum of the mixture likelihood, and judging it on other respondents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from konomi.choice.latent.mixture import Curvature, Mixture
from konomi.choice.latent.starts import Starts
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import LogitFit
from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import apart
from konomi.numerics.linear import inverse, root_inverse
from konomi.numerics.quasi_newton import Maxima, maximise
from konomi.numerics.starts import FIRST_STARTS, SAME_MAXIMUM, Best

START_TOLERANCE, FINAL_TOLERANCE = 2e-4, 1e-9
SINGLE_NOISE = 1e-8  # relative, of a log-likelihood in single precision
# Respondents' unknown classes flatten the likelihood, so first steps are longer than a logit's.
STEP_STRETCH = 2.5
LANES_TOGETHER = 160
FLATTEST = 1e-9
PILOT_PEOPLE, LEAST_SAVING = 10_000, 4
ROUND, LEADERS = 16, 6  # further starts in a round, and the maxima that they leave from
# The search ends after a round without a gain for each distinct maximum this near the best.
NEAR = 10.0
# At most, in multiples of the random starts: that patience, and then all further starts.
BRIEF, MODEST, THOROUGH, LONGEST = 1, 2, 5, 2
NEARLY = 0.75  # of what BIC charges for a class
RUNAWAY = 40.0  # in utility: a class with such coefficients predicts its members without error


class Maximum(NamedTuple):
    mixture: Mixture
    best: Best
    curvature: Curvature
    whiten: Floats  # maps the parameters to axes on which one choice holds one unit of information
    converged: bool


def _joined(*found: Maxima) -> Maxima:
    return Maxima(*map(np.concatenate, zip(*found, strict=True)))


def _distinct(values: Floats) -> Ints:
    """One climb for each different maximum, from the highest down."""
    order = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
    return order[np.diff(values[order], prepend=np.inf) < -SAME_MAXIMUM]


def _reach(points: Floats) -> Floats:
    return np.asarray(np.abs(points).max(axis=-1))


def _best(found: Maxima) -> Best:
    points, values, _ = found
    reached = int((values > values.max() - SAME_MAXIMUM).sum())
    return Best(points[values.argmax()], float(values.max()), len(values), reached)


@dataclass(frozen=True, eq=False)
class Search:
    likelihood: Likelihood
    pooled: LogitFit
    covariates: Floats
    starts: int | None
    seed: int
    advance: Callable[[float], None] = lambda work: None  # each search adds up to its classes

    def mixture(self, classes: int) -> Mixture:
        return Mixture(self.likelihood, self.pooled.scale, self.covariates, classes)

    @cached_property
    def _pooled_covariance(self) -> Floats:
        return inverse(self.pooled.at.information)

    @cached_property
    def _scatter(self) -> Floats:
        """A root of the covariance of individual estimates: where tastes differ."""
        people, scale = len(self.likelihood.weights), self.pooled.scale
        spread = people * self._pooled_covariance @ self.pooled.at.scatter @ self._pooled_covariance
        values, vectors = np.linalg.eigh(spread * np.outer(scale, scale))
        return np.asarray((vectors * np.sqrt(values.clip(0.05, 25))) @ vectors.T / scale)

    def _starts(self, mixture: Mixture) -> Starts:
        return Starts(mixture, self.pooled.beta, self._scatter, self.seed)

    def _for_each_class(self, mixture: Mixture, of_tastes: Floats, of_membership: float) -> Floats:
        matrix, tastes = np.eye(mixture.size) * of_membership, slice(mixture.taste_size)
        matrix[tastes, tastes] = np.kron(np.eye(mixture.classes), of_tastes)
        return matrix

    def _climb(
        self, mixture: Mixture, starts: Floats, bound: float, stretch: float = STEP_STRETCH
    ) -> Maxima:
        """In single precision. A climb ends where a parameter passes the bound."""

        def roughly(points: Floats) -> tuple[Floats, Floats]:
            values, gradients = mixture.at_many(points, np.float32)
            return values, gradients * (_reach(points) <= bound)[:, None]

        scale, people = self.pooled.scale, len(self.likelihood.weights)
        guess = self._for_each_class(
            mixture, self._pooled_covariance * np.outer(scale, scale), 1 / people
        )
        tolerance = max(START_TOLERANCE, SINGLE_NOISE * abs(self.pooled.at.log_likelihood))
        return maximise(roughly, starts, guess * mixture.classes * stretch, tolerance)

    def _climb_far(self, mixture: Mixture, starts: Floats, bound: float) -> Maxima:
        """In a large panel, starts first climb on a sample, and those that meet there go on as
        one.
        """
        likelihood = mixture.likelihood
        step = min(len(likelihood.weights) // PILOT_PEOPLE, len(likelihood.groups))
        if step < LEAST_SAVING:
            return self._climb(mixture, starts, bound)
        groups = likelihood.groups.every(step)
        pilot = replace(mixture, likelihood=replace(likelihood, groups=groups))
        points, values, _ = self._climb(
            pilot, starts, bound, STEP_STRETCH * len(likelihood.groups) / len(groups)
        )
        leader = (np.abs(values[:, None] - values) < SAME_MAXIMUM).argmax(axis=1)
        leaders, followed = np.unique(leader, return_inverse=True)
        points, values, converged = self._climb(mixture, points[leaders], bound)
        return Maxima(points[followed], values[followed], converged[followed])

    def _climb_all(
        self, mixture: Mixture, starts: Floats, report: float = 0, bound: float = np.inf
    ) -> Maxima:
        """`report` is the work that each start counts as."""

        def climb(first: int) -> Maxima:
            found = self._climb_far(mixture, starts[first : first + together], bound)
            self.advance(report * len(found.values))
            return found

        # The second bound is on the memory of the BFGS matrices.
        together = max(1, min(LANES_TOGETHER // mixture.classes, 2**23 // mixture.size**2))
        return _joined(*apart(climb, range(0, len(starts), together)))

    def _explore(self, mixture: Mixture) -> Maxima:
        planned = 1 if mixture.classes == 1 else self.starts or FIRST_STARTS
        starts = np.array([self._starts(mixture).at_random(number) for number in range(planned)])
        found = self._climb_all(mixture, starts, mixture.classes / planned)
        return self._improve(mixture, found, BRIEF)

    def _improve(self, mixture: Mixture, found: Maxima, effort: int) -> Maxima:
        """Start again near the best few maxima, until that has long brought no gain.

        Many starts may agree on a maximum that is not the highest, so agreement ends nothing.
        """
        if mixture.classes == 1:
            return found
        planned, starts = self.starts or FIRST_STARTS, self._starts(mixture)
        batch = min(ROUND, -(-ROUND * planned // FIRST_STARTS))
        while (done := len(found.values)) < planned * (1 + LONGEST * effort):
            leaders, top = _distinct(found.values), found.values.max()
            rivals = int((found.values[leaders] > top - NEAR).sum())
            first_reached = int(np.argmax(found.values > top - SAME_MAXIMUM))
            if done - max(first_reached, planned) >= min(batch * rivals, planned * effort):
                break
            odds = 1 / np.arange(1, 1 + min(LEADERS, len(leaders)))
            parents = np.random.default_rng([self.seed, done]).choice(
                leaders[:LEADERS], batch, p=odds / odds.sum()
            )
            nearby = [starts.near(found.points[at], done + n) for n, at in enumerate(parents)]
            found = _joined(found, self._climb_near(mixture, np.array(nearby), _best(found)))
        return found

    def _climb_near(self, mixture: Mixture, starts: Floats, best: Best) -> Maxima:
        """A class can always be spent on the few people whom some rule happens to predict without
        error. That has no maximum, so it counts only if it gains more than luck would.
        """
        bound = max(RUNAWAY, 2 * float(_reach(best.point)))
        found = self._climb_all(mixture, starts, bound=bound)
        lucky = (_reach(found.points) > bound) & (found.values < best.value + self.likelihood.size)
        return found._replace(values=np.where(lucky, -np.inf, found.values))

    def maxima(self, counts: Sequence[int]) -> list[Maximum]:
        longest_first = sorted(counts, reverse=True)  # so that the threads end together
        explored = apart(lambda count: self._explore(self.mixture(count)), longest_first)
        found = dict(zip(longest_first, explored, strict=True))

        def finish(count: int) -> Maximum:
            mixture, own = self.mixture(count), found[count]
            effort = THOROUGH
            if count - 1 in found:
                fewer = _best(found[count - 1])
                own = self._with_splits(mixture, own, fewer)
                effort = self._effort(mixture, own.values.max() - fewer.value)
            return self._refine(mixture, _best(self._improve(mixture, own, effort)))

        maxima = apart(finish, longest_first)[::-1]
        for at, own in enumerate(maxima[1:], 1):  # more classes must never fit worse
            fewer, mixture = maxima[at - 1], own.mixture
            if mixture.classes == fewer.mixture.classes + 1 and own.best.value < fewer.best.value:
                split = _best(self._with_splits(mixture, found[mixture.classes], fewer.best))
                maxima[at] = self._refine(mixture, split._replace(starts=own.best.starts))
        return maxima

    def _effort(self, mixture: Mixture, gain: float) -> int:
        """By what the last class gained. A useless one has many maxima, all about as useless."""
        for_each_parameter = 2 * gain * mixture.classes / mixture.size
        if for_each_parameter < 2:  # not even AIC would add it
            return BRIEF
        charge = np.log(len(self.likelihood.weights))
        return THOROUGH if for_each_parameter > NEARLY * charge else MODEST

    def _with_splits(self, mixture: Mixture, found: Maxima, fewer: Best) -> Maxima:
        classes = self.mixture(mixture.classes - 1).split(fewer.point)
        return _joined(
            found, self._climb_all(mixture, self._starts(mixture).by_splitting(*classes))
        )

    def _refine(self, mixture: Mixture, best: Best) -> Maximum:
        """Finish the climb with exact curvature, and put the classes in order of size."""
        classes, scale = mixture.classes, self.pooled.scale
        null = self.pooled.null_information / np.outer(scale, scale)
        whiten = self._for_each_class(mixture, root_inverse(null), 1.0)
        point, curvature = best.point, mixture.curvature(best.point)
        best = best._replace(value=float(mixture.at_many(point[None])[0][0]))
        for _ in range(10):
            values, axes = np.linalg.eigh(whiten.T @ curvature.information @ whiten)
            axes = whiten @ axes
            guess = (axes / np.maximum(np.abs(values), FLATTEST)) @ axes.T
            found = maximise(mixture.at_many, point[None], guess, FINAL_TOLERANCE, 100)
            gain, point = found.values[0] - best.value, found.points[0]
            best = best._replace(value=float(found.values[0]))
            if gain == 0:
                break
            curvature = mixture.curvature(point)
            if gain < 1e-4 and found.converged[0]:
                break

        order = np.argsort(-curvature.sizes, kind="stable")
        columns = np.concatenate(
            [
                part.reshape(classes, -1)[order].ravel()
                for part in np.split(np.arange(mixture.size), [mixture.taste_size])
            ]
        )
        square = np.ix_(columns, columns)
        curvature = Curvature(
            curvature.information[square], curvature.scatter[square], curvature.sizes[order]
        )
        return Maximum(
            mixture, best._replace(point=point[columns]), curvature, whiten, bool(gain < 1e-4)
        )

    def held_out(self, classes: int, fold: int, folds: int) -> float:
        """The log-likelihood of one fold of respondents, under a fit from scratch to the others."""
        weights = self.likelihood.weights
        inside = np.random.default_rng(self.seed).permutation(len(weights)) % folds == fold

        def on(people: np.ndarray) -> Mixture:
            return replace(
                self.mixture(classes), likelihood=self.likelihood.with_weights(weights * people)
            )

        best = _best(self._explore(on(~inside)))
        return float(on(inside).at_many(best.point[None])[0][0])

"""Finding the maximum of the mixture likelihood, and judging it on other respondents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from konomi.choice.latent.mixture import Curvature, Mixture
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import LogitFit
from konomi.core.arrays import Floats
from konomi.core.parallel import apart
from konomi.numerics.linear import inverse, root_inverse
from konomi.numerics.quasi_newton import Maxima, maximise
from konomi.numerics.starts import FIRST_STARTS, SAME_MAXIMUM, Best, best_of, until_repeated

START_TOLERANCE, FINAL_TOLERANCE = 1e-5, 1e-9
# Respondents' unknown classes flatten the likelihood, so first steps are longer than a logit's.
STEP_STRETCH = 2.5
LANES_TOGETHER = 160
FLATTEST = 1e-9
PILOT_PEOPLE, LEAST_SAVING = 10_000, 4


class Maximum(NamedTuple):
    mixture: Mixture
    best: Best
    curvature: Curvature
    whiten: Floats  # maps the parameters to axes on which one choice holds one unit of information
    converged: bool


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

    def _start(self, mixture: Mixture, number: int) -> Floats:
        random = np.random.default_rng([self.seed, mixture.classes, number])
        noise = random.standard_normal((mixture.classes, self.likelihood.size))
        betas = (
            self.pooled.beta + random.uniform(0.2, 1) * (noise - noise.mean(axis=0)) @ self._scatter
        )
        return mixture.join(betas, np.zeros((mixture.classes, self.covariates.shape[1])))

    def _for_each_class(self, mixture: Mixture, of_tastes: Floats, of_membership: float) -> Floats:
        matrix, tastes = np.eye(mixture.size) * of_membership, slice(mixture.taste_size)
        matrix[tastes, tastes] = np.kron(np.eye(mixture.classes), of_tastes)
        return matrix

    def _climb(self, mixture: Mixture, starts: Floats, stretch: float = STEP_STRETCH) -> Maxima:
        scale, people = self.pooled.scale, len(self.likelihood.weights)
        guess = self._for_each_class(
            mixture, self._pooled_covariance * np.outer(scale, scale), 1 / people
        )
        return maximise(mixture.at_many, starts, guess * mixture.classes * stretch, START_TOLERANCE)

    def _climb_far(self, mixture: Mixture, starts: Floats) -> Maxima:
        """In a large panel, starts first climb on a sample, and those that meet there go on as
        one.
        """
        likelihood = mixture.likelihood
        step = min(len(likelihood.weights) // PILOT_PEOPLE, len(likelihood.groups))
        if step < LEAST_SAVING:
            return self._climb(mixture, starts)
        groups = likelihood.groups.every(step)
        pilot = replace(mixture, likelihood=replace(likelihood, groups=groups))
        points, values, _ = self._climb(
            pilot, starts, STEP_STRETCH * len(likelihood.groups) / len(groups)
        )
        leader = (np.abs(values[:, None] - values) < SAME_MAXIMUM).argmax(axis=1)
        leaders, followed = np.unique(leader, return_inverse=True)
        points, values, converged = self._climb(mixture, points[leaders])
        return Maxima(points[followed], values[followed], converged[followed])

    def _explore(self, mixture: Mixture, numbers: range | None = None) -> Best:
        """The best of the numbered random starts: by default, the first round."""
        planned = 1 if mixture.classes == 1 else self.starts or FIRST_STARTS

        def climb(some: range) -> Maxima:
            found = self._climb_far(mixture, np.array([self._start(mixture, n) for n in some]))
            self.advance(0 if numbers else mixture.classes * len(some) / planned)
            return found

        # The second bound is on the memory of the BFGS matrices.
        together = max(1, min(LANES_TOGETHER // mixture.classes, 2**23 // mixture.size**2))
        return best_of(climb, numbers or range(planned), together)

    def _by_splitting(self, mixture: Mixture, fewer: Best, best: Best) -> Best:
        """Start also from the fit with one class fewer, splitting each of its classes in turn.

        One start splits nothing apart, so that more classes never fit worse.
        """
        betas, membership = self.mixture(mixture.classes - 1).split(fewer.point)
        random, starts = np.random.default_rng([self.seed, mixture.classes]), []
        for parent, distance in [*((index, 0.3) for index in range(len(betas))), (0, 0)]:
            rows = [*range(len(betas)), parent]
            tastes, odds = betas[rows], membership[rows]
            apart = distance * random.standard_normal(self.likelihood.size) @ self._scatter
            tastes[[parent, -1]] += [apart, -apart]
            odds[[parent, -1], 0] -= np.log(2)
            starts.append(mixture.join(tastes, odds))
        points, values, _ = self._climb(mixture, np.array(starts))
        if values.max() < best.value + SAME_MAXIMUM:
            return best
        return Best(points[values.argmax()], float(values.max()), best.starts, reached=1)

    def maxima(self, counts: Sequence[int]) -> list[Maximum]:
        mixtures = {count: self.mixture(count) for count in counts}
        longest_first = sorted(counts, reverse=True)  # so that the threads end together
        found = apart(lambda count: self._explore(mixtures[count]), longest_first)
        maxima: dict[int, Maximum] = {}
        for count, best in zip(longest_first[::-1], found[::-1], strict=True):
            mixture = mixtures[count]
            fewer = maxima[count - 1].best if count - 1 in maxima else None
            if fewer and (not best.repeated or best.value < fewer.value):
                best = self._by_splitting(mixture, fewer, best)
            # A class that not even AIC would add has many maxima, all about equally useless.
            earned = best.value - fewer.value > mixture.size / count if fewer else count > 1
            if earned and self.starts is None:
                best = until_repeated(partial(self._explore, mixture), best)
            maxima[count] = self._refine(mixture, best)
        return list(maxima.values())

    def _refine(self, mixture: Mixture, best: Best) -> Maximum:
        """Finish the climb with exact curvature, and put the classes in order of size."""
        classes, scale = mixture.classes, self.pooled.scale
        null = self.pooled.null_information / np.outer(scale, scale)
        whiten = self._for_each_class(mixture, root_inverse(null), 1.0)
        point, curvature = best.point, mixture.curvature(best.point)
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

        best = self._explore(on(~inside))
        return float(on(inside).at_many(best.point[None])[0][0])

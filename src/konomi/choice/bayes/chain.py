"""One Markov chain for the hierarchical logit.

An iteration moves each respondent given the population, draws the population given the
respondents, and then moves the population with the respondents attached to it. The second step
mixes well where people's answers say much, and the third where they say little (Yu and Meng's
interweaving).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from konomi.choice.bayes import moves
from konomi.choice.bayes.panel import Lanes
from konomi.choice.bayes.prior import Prior
from konomi.core.arrays import Bools, Floats, Singles
from konomi.core.parallel import each, heed_stop
from konomi.numerics import simd
from konomi.numerics.linear import floored_inverse

PERSON_LEAPS, POPULATION_LEAPS = 4, 7
PERSON_ACCEPTANCE, POPULATION_ACCEPTANCE = 0.8, 0.75
LONGEST_STEP = 0.9  # leapfrog steps on a normal target return to their start at about 1
NUDGE = 0.02


@dataclass(frozen=True, eq=False)
class Model:
    lanes: Lanes
    bounded: Bools
    covariates: Singles  # by lane: a constant, then uncorrelated rows of mean square 1
    prior: Prior


class Metric(NamedTuple):
    """The shapes of the proposals. They are fixed once the warm-up is over."""

    people: Singles
    population: Floats


class Individuals:
    """Each respondent's coordinates, and their moves under a given population."""

    def __init__(self, lanes: Lanes, bounded: Bools, points: Singles, random: Any) -> None:
        self.lanes, self.bounded, self.points, self.random = lanes, bounded, points, random
        self.log_likelihoods, self.scores = self.evaluate(points)
        self.steps = np.full(points.shape[1], 0.3, np.float32)

    def evaluate(self, points: Singles) -> tuple[Singles, Singles]:
        return moves.evaluate(self.lanes.panel, self.bounded, points)

    def move(self, means: Singles, precision: Floats, roots: Singles, tuning: float) -> None:
        random, count = self.random, len(self.steps)
        gains = moves.move_people(
            self.lanes.panel,
            self.bounded,
            self.points,
            self.log_likelihoods,
            self.scores,
            means,
            precision.astype(np.float32),
            roots,
            self.steps * (0.7 + 0.6 * random.random()),
            PERSON_LEAPS,
            random.standard_normal(self.points.shape, np.float32),
            random.standard_exponential(count, np.float32),
        )
        self.points[:, self.lanes.people :] = 0
        if tuning:
            self.steps[:] = _tuned(self.steps, gains, PERSON_ACCEPTANCE, tuning)

    def likelihoods_per_choice(self) -> Singles:
        """The root likelihood (RLH) of each lane in use."""
        return np.exp(self.log_likelihoods[: self.lanes.people] / self.lanes.stages)

    def information(self) -> Singles:
        """Each lane's information matrix here, from differences of the scores."""
        found = np.empty((*self.points.shape[::-1], len(self.points)), np.float32)
        for row in range(len(self.points)):
            heed_stop()
            moved = self.points.copy()
            moved[row] += NUDGE
            found[:, row] = (self.scores - self.evaluate(moved)[1]).T / NUDGE
        return found


def _tuned(steps: Any, gains: Any, target: float, rate: float) -> Any:
    acceptance = np.exp(np.clip(np.nan_to_num(gains, nan=-30), -30, 0))
    return np.clip(steps * np.exp(rate * (acceptance - target)), 1e-3, LONGEST_STEP)


def posterior_roots(information: Any, covariance: Floats, prior_weight: float = 1) -> Floats:
    """Roots of the covariance that follows from this information and a normal prior."""
    root = np.linalg.cholesky(covariance)
    whitened = root.T @ (information + information.mT) @ root / 2
    precision = whitened + prior_weight * np.eye(len(root))
    return root @ np.linalg.cholesky(floored_inverse(precision, prior_weight))


def people_metric(information: Singles, covariance: Floats) -> Singles:
    lower = np.tril_indices(len(covariance))
    groups = information.reshape(-1, simd.WIDTH, *covariance.shape)
    roots = simd.aligned((len(groups), len(lower[0]), simd.WIDTH))
    together = max(1, 2**18 // len(covariance) ** 3)

    def fill(first: int) -> None:
        some = slice(first, first + together)
        roots[some] = posterior_roots(groups[some], covariance)[..., *lower].mT

    each(fill, range(0, len(groups), together))
    return roots


def metric_for(model: Model, information: Singles, covariance: Floats) -> Metric:
    stiffness = 2 * model.prior.degrees
    population = posterior_roots(information.sum(axis=0, dtype=float), covariance, stiffness)
    return Metric(people_metric(information, covariance), population)


class Chain:
    """`population` is [Γ, L]: a respondent's coordinates are Γ × covariates + L × normal noise."""

    def __init__(self, model: Model, centre: Floats, random: np.random.Generator) -> None:
        self.model, self.random, size = model, random, len(centre)
        self.covariate_count = len(model.covariates)
        # Chains start far apart, so that their agreement means something.
        effects = np.zeros((size, self.covariate_count))
        effects[:, 0] = centre * random.uniform(0.5, 2.5) + random.normal(0, 0.3, size)
        self.population = np.hstack([effects, np.eye(size) * random.uniform(0.4, 1.6)])
        self.whiten = np.linalg.inv(self.root)
        self.causes = np.zeros((self.population.shape[1], model.covariates.shape[1]), np.float32)
        self.causes[: self.covariate_count] = model.covariates
        points = effects.astype(np.float32) @ model.covariates
        self.individuals = Individuals(model.lanes, model.bounded, points, random)
        self.step = 0.3
        self._above_diagonal = np.tri(size, k=-1).T

    @property
    def effects(self) -> Floats:
        return self.population[:, : self.covariate_count]

    @property
    def root(self) -> Floats:
        return self.population[:, self.covariate_count :]

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T

    def advance(self, metric: Metric, tuning: float = 0) -> None:
        """One iteration. Step sizes adapt at the rate `tuning`, which only the warm-up may use."""
        heed_stop()
        precision = self.whiten.T @ self.whiten
        means = np.dot(self.effects.astype(np.float32), self.model.covariates)
        self.individuals.move(means, precision, metric.people, tuning)
        scale = self.model.prior.draw_scale(precision.diagonal(), self.random)
        self._draw_population(means, scale)
        self._move_together(scale, metric.population, tuning)

    def _draw_population(self, means: Singles, scale: Floats) -> None:
        """The conjugate draw. Sums are about the current means, to spare single precision."""
        model, random, count = self.model, self.random, self.covariate_count
        people, weight, size = model.lanes.people, model.prior.mean_weight, len(scale)
        noise = self.causes[count:]
        np.subtract(self.individuals.points, means, out=noise)
        sums, before = np.dot(noise, self.causes.T).astype(float), self.effects
        shift = (sums[:, :count] - weight * before) / (people + weight)
        scatter = sums[:, count:] + weight * before @ before.T - (people + weight) * shift @ shift.T
        scatter.flat[:: size + 1] += scale
        normal = random.standard_normal((size, count + size))
        bartlett = normal[:, count:] * self._above_diagonal
        freedom = model.prior.degrees + people - np.arange(size)[::-1]
        bartlett.flat[:: size + 1] = np.sqrt(random.chisquare(freedom))
        self.whiten = bartlett.T @ lapack.dtrtri(lapack.dpotrf(scatter, True)[0], True)[0]
        root = lapack.dtrtri(self.whiten, True)[0]
        shift += root @ normal[:, :count] / np.sqrt(people + weight)
        self.population = np.hstack([before + shift, root])
        noise[:] = np.dot(
            (self.whiten @ np.hstack([-shift, np.eye(size)])).astype(np.float32), self.causes
        )

    def _move_together(self, scale: Floats, root: Floats, tuning: float) -> None:
        own, random, model = self.individuals, self.random, self.model
        population, whiten = self.population.copy("C"), np.empty(self.whiten.shape)
        prior = (
            scale,
            model.prior.degrees + len(scale) + self.covariate_count,
            model.prior.mean_weight,
        )
        gain, *reached = moves.move_population(
            model.lanes.panel,
            model.bounded,
            population,
            whiten,
            self.causes,
            own.log_likelihoods,
            own.scores,
            prior,
            self.step * (0.7 + 0.6 * random.random()) * root,
            POPULATION_LEAPS,
            random.standard_normal(population.shape),
        )
        if gain > -random.standard_exponential():
            self.population, self.whiten = population, whiten
            own.points, own.log_likelihoods, own.scores = reached
        if tuning:
            self.step = float(_tuned(self.step, gain, POPULATION_ACCEPTANCE, tuning))

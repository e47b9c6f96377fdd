"""Maximising the simulated likelihood, with as many draws as the accuracy needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from konomi.choice.likelihood import Likelihood
from konomi.choice.mixed.model import MixedModel
from konomi.choice.mixed.simulation import Evaluation, Simulation
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.parallel import apart
from konomi.numerics.inference import jacobian
from konomi.numerics.quasi_newton import maximise

FIRST_DRAWS, MOST_DRAWS = 512, 16_384
CURVATURE_DRAWS = 40_000  # over all respondents, which leaves standard errors within about 2%
ENOUGH_ACCURACY = 0.07  # in standard errors
ROUGH_GAIN, FINAL_TOLERANCE = 1.0, 1e-3  # in log-likelihood
MOST_ROUNDS = 30
# In units of utility. Beyond these, the likelihood rises for ever, or hardly changes.
LARGEST_ESTIMATE, LARGEST_ERROR = 50.0, 8.0
FLATTEST = 1e-2


class MixedFit(NamedTuple):
    simulation: Simulation
    point: Floats
    at: Evaluation
    covariance: Floats  # the inverse of the information
    error: float  # the largest simulation error of an estimate, in standard errors
    reached: int  # how many starts ended at this maximum
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return float(self.at.value)


def _power_of_two(least: float) -> int:
    return int(2 ** np.ceil(np.log2(least)))


def fit_mixed(
    likelihood: Likelihood,
    model: MixedModel,
    pooled: Floats,
    starts: int,
    draws: int | None,
    seed: int,
    advance: Callable[[float], None],
) -> MixedFit:
    """`advance` is called with shares of the work."""
    rough = _power_of_two(max(64, 6 * model.dimensions)) * (4 if model.log_signs.any() else 1)
    first = _power_of_two(draws or max(FIRST_DRAWS, rough))

    for_curvature = max(2 * rough, _power_of_two(CURVATURE_DRAWS / len(likelihood.weights)))

    def aimed(simulation: Simulation, point: Floats) -> Simulation:
        fewer = replace(simulation, draws=max(2 * rough, simulation.draws // 4))
        return replace(fewer.adapted(point), draws=simulation.draws)

    def from_start(number: int) -> tuple[Simulation, Floats, Evaluation]:
        point = _start(model, pooled, np.random.default_rng([seed, number]) if number else None)
        simulation, point = _settle(
            Simulation.of(likelihood, model, point, rough, seed).adapted(point), point
        )
        simulation = aimed(replace(simulation, draws=first), point)
        point, at = _climb(simulation, point, None, 20 * FINAL_TOLERANCE, 20)
        advance(0.5 / starts)
        return simulation, point, at

    found = apart(from_start, range(starts))
    values = np.array([at.value for *_, at in found])
    simulation, point, at = found[values.argmax()]
    reached = int((values > values.max() - 0.5 - 3 * at.value_error).sum())
    for _ in range(MOST_ROUNDS):
        covariance, ascent = _curvature(replace(simulation, draws=for_curvature), point)
        moved, at = _climb(
            simulation,
            point + ascent,
            covariance,
            FINAL_TOLERANCE,
            30,
            None if ascent.any() else at,
        )
        slopes = jacobian(model.outline, moved)
        errors = np.sqrt(((slopes @ covariance) * slopes).sum(axis=1))
        while (error := _error(at, slopes @ covariance, errors)) > ENOUGH_ACCURACY:
            if draws or simulation.draws >= MOST_DRAWS:
                break
            more = _power_of_two(simulation.draws * (error / ENOUGH_ACCURACY) ** 1.4)
            simulation = replace(simulation, draws=min(more, 4 * simulation.draws, MOST_DRAWS))
            simulation = aimed(simulation, moved)
            moved, at = _climb(simulation, moved, covariance, FINAL_TOLERANCE, 30)
        change = np.abs(model.outline(moved) - model.outline(point)) / errors.clip(min=1e-9)
        point, converged = moved, bool(change.max() < 0.5)
        if max(np.abs(point).max() / LARGEST_ESTIMATE, errors.max() / LARGEST_ERROR) > 1:
            raise KonomiError("mixed.unbounded", "fixed")
        if converged:
            break
        simulation = aimed(simulation, point)
        at = simulation.at(point)
    advance(0.5)
    return MixedFit(simulation, point, at, covariance, error, reached, converged)


def _start(model: MixedModel, pooled: Floats, random: np.random.Generator | None) -> Floats:
    """Differences between people flatten the pooled coefficients, so the means start larger."""
    means = 1.3 * model.coordinates.from_coefficients @ pooled
    if model.money is not None:
        others = np.arange(model.size) != model.money
        means[others] /= max(-means[model.money], 0.3)
    logs = model.log_signs != 0
    means[logs] = np.log(np.maximum(means * model.log_signs, 0.1)[logs])
    rows, columns, parameters = model.cells
    own = rows == np.unique(rows)[columns]  # the diagonal
    point = np.concatenate([means, np.zeros(model.parameters - model.size)])
    point[parameters[own]] = np.where(logs, 0.5, 0.8)[rows[own]]
    if random is not None:
        point = point * random.uniform(0.3, 2, len(point)) + random.normal(0, 0.2, len(point))
    return point


def _climb(
    simulation: Simulation,
    point: Floats,
    covariance: Floats | None,
    tolerance: float,
    passes: int,
    at: Evaluation | None = None,
) -> tuple[Floats, Evaluation]:
    """BFGS with the draws held, from the given inverse curvature or else the BHHH matrix."""
    best, best_point = at or simulation.at(point), point
    start, trusted = best.value, 1.3 * best.value_error + 0.1
    if covariance is None:
        covariance = np.linalg.inv(best.scatter + np.eye(len(point)))

    def objective(points: Floats) -> tuple[Floats, Floats]:
        nonlocal best, best_point
        found = best if (points[0] == best_point).all() else simulation.at(points[0])
        rise = max(found.value - start, 0)
        if not found.value_error < trusted + 0.2 * rise:  # the draws have been left behind
            return np.full(1, -np.inf), np.zeros_like(points)
        if found.value > best.value:
            best, best_point = found, points[0].copy()
        return np.array([found.value]), found.gradient[None]

    maximise(objective, point[None], covariance, tolerance, passes)
    return best_point, best


def _settle(simulation: Simulation, point: Floats) -> tuple[Simulation, Floats]:
    """Climb a little and move the draws after the estimates, until neither gains much."""
    for _ in range(MOST_ROUNDS):
        simulation = simulation.adapted(point)
        before = simulation.at(point)
        point, at = _climb(simulation, point, None, 0.1, 8, before)
        gain = at.value - before.value
        if gain < ROUGH_GAIN + at.value_error / 2 or np.abs(point).max() > LARGEST_ESTIMATE:
            break
    return simulation, point


def _curvature(simulation: Simulation, point: Floats) -> tuple[Floats, Floats]:
    """The covariance, and a step off a saddle: a deviation of 0 always has a zero slope."""
    values, axes = np.linalg.eigh(simulation.information(point))
    ascent = axes[:, 0] * (0.5 / np.sqrt(-values[0]) if values[0] < -1 else 0)
    return (axes / np.maximum(np.abs(values), FLATTEST)) @ axes.T, ascent


def _error(at: Evaluation, influence: Floats, errors: Floats) -> float:
    """The noise and the bias that the draws leave in the estimates.

    A simulated log-likelihood is too low by half its variance, and the bias is the pull of that.
    """
    noise = ((influence @ at.score_noise) * influence).sum(axis=1).clip(min=0)
    squares = noise + (influence @ at.shared_noise) ** 2
    return float((np.sqrt(squares) / errors.clip(min=1e-9)).max())

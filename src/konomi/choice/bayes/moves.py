"""The compiled steps of the sampler. Arrays have a row for each coordinate and a column a lane.

A coordinate that is `bounded` reaches the likelihood through softplus, which keeps it positive.
"""

import numpy as np

from konomi.choice.kernel import Panel, one_vector_each
from konomi.core.arrays import Bools, Floats, Singles
from konomi.numerics import simd
from konomi.numerics.compiled import compiled, inner

SHARPNESS = 3.0  # softplus then differs from its input by under 0.02 from one unit upwards


def softplus(values: Floats) -> Floats:
    return np.logaddexp(0, SHARPNESS * values) / SHARPNESS


@inner
def _likelihood(
    panel: Panel, group: int, bounded: Bools, point: Singles, score: Singles, space: Singles
) -> simd.Lanes:
    width, size = simd.WIDTH, len(bounded) * simd.WIDTH
    for column in range(len(bounded)):
        value = simd.load(point, column * width)
        if bounded[column]:
            sharp = value * SHARPNESS
            soft = simd.log(1.0 + simd.exp(0.0 - simd.maximum(sharp, 0.0 - sharp)))
            soft += simd.maximum(sharp, 0.0)
            simd.store(space, size + column * width, simd.exp(sharp - soft))
            value = soft / SHARPNESS
        simd.store(space, column * width, value)
    log_likelihood = one_vector_each(panel, group, space, score, space[2 * size :])
    for column in range(len(bounded)):
        if bounded[column]:
            slope = simd.load(space, size + column * width)
            simd.store(score, column * width, slope * simd.load(score, column * width))
    return log_likelihood


@compiled
def evaluate(panel: Panel, bounded: Bools, points: Singles) -> tuple[Singles, Singles]:
    """Each respondent's log-likelihood and score."""
    (size, lanes), width = points.shape, simd.WIDTH
    log_likelihoods, scores = np.empty(lanes, np.float32), np.empty((size, lanes), np.float32)
    space = simd.aligned_zeros((4 * size + panel.longest_group) * width, np.float32)
    point, score, space = space[: size * width], space[size * width :], space[2 * size * width :]
    for first in range(0, lanes, width):
        for column in range(size):
            simd.store(point, column * width, simd.load(points, column * lanes + first))
        found = _likelihood(panel, first // width, bounded, point, score, space)
        simd.store(log_likelihoods, first, found)
        for column in range(size):
            simd.store(scores, column * lanes + first, simd.load(score, column * width))
    return log_likelihoods, scores


@compiled
def move_people(
    panel: Panel,
    bounded: Bools,
    points: Singles,
    log_likelihoods: Singles,
    scores: Singles,
    means: Singles,
    precision: Singles,
    roots: Singles,
    steps: Singles,
    leaps: int,
    momenta: Singles,
    allowances: Singles,
) -> Singles:
    """One Hamiltonian trajectory for each respondent. Returns each one's gain in log-density.

    `roots` holds, for each group, the rows of a lower triangle: the root of a guess at each
    respondent's posterior covariance. A move is kept if it loses less than its allowance.
    """
    (size, lanes), width, zero = points.shape, simd.WIDTH, simd.filled(np.float32(0))
    gains, span = np.empty(lanes, np.float32), size * width
    space = simd.aligned_zeros((6 * size + 1 + panel.longest_group) * width, np.float32)
    point, score, momentum, gap = space[:span], space[span:], space[2 * span :], space[3 * span :]
    reached, space = space[4 * span :], space[4 * span + width :]
    for first in range(0, lanes, width):
        triangle = first // width * roots.shape[1] * width
        step, found = simd.load(steps, first), simd.load(log_likelihoods, first)
        gain = zero - found
        for row in range(size):
            simd.store(point, row * width, simd.load(points, row * lanes + first))
            simd.store(score, row * width, simd.load(scores, row * lanes + first))
            push = simd.load(momenta, row * lanes + first)
            simd.store(momentum, row * width, push)
            gain += 0.5 * push * push
        for leap in range(leaps + 1):
            if leap:
                found = _likelihood(panel, first // width, bounded, point, score, space)
            for row in range(size):
                mean = simd.load(means, row * lanes + first)
                simd.store(gap, row * width, simd.load(point, row * width) - mean)
            kick, distance, at = step if 0 < leap < leaps else 0.5 * step, zero, triangle
            for row in range(size):
                pull = zero
                for column in range(size):
                    pull += precision[row, column] * simd.load(gap, column * width)
                distance += pull * simd.load(gap, row * width)
                force = kick * (simd.load(score, row * width) - pull)
                for column in range(0, (row + 1) * width, width):
                    push = force * simd.load(roots, at + column)
                    simd.store(momentum, column, simd.load(momentum, column) + push)
                at += (row + 1) * width
            if leap == leaps:
                gain += found - 0.5 * distance
                break
            if leap == 0:
                gain += 0.5 * distance
            at = triangle
            for row in range(size):
                velocity = zero
                for column in range(0, (row + 1) * width, width):
                    velocity += simd.load(roots, at + column) * simd.load(momentum, column)
                simd.store(point, row * width, simd.load(point, row * width) + step * velocity)
                at += (row + 1) * width
        for row in range(size):
            push = simd.load(momentum, row * width)
            gain -= 0.5 * push * push
        simd.store(gains, first, gain)
        simd.store(reached, 0, found)
        for lane in range(width):
            if gains[first + lane] > -allowances[first + lane]:
                log_likelihoods[first + lane] = reached[lane]
                for row in range(size):
                    points[row, first + lane] = point[row * width + lane]
                    scores[row, first + lane] = score[row * width + lane]
    return gains


@inner
def _invert(population: Floats, inverse: Floats) -> float:
    """Invert the last square of columns, and return the log of its determinant's size.

    LAPACK's routines take longer to compile than all the rest. A root that starts triangular and
    moves a little needs no pivoting.
    """
    size, log_determinant = len(inverse), 0.0
    for row in range(size):
        for column in range(size):
            inverse[row, column] = population[row, population.shape[1] - size + column]
    for pivot in range(size):
        log_determinant += np.log(abs(inverse[pivot, pivot]))
        factor, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1.0
        for column in range(size):
            inverse[pivot, column] *= factor
        for row in range(size):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(size):
                    inverse[row, column] -= factor * inverse[pivot, column]
    return log_determinant


@compiled
def move_population(
    panel: Panel,
    bounded: Bools,
    population: Floats,
    whiten: Floats,
    causes: Singles,
    log_likelihoods: Singles,
    scores: Singles,
    prior: tuple[Floats, float, float],
    step: Floats,
    leaps: int,
    momentum: Floats,
) -> tuple[float, Singles, Singles, Singles]:
    """A Hamiltonian trajectory of [Γ, L], with each respondent's covariates and noise held.

    It leaves its end in `population` and L⁻¹ in `whiten`, and returns the gain in log-density and
    the respondents' points, log-likelihoods and scores there. L may be any root of Σ, and its prior
    density is |L|^-power × exp(-trace(Σ⁻¹ (scale + mean_weight ΓΓ')) / 2).
    """
    (scale, power, mean_weight), (size, width) = prior, population.shape
    count, gain, points = width - size, 0.0, scores
    factors, single = np.zeros((size, width)), np.empty((size, width), np.float32)
    for leap in range(leaps + 1):
        if leap:
            move = step @ momentum
            for row in range(size):
                for column in range(width):
                    population[row, column] += move[row, column]
                    single[row, column] = population[row, column]
            points = single @ causes
            log_likelihoods, scores = evaluate(panel, bounded, points)
        value = -power * _invert(population, whiten)
        for row in range(size):
            factors[row, count + row] = np.sqrt(scale[row])
            for column in range(count):
                factors[row, column] = np.sqrt(mean_weight) * population[row, column]
        whitened = whiten @ factors
        inside, slope = whitened @ whitened.T, np.empty((size, width))
        for row in range(size):
            value -= inside[row, row] / 2
            inside[row, row] -= power
            for column in range(count):
                slope[row, column] = -np.sqrt(mean_weight) * whitened[row, column]
            for column in range(size):
                slope[row, count + column] = inside[row, column]
        slope, pull = whiten.T @ slope, scores @ causes.T
        for row in range(size):
            for column in range(width):
                slope[row, column] += pull[row, column]
        kick, end = step.T @ slope, (leap == leaps) - (leap == 0)
        for row in range(size):
            for column in range(width):
                before = momentum[row, column]
                momentum[row, column] += kick[row, column] / (1 + abs(end))
                value -= (before if end < 0 else momentum[row, column]) ** 2 / 2
        for lane in range(len(log_likelihoods)):
            value += log_likelihoods[lane]
        gain += end * value
    return gain, points, log_likelihoods, scores

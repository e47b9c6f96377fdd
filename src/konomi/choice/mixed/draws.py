"""The compiled loop over each respondent's draws: importance sampling around their own tastes.

A respondent's noise is `centre + root @ (radius * direction)`. Directions are Sobol points and
their opposites, and each half of a respondent's draws has a random rotation of its own, so that the
halves' difference measures the error. Radii are stratified and log-logistic, with tails heavy
enough to keep every weight bounded.
"""

import math
from typing import NamedTuple

import numpy as np

from konomi.choice.kernel import Block, many_vectors
from konomi.choice.mixed.model import LARGEST_EXPONENT, Transform
from konomi.core.arrays import Floats, Ints
from konomi.numerics import simd
from konomi.numerics.compiled import compiled, inner


class Rule(NamedTuple):
    directions: Floats  # shaped (chunks, dimensions, WIDTH)
    strata: Floats  # where each draw's radius falls in its distribution, before a shift
    log_median: float
    tail: float  # the log-logistic's exponent


class Proposals(NamedTuple):
    centres: Floats
    roots: Floats
    log_volumes: Floats
    shifts: Floats


@inner
def _multiply(matrix: Floats, source: Floats, start: int, target: Floats, place: int) -> None:
    """Add `matrix` times the lanes from row `start` of `source` to those from `place`."""
    for row in range(matrix.shape[0]):
        value = simd.load(target, (place + row) * simd.WIDTH)
        for column in range(matrix.shape[1]):
            if matrix[row, column] != 0:
                value += matrix[row, column] * simd.load(source, (start + column) * simd.WIDTH)
        simd.store(target, (place + row) * simd.WIDTH, value)


@compiled
def integrate(
    block: Block,
    first: int,
    rule: Rule,
    proposals: Proposals,
    means: Floats,
    loadings: Floats,
    transform: Transform,
    pairs: Ints,
    power: float,
    sample: Floats,
) -> tuple[Floats, Floats, Floats]:
    """For each respondent from `first` on, and each half of their draws: the log-likelihood,
    and the posterior means of the products of `pairs` of features. Then their effective draws.

    The features are 1, the noise, the slope of the log-likelihood in z, and the coefficients.
    With `power` 0, means are over the normal proposal instead of the posterior. `sample`, unless
    empty, receives each draw's coefficients and log-weight.
    """
    signs, linear, exponents, to_coefficients = transform
    (size, dimensions), width, chunks = loadings.shape, simd.WIDTH, len(rule.directions)
    people, zero = len(proposals.shifts), simd.filled(0.0)
    noise, slopes, betas = 1, 1 + dimensions, 1 + dimensions + size
    z, growth, thetas, pulls = betas + size, betas + 2 * size, betas + 3 * size, betas + 4 * size
    offsets = pulls + size
    rows = simd.aligned_zeros((offsets + dimensions) * width)
    vectors = rows[betas * width : z * width].reshape(1, size, width)
    score, found = simd.aligned_zeros(size * width), simd.aligned_zeros(width)
    odds, sums = (
        simd.aligned_zeros(block.widest_stage * width),
        simd.aligned_zeros(len(pairs) * width),
    )
    log_likelihoods, moments = np.empty((people, 2)), np.empty((people, 2, len(pairs)))
    effective = np.zeros(people)
    curved = exponents.any()
    constant = (
        (1 - dimensions / 2) * math.log(2) - math.lgamma(dimensions / 2) - math.log(rule.tail)
    )
    simd.store(rows, 0, zero + 1.0)
    for person in range(people):
        for half in range(2):
            top, mass, squares = -np.inf, zero, zero
            for chunk in range(half * chunks // 2, (half + 1) * chunks // 2):
                stratum = simd.load(rule.strata, chunk * width) + proposals.shifts[person, half]
                below, above = simd.log(stratum), simd.log(1.0 - stratum)
                log_radius = rule.log_median + (below - above) / rule.tail
                radius = simd.exp(log_radius)
                for row in range(dimensions):
                    direction = simd.load(rule.directions, (chunk * dimensions + row) * width)
                    simd.store(rows, (offsets + row) * width, radius * direction)
                    simd.store(rows, (noise + row) * width, zero + proposals.centres[person, row])
                for row in range(size):
                    simd.store(rows, (z + row) * width, zero + means[row])
                    for start in (slopes, betas, growth, pulls):
                        simd.store(rows, (start + row) * width, zero)
                _multiply(proposals.roots[person, half], rows, offsets, rows, noise)
                _multiply(loadings, rows, noise, rows, z)
                if curved:
                    _multiply(exponents, rows, z, rows, growth)
                    for row in range(size):
                        exponent = 0.0 - simd.load(rows, (growth + row) * width)
                        factor = signs[row] * simd.exp(
                            0.0 - simd.maximum(exponent, -LARGEST_EXPONENT)
                        )
                        simd.store(rows, (growth + row) * width, factor)
                        if linear[row]:
                            factor *= simd.load(rows, (z + row) * width)
                        simd.store(rows, (thetas + row) * width, factor)
                _multiply(to_coefficients, rows, thetas if curved else z, rows, betas)
                many_vectors(block, first + person, vectors, found, score, odds)
                _multiply(to_coefficients.T, score, 0, rows, pulls if curved else slopes)
                for row in range(size if curved else 0):
                    pull = simd.load(rows, (pulls + row) * width)
                    if linear[row]:
                        slope = pull * simd.load(rows, (growth + row) * width)
                        simd.store(rows, (slopes + row) * width, slope)
                    pull *= simd.load(rows, (thetas + row) * width)
                    simd.store(rows, (pulls + row) * width, pull)
                if curved:
                    _multiply(exponents.T, rows, pulls, rows, slopes)

                posterior = simd.load(found, 0) + proposals.log_volumes[person]
                for row in range(dimensions):
                    value = simd.load(rows, (noise + row) * width)
                    posterior -= 0.5 * value * value
                log_weight = power * posterior - (1 - power) * 0.5 * radius * radius
                log_weight += constant + dimensions * log_radius - below - above
                if len(sample):
                    at = (person * chunks + chunk) * (size + 1) * width
                    for row in range(size):
                        simd.store(sample, at + row * width, simd.load(vectors, row * width))
                    simd.store(sample, at + size * width, log_weight)
                if simd.any_above(log_weight, top + 50):
                    simd.store(found, 0, log_weight)
                    highest = top
                    for lane in range(width):
                        highest = max(highest, found[lane])
                    shrink, top = math.exp(top - highest), highest
                    mass, squares = mass * shrink, squares * shrink * shrink
                    for pair in range(len(pairs)):
                        simd.store(sums, pair * width, shrink * simd.load(sums, pair * width))
                weight = simd.exp(log_weight - top)
                mass, squares = mass + weight, squares + weight * weight
                for pair in range(len(pairs)):
                    value = weight * simd.load(rows, pairs[pair, 0] * width)
                    value *= simd.load(rows, pairs[pair, 1] * width)
                    simd.store(sums, pair * width, simd.load(sums, pair * width) + value)
            whole = simd.total(mass)
            log_likelihoods[person, half] = top + math.log(whole / (chunks // 2 * width))
            effective[person] += whole * whole / simd.total(squares)
            for pair in range(len(pairs)):
                moments[person, half, pair] = simd.total(simd.load(sums, pair * width)) / whole
    return log_likelihoods, moments, effective

"""The compiled loops of the logit likelihood, which every choice model shares.

A block holds whole respondents. Each of their stages (a choice, or one step of a ranking) is
stored as the differences of the other alternatives from the chosen one, without the zeros. The
chosen alternative then has utility 0, and its probability is 1 / (1 + sum of exp(utility)).
"""

from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Floats, Ints, Singles
from konomi.numerics import simd
from konomi.numerics.compiled import compiled, inner

# Above this utility a stage is shifted before `exp`. Denominators then stay under e^100 times
# the number of alternatives, so a running product below PRODUCT_LIMIT can take one more.
SHIFT_ABOVE = 100.0
PRODUCT_LIMIT = 1e200
SINGLE_SHIFT_ABOVE, SINGLE_PRODUCT_LIMIT = 30.0, 1e20  # the same in single precision
SINGLE_POSTERIOR_FLOOR = -25.0  # in logs; it keeps slow subnormal numbers out of the gradient


class Block(NamedTuple):
    """Compressed rows. Each `*_start` array has one more entry than it has items."""

    values: Floats
    columns: Ints
    row_start: Ints  # into values and columns
    stage_start: Ints  # into rows
    person_start: Ints  # into stages
    first_person: int
    widest_stage: int

    @property
    def people(self) -> slice:
        return slice(self.first_person, self.first_person + len(self.person_start) - 1)


class Panel(NamedTuple):
    """Dense rows in single precision, for groups of WIDTH respondents side by side.

    A row holds the differences, and then a constant that is very low where a respondent has no
    such row.
    """

    values: Singles  # shaped (rows, coefficients + 1, WIDTH)
    stage_start: Ints  # into rows
    group_start: Ints  # into stages
    longest_group: int  # in rows, with three to spare as in `values`, since rows go in fours


@compiled
def compress(design: Floats, others: Ints, chosen: Ints) -> tuple[Floats, Ints, Ints]:
    """The non-zero differences `design[:, others] - design[:, chosen]`, row by row."""
    size = len(others) * len(design) + 1
    values, columns = np.empty(size), np.empty(size, np.uint16)
    row_start = np.empty(len(others) + 1, np.uint32)
    filled = row_start[0] = np.uintp(0)
    for row in range(len(others)):
        other, winner = np.uintp(others[row]), np.uintp(chosen[row])
        for column in range(len(design)):
            difference = design[column, other] - design[column, winner]
            values[filled], columns[filled] = difference, column
            filled += np.uintp(difference != 0)
        row_start[row + 1] = filled
    return values[:filled], columns[:filled], row_start


@compiled
def one_vector(
    block: Block, beta: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each respondent's log-likelihood and score at one vector, `spread` and `roots`.

    `spread` has a row for every alternative: its distance from its stage's expected alternative,
    times the root of its weighted probability. So `spread.T @ spread` is the information matrix.
    A stage's chosen alternative comes first.
    """
    values, columns, row_start, stage_start, person_start = block[:5]
    people, stages, size = len(person_start) - 1, len(stage_start) - 1, len(beta)
    rows = len(row_start) - 1 + stages
    odds = np.zeros(rows + simd.WIDTH)
    for stage in range(stages):
        top = 0.0
        for row in range(stage_start[stage], stage_start[stage + 1]):
            utility = 0.0
            for at in range(row_start[row], row_start[row + 1]):
                utility += values[at] * beta[columns[at]]
            odds[row + stage + 1] = utility
            top = max(top, utility)
        for place in range(stage_start[stage] + stage, stage_start[stage + 1] + stage + 1):
            odds[place] -= top
    shifted, odds = odds, np.empty(len(odds))
    for place in range(0, rows, simd.WIDTH):
        simd.store(odds, place, simd.exp(simd.load(shifted, place)))

    log_likelihood, score = np.zeros(people), np.zeros((people, size))
    spread, roots, mean = np.empty((rows, size)), np.empty(rows), np.empty(size)
    for person in range(people):
        for stage in range(person_start[person], person_start[person + 1]):
            first, last = stage_start[stage] + stage, stage_start[stage + 1] + stage + 1
            denominator = 0.0
            for place in range(first, last):
                denominator += odds[place]
            log_likelihood[person] += shifted[first] - np.log(denominator)
            for column in range(size):
                mean[column] = 0.0
            for row in range(stage_start[stage], stage_start[stage + 1]):
                probability = odds[row + stage + 1] / denominator
                for at in range(row_start[row], row_start[row + 1]):
                    mean[columns[at]] += probability * values[at]
            for column in range(size):
                score[person, column] -= mean[column]
            for place in range(first, last):
                root = roots[place] = np.sqrt(weights[person] * odds[place] / denominator)
                for column in range(size):
                    spread[place, column] = -root * mean[column]
                if place > first:
                    row = place - stage - 1
                    for at in range(row_start[row], row_start[row + 1]):
                        spread[place, columns[at]] += root * values[at]
    return log_likelihood, score, spread, roots


@inner
def many_vectors(
    block: Block, person: int, betas: Floats, log_likelihood: Floats, score: Floats, odds: Floats
) -> None:
    """One respondent's log-likelihood and score at many coefficient vectors.

    `betas` and `score` are shaped (chunks, coefficients, WIDTH), and `log_likelihood` is flat.
    `odds` is working space of `widest_stage` × WIDTH. All are in single precision, or in double.
    """
    values, columns, row_start, stage_start, person_start = block[:5]
    width, zero = simd.WIDTH, simd.filled(betas.dtype.type(0))
    shift_above = SINGLE_SHIFT_ABOVE if betas.itemsize == 4 else SHIFT_ABOVE
    product_limit = SINGLE_PRODUCT_LIMIT if betas.itemsize == 4 else PRODUCT_LIMIT
    for chunk in range(len(betas)):
        base = chunk * betas.shape[1] * width
        for column in range(betas.shape[1]):
            simd.store(score, base + column * width, zero)
        logs, product = zero, zero + 1.0
        for stage in range(person_start[person], person_start[person + 1]):
            first, last = np.intp(stage_start[stage]), np.intp(stage_start[stage + 1])
            top = zero
            for row in range(first, last):
                utility = zero
                for at in range(row_start[row], row_start[row + 1]):
                    utility += values[at] * simd.load(betas, base + columns[at] * width)
                simd.store(odds, (row - first) * width, utility)
                top = simd.maximum(top, utility)
            shift, denominator = zero, zero + 1.0
            if simd.any_above(top, shift_above):
                shift, denominator = top, simd.exp(0.0 - top)
                logs += top
            for place in range(last - first):
                power = simd.exp(simd.load(odds, place * width) - shift)
                simd.store(odds, place * width, power)
                denominator += power
            product *= denominator
            if simd.any_above(product, product_limit):
                logs, product = logs + simd.log(product), zero + 1.0
            share = 1.0 / denominator
            for row in range(first, last):
                probability = share * simd.load(odds, (row - first) * width)
                for at in range(row_start[row], row_start[row + 1]):
                    slot = base + columns[at] * width
                    simd.store(score, slot, simd.load(score, slot) - values[at] * probability)
        simd.store(log_likelihood, chunk * width, 0.0 - logs - simd.log(product))


@inner
def one_vector_each(
    panel: Panel, group: int, betas: Singles, score: Singles, odds: Singles
) -> simd.Lanes:
    """The log-likelihoods of a group of respondents, each at their own coefficients.

    `betas` and `score` are shaped (coefficients, WIDTH). `odds` is working space of
    `longest_group` × WIDTH.
    """
    values, stage_start, group_start = panel[:3]
    width, size, zero = simd.WIDTH, values.shape[1] - 1, simd.filled(np.float32(0))
    stride, origin = (size + 1) * width, stage_start[group_start[group]]
    rows, base = stage_start[group_start[group + 1]] - origin, origin * stride
    # Rows go four at a time, so that no sum waits for its own last step.
    for row in range(0, rows, 4):
        at, end = base + row * stride, size * width
        a, b = simd.load(values, at + end), simd.load(values, at + stride + end)
        c, d = simd.load(values, at + 2 * stride + end), simd.load(values, at + 3 * stride + end)
        for column in range(0, end, width):
            beta = simd.load(betas, column)
            a += beta * simd.load(values, at + column)
            b += beta * simd.load(values, at + stride + column)
            c += beta * simd.load(values, at + 2 * stride + column)
            d += beta * simd.load(values, at + 3 * stride + column)
        for place, utility in enumerate((a, b, c, d)):
            simd.store(odds, (row + place) * width, utility)

    logs, product = zero, zero + 1.0
    for stage in range(group_start[group], group_start[group + 1]):
        first, last = (
            (stage_start[stage] - origin) * width,
            (stage_start[stage + 1] - origin) * width,
        )
        top, shift, denominator = zero, zero, zero + 1.0
        for place in range(first, last, width):
            top = simd.maximum(top, simd.load(odds, place))
        if simd.any_above(top, SINGLE_SHIFT_ABOVE):
            shift, denominator = top, simd.exp(0.0 - top)
            logs += top
        for place in range(first, last, width):
            power = simd.exp(simd.load(odds, place) - shift)
            simd.store(odds, place, power)
            denominator += power
        product *= denominator
        if simd.any_above(product, SINGLE_PRODUCT_LIMIT):
            logs, product = logs + simd.log(product), zero + 1.0
        share = 1.0 / denominator
        for place in range(first, last, width):
            simd.store(odds, place, share * simd.load(odds, place))

    for column in range(0, size * width, width):
        simd.store(score, column, zero)
    for place in range(rows * width, (rows + 3) * width, width):
        simd.store(odds, place, zero)
    for row in range(0, rows, 4):
        at, place = base + row * stride, row * width
        a, b = simd.load(odds, place), simd.load(odds, place + width)
        c, d = simd.load(odds, place + 2 * width), simd.load(odds, place + 3 * width)
        for column in range(0, size * width, width):
            pull = a * simd.load(values, at + column) + b * simd.load(values, at + stride + column)
            pull += c * simd.load(values, at + 2 * stride + column)
            pull += d * simd.load(values, at + 3 * stride + column)
            simd.store(score, column, simd.load(score, column) - pull)
    return 0.0 - logs - simd.log(product)


@compiled
def mixtures(
    block: Block, betas: Floats, log_priors: Floats, weights: Floats, classes: int, models: int
) -> tuple[Floats, Floats, Floats]:
    """Several mixtures of logits at once. Lane `model * classes + c` is a model's class c.

    `log_priors` has a row of lanes for each respondent, or one row for all. Returns the
    log-likelihood of each model, the gradient of `betas`, and the weighted posterior class
    probabilities, summed into the rows of `log_priors`. One class gives plain logits.

    With `betas` and `log_priors` in single precision, it is twice as fast and right to six digits.
    """
    width, lanes, real = simd.WIDTH, len(betas) * simd.WIDTH, betas.dtype
    floor = SINGLE_POSTERIOR_FLOOR if betas.itemsize == 4 else simd.EXP_FLOOR
    log_likelihood, gradient = np.zeros(models), simd.aligned_zeros(betas.size, real)
    posteriors, score = np.zeros(log_priors.shape, real), simd.aligned_zeros(betas.size, real)
    joint = simd.aligned_zeros(lanes, real)
    odds = simd.aligned_zeros(block.widest_stage * width, real)
    sums = np.ones(models + width)
    logs = np.zeros(models + width)
    for person in range(len(weights)):
        weight, row = weights[person], person if len(log_priors) > 1 else 0
        if weight == 0:
            continue
        many_vectors(block, person, betas, joint, score, odds)
        for lane in range(0, lanes, width):
            prior = simd.load(log_priors, row * lanes + lane)
            simd.store(joint, lane, simd.load(joint, lane) + prior)
        for model in range(models):
            top = joint[model * classes]
            for lane in range(model * classes + 1, (model + 1) * classes):
                top = max(top, joint[lane])
            for lane in range(model * classes, (model + 1) * classes):
                joint[lane] -= top
            log_likelihood[model] += weight * top
        for lane in range(0, lanes, width):
            simd.store(joint, lane, simd.exp(simd.maximum(simd.load(joint, lane), floor)))
        for model in range(models):
            total = 0.0
            for lane in range(model * classes, (model + 1) * classes):
                total += joint[lane]
            sums[model], share = total, weight / total
            for lane in range(model * classes, (model + 1) * classes):
                joint[lane] *= share
        for model in range(0, models, width):
            simd.store(
                logs, model, simd.load(logs, model) + weight * simd.log(simd.load(sums, model))
            )
        for chunk in range(len(betas)):
            posterior, slot = simd.load(joint, chunk * width), row * lanes + chunk * width
            simd.store(posteriors, slot, simd.load(posteriors, slot) + posterior)
            for column in range(betas.shape[1]):
                slot = (chunk * betas.shape[1] + column) * width
                simd.store(
                    gradient, slot, simd.load(gradient, slot) + posterior * simd.load(score, slot)
                )
    for model in range(models):
        log_likelihood[model] += logs[model]
    return log_likelihood, gradient, posteriors


def to_lanes(vectors: Floats) -> Floats:
    """Coefficient vectors, one a row, in the layout of `many_vectors`."""
    count, size = vectors.shape
    rows = np.zeros((simd.padded(count), size))
    rows[:count] = vectors
    return rows.reshape(-1, simd.WIDTH, size).transpose(0, 2, 1).copy()


def from_lanes(lanes: Floats, count: int, size: int) -> Floats:
    return lanes.reshape(-1, size, simd.WIDTH).transpose(0, 2, 1).reshape(-1, size)[:count]

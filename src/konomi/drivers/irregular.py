"""Signs that the textbook test of a linear model would mislead."""

from dataclasses import replace

import numpy as np

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.result import Note, reading
from konomi.data.predictors import Sample
from konomi.drivers.verdict import CLEAR_BY_ITSELF
from konomi.numerics.chance import association_p, mid_ranks
from konomi.numerics.inference import SIGNIFICANCE, Estimate
from konomi.numerics.least_squares import LinearFit
from konomi.numerics.linear import whitened
from konomi.numerics.robust import robust_line

# A wild row is this many standard deviations out, and holds this much of its column's variance.
WILD_DISTANCE, WILD_SHARE = 4, 0.1
FEWEST_FOR_CURVE, CURVE_SHARE, CURVE_ROWS = 4, 0.03, 5000


def wild_rows(x: Floats) -> Bools:
    """The rows that lie far out in some number. A category's rare level does not count."""
    limits = max(WILD_DISTANCE**2, WILD_SHARE * len(x)) * x.var(axis=0)
    is_wild = (x - x.mean(axis=0)) ** 2 > limits
    numbers = [at for at in np.flatnonzero(is_wild.any(axis=0)) if len(np.unique(x[:, at])) > 3]
    return np.asarray(is_wild[:, numbers].any(axis=1))


def robust_errors(sample: Sample, x: Floats, fit: LinearFit) -> Estimate:
    """Sandwich errors. A wild row draws the line to itself and leaves no residual to judge by,
    so whatever such rows move the line counts as error too.
    """
    estimate, tame = robust_line(x, fit, sample.weights, sample.people), ~wild_rows(x)
    if tame.all():
        return estimate
    design = np.column_stack([x - x.mean(axis=0), np.ones(len(x))])
    roots = np.sqrt(sample.weights * tame)
    moves = np.linalg.lstsq(design * roots[:, None], fit.residuals * roots)[0]
    moves[-1] -= x.mean(axis=0) @ moves[:-1]
    return replace(estimate, covariance=estimate.covariance + np.outer(moves, moves))


def irregularity(x: Floats, residuals: Floats) -> Note | None:
    """Why plain rows need robust errors, if they do."""
    if wild_rows(x).any():
        return reading("model.wild_row")
    sizes, equal = np.abs(residuals), np.ones(len(x))
    if sizes.ndim > 1:  # groups that vary more mostly do so in all answers, which one test finds
        overall = np.linalg.norm(whitened(residuals, equal), axis=1)
        if association_p(x, overall, equal, None) < SIGNIFICANCE:
            return reading("model.uneven_spread")
    if association_p(x, sizes, equal, None) < SIGNIFICANCE:
        return reading("model.uneven_spread")
    return None


def curved_variables(sample: Sample, left: Floats) -> list[str]:
    """The numbers along which `left`, what straight lines leave of the target, clearly bends."""
    numbers = [variable for variable in sample.variables if not variable.levels]
    some = np.arange(0, len(left), -(-len(left) // CURVE_ROWS))
    names = []
    for variable in numbers:
        rows = some[~np.isnan(variable.values[some] + left[some])]
        people = None if sample.people is None else sample.people[rows]
        p_value = _bend_p(variable.values[rows], left[rows], sample.weights[rows], people)
        if p_value * len(numbers) < CLEAR_BY_ITSELF:
            names.append(variable.name)
    return names


def _bend_p(values: Floats, left: Floats, weights: Floats, people: Ints | None) -> float:
    """On ranks, so that no outlier makes a bend. A slight one does not count."""
    if len(np.unique(values)) < FEWEST_FOR_CURVE or not np.ptp(left):
        return 1.0
    ranks, answers = mid_ranks(values, weights), mid_ranks(left, weights)
    bend = (ranks - np.average(ranks, weights=weights)) ** 2
    bend -= np.polynomial.Polynomial.fit(ranks, bend, 1, w=np.sqrt(weights))(ranks)
    if np.corrcoef(bend, answers)[0, 1] ** 2 < CURVE_SHARE:
        return 1.0
    return association_p(bend, answers, weights, people)

"""How much of a tree is more than the luck of the best of many splits."""

import numpy as np
from scipy.special import chdtri

from konomi.core.arrays import Floats
from konomi.data.predictors import Sample, Values
from konomi.numerics.chance import association_p, mid_ranks
from konomi.numerics.row_means import effective_rows
from konomi.segments.growing import Node

# Neighbouring thresholds split nearly alike, so that any number of them is worth only so many.
MOST_THRESHOLDS, MOST_SUBSETS = 45, 1e6
COUNTED_ROWS = 2000


def _tries(variable: Values) -> float:
    """How many separate splits a variable offers."""
    values = np.sort(variable.values)[:: -(-len(variable.values) // COUNTED_ROWS)]
    distinct = max(len(np.unique(values)), 2)
    if variable.levels:
        return min(2.0 ** (distinct - 1) - 1, MOST_SUBSETS)
    return min(distinct - 1, MOST_THRESHOLDS)


def _outcomes(sample: Sample) -> Floats:
    target = sample.targets[0]
    if target.levels:
        return np.eye(len(target.levels))[target.codes, 1:]
    return target.values[:, None]


def first_split_p(sample: Sample, root: Node) -> float:
    """The p-value of the first split, adjusted for every variable and every way to split it."""
    if not root.candidates:
        return 1.0
    split = root.candidates[0]
    variable = sample.variables[split.variable]
    side = split.sends_left(variable.values).astype(float)
    outcomes = _outcomes(sample)
    if not sample.targets[0].levels:  # one wild value would make any leaf that holds it clear
        outcomes = mid_ranks(outcomes[:, 0], sample.weights)
    p_value = association_p(side, outcomes, sample.weights, sample.people)
    return min(p_value * _tries(variable) * len(sample.variables), 1.0)


def expected_means(sample: Sample, nodes: list[Node], means: Floats) -> Floats:
    """The nodes' `means` as they should be in a new sample.

    Each split keeps less of its gap, the nearer its χ² is to that of the best split of noise.
    """
    outcomes = _outcomes(sample)
    worth = effective_rows(outcomes, sample.weights, sample.people) / sample.weights.sum()
    tries = sum(map(_tries, sample.variables))
    by_luck = chdtri(outcomes.shape[1], 0.5 / tries)
    expected = means.copy()
    for at, node in enumerate(nodes):
        if node.child:
            chi_square = node.candidates[0].merit * node.sums[-2] * worth
            kept = max(1 - (by_luck / chi_square) ** 2, 0)
            children = slice(node.child, node.child + 2)
            expected[children] = expected[at] + kept * (means[children] - means[at])
    # No node is promised more than it showed.
    return expected.clip(np.minimum(means, means[0]), np.maximum(means, means[0]))

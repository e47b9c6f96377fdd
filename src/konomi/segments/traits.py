"""What sets a class apart from the other rows, beyond the luck of many comparisons."""

import numpy as np
from scipy.special import ndtr

from konomi.core.arrays import Bools, Floats, Ints
from konomi.numerics.inference import SIGNIFICANCE, holm
from konomi.numerics.row_means import FEWEST_QUOTED, count_people, effective_rows


def is_quotable(labels: Ints, count: int, people: Ints | None) -> Bools:
    """For each of `count` classes, whether it holds enough people to describe."""
    sizes = [count_people(np.flatnonzero(labels == at), people) for at in range(count)]
    return np.array(sizes) >= FEWEST_QUOTED


def clear_traits(
    gaps: Floats, labels: Ints, values: Floats, weights: Floats, people: Ints | None
) -> Bools:
    """`gaps` are classes x traits, in standard deviations from the mean of all rows.

    `values` are the rows' answers, which show how alike a person's rows are.
    """
    p_values = np.ones(gaps.shape)
    for at in np.flatnonzero(is_quotable(labels, len(gaps), people)):
        inside = labels == at
        if inside.all():
            continue
        variance = sum(
            1 / effective_rows(values[side], weights[side], _of(people, side))
            for side in (inside, ~inside)
        )
        from_the_rest = gaps[at] * weights.sum() / weights[~inside].sum()
        p_values[at] = 2 * ndtr(-np.abs(from_the_rest) / np.sqrt(variance))
    # Two classes mirror each other, and make only one comparison.
    if len(gaps) == 2:
        return np.array([holm(row) < SIGNIFICANCE for row in p_values])
    return holm(p_values.ravel()).reshape(gaps.shape) < SIGNIFICANCE


def _of(people: Ints | None, rows: Bools) -> Ints | None:
    return None if people is None else people[rows]

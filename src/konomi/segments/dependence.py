"""The test that categorical answers are independent, as they are in a single class."""

import numpy as np
from scipy.special import chdtrc

from konomi.core.arrays import Floats, Ints
from konomi.numerics.chance import needs_confirming, score_p
from konomi.numerics.linear import whitened
from konomi.numerics.uncertainty import sums_by

MOST_CELLS = 3e7


def dependence_p(codes: Ints, weights: Floats, people: Ints | None, base: float) -> float:
    """From the sum of Pearson's χ² over every pair of items, on an effective `base` of rows.

    Rare answers, heavy weights and repeated rows spread that sum more widely than χ², so the
    sign-flip test must confirm it.
    """
    blocks = [whitened(_marks(column, weights), weights) for column in codes.T]
    item = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    first, second = np.nonzero(item[:, None] < item)
    columns, shares = np.hstack(blocks), weights / weights.sum()
    products = ((columns.T * shares) @ columns)[first, second]
    p_value = float(chdtrc(len(first), base * products @ products))
    if len(codes) * len(first) > MOST_CELLS or not needs_confirming(
        p_value, len(codes), len(first)
    ):
        return p_value
    scores = columns[:, first] * columns[:, second] * shares[:, None]
    return max(p_value, score_p(scores if people is None else sums_by(scores, people)))


def _marks(codes: Ints, weights: Floats) -> Floats:
    """A 0/1 column for each level. A skipped item gets the mean, so that skipping is no answer."""
    marks, answered = np.equal.outer(codes, np.arange(1, codes.max() + 1)) * 1.0, codes >= 0
    marks[~answered] = np.average(marks[answered], 0, weights[answered])
    return marks

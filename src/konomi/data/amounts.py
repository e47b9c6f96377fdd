"""Whether whole numbers act on an outcome as amounts do, or as codes."""

import numpy as np
from scipy.special import fdtrc

from konomi.core.arrays import Floats, Ints

# Far beyond chance, so that among hundreds of true amounts none is taken for a code.
CERTAINTY, LARGEST_LINEAR_PART, LARGEST_STEADY_PART = 1e-4, 0.6, 0.85


def acts_as_codes(numbers: Floats, outcome: Floats, people: Ints | None = None) -> bool:
    """True where the outcome differs between the values far more than a line explains, and
    neither rises nor falls steadily with them. This is the F test for lack of fit.

    A person's several rows with one value count as one.
    """
    known = ~np.isnan(numbers + outcome)
    values, outcome = numbers[known].astype(np.intp), outcome[known]
    if people is not None and len(values):
        pairs = people[known] * (values.max() + 1) + values
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        values, outcome = values[first], np.bincount(pair, outcome) / np.bincount(pair)
    counts = np.bincount(values)
    levels = np.flatnonzero(counts)
    if len(levels) < 3 or len(values) <= 2 * len(levels):
        return False
    outcome, counts = outcome - outcome.mean(), counts[levels]
    means = np.bincount(values, outcome)[levels] / counts
    centred = levels - counts @ levels / counts.sum()
    between = counts @ means**2
    linear = (counts @ (centred * means)) ** 2 / (counts @ centred**2)
    if not linear < LARGEST_LINEAR_PART * between:
        return False
    within = max(outcome @ outcome - between, 1e-12 * between)
    df_curve, df_within = len(levels) - 2, len(values) - len(levels)
    if fdtrc(df_curve, df_within, (between - linear) / df_curve / (within / df_within)) > CERTAINTY:
        return False
    from scipy.optimize import isotonic_regression

    steady = max(
        counts @ isotonic_regression(means, weights=counts, increasing=rises).x ** 2
        for rises in (True, False)
    )
    return bool(steady < LARGEST_STEADY_PART * between)

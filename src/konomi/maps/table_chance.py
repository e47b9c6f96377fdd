"""Which axes and cells of a two-way table stand out from chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, xlogy

from konomi.core.arrays import Bools, Floats
from konomi.maps.inertia import inertia_of
from konomi.maps.parallel_analysis import DRAWS, chance_limit
from konomi.numerics.inference import SIGNIFICANCE, chi_square_p

SMALL_BASE = 30  # the people behind each row, for all that a table without a base can tell
FEWEST_EXPECTED, MOST_SIMULATED, SIMULATIONS, MOST_AXES, LONGEST_SIDE = 5, 5000, 999, 5, 60


class Evidence(NamedTuple):
    counts: Floats  # the table, as the counts of a plain sample that is as precise
    p_value: float | None  # None without a base
    axes: int  # how many stand out

    def clear_cells(self) -> Bools:
        """Those above what is expected, with allowance for the number of cells."""
        counts = self.counts
        if not self.axes:
            return np.zeros(counts.shape, bool)
        rows, columns, total = counts.sum(axis=1)[:, None], counts.sum(axis=0), counts.sum()
        # The binomial tail, narrowed to the variance of a cell whose margins are both fixed.
        narrowing = 1 / (1 - np.minimum(rows, columns) / total)
        trials, share = np.minimum(rows, columns) * narrowing, np.maximum(rows, columns) / total
        hits = counts * narrowing
        tail = betainc(hits + 0.5, (trials - hits).clip(min=0) + 0.5, share)
        tests = (counts.shape[0] - (len(counts) == 2)) * (counts.shape[1] - (counts.shape[1] == 2))
        return np.asarray((tail * tests < SIGNIFICANCE) & (counts * total > rows * columns))


def of_counts(counts: Floats, seed: int, p_value: float | None = None) -> Evidence:
    """Each later axis has Bartlett's test of the inertia that the earlier ones leave."""
    values = inertia_of(counts).eigenvalues
    left, before = counts.sum() * values[::-1].cumsum()[::-1], np.arange(len(values))
    df = (counts.shape[0] - 1 - before) * (counts.shape[1] - 1 - before)
    p_values = np.append(chi_square_p(left, df), 1)
    if p_value is None and _is_sparse(counts):
        p_value = _simulated_p(counts, seed)
    p_values[0] = p_values[0] if p_value is None else p_value
    return Evidence(counts, float(p_values[0]), int((p_values >= SIGNIFICANCE).argmax()))


def _is_sparse(counts: Floats) -> bool:
    """By Cochran's rule, for whole counts that are few enough to simulate."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_thin = expected.min() < 1 or (expected < FEWEST_EXPECTED).mean() > 0.2
    is_small = counts.size <= MOST_SIMULATED and counts.sum() < 1e7
    return bool(is_thin and is_small and not (counts % 1).any())


def _simulated_p(counts: Floats, seed: int) -> float:
    """Of the likelihood ratio, which one person in two rare categories cannot decide."""
    from scipy.stats import random_table  # slow to import, and seldom needed

    rows, columns = sorted(sorted(counts.sum(axis=side).astype(int)) for side in (0, 1))
    tables = random_table(rows, columns).rvs(SIMULATIONS, random_state=seed)
    as_large = xlogy(tables, tables).sum(axis=(1, 2)) >= xlogy(counts, counts).sum() - 1e-9
    return float((as_large.sum() + 1) / (SIMULATIONS + 1))


def without_base(table: Floats, seed: int) -> Evidence:
    """An axis stands out if it would in a small sample, or if it dwarfs the axes after it."""
    whole = 1 if table.max() <= 1 else max(table.max(), 100)
    counts = table * SMALL_BASE / whole
    values, random = inertia_of(table).eigenvalues, np.random.default_rng(seed)
    short, long = sorted(size - 1 for size in table.shape)
    dominant = 0
    for axis in range(min(len(values), short - 1, MOST_AXES)):
        shape = np.minimum([short - axis, long - axis], [LONGEST_SIDE, 5 * LONGEST_SIDE])
        noise = random.standard_normal((DRAWS, *shape))
        sizes = np.linalg.eigvalsh(noise @ noise.mT)
        # The first axis has most of the allowance, and the later ones share the rest.
        level = SIGNIFICANCE * (0.1 if axis else 0.7)
        if values[axis] / values[axis:].sum() > chance_limit(sizes[:, -1] / sizes.sum(1), level):
            dominant = axis + 1
    small_sample = of_counts(counts, seed)
    if dominant:  # what those axes leave shows how precise the table is
        df, left = (short - dominant) * (long - dominant), max(values[dominant:].sum(), 1e-9)
        counts = counts * max(max(df - 2, 1) / left / counts.sum(), 1)
    return Evidence(counts, None, max(dominant, small_sample.axes))

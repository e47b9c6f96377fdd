"""Tests of a table of counts."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import chi_square_p
from konomi.numerics.uncertainty import sums_by

MOST_TABLES, FIRST_DRAWS, MOST_DRAWS, CLEARLY_CHANCE = 300_000, 4000, 100_000, 0.2


class Independence(NamedTuple):
    test: str
    chi_square: float
    df: int
    p_value: float
    cramers_v: float
    phi: float  # signed for a 2 × 2 table


def independence(counts: Floats, base: float, seed: int, thorough: bool = True) -> Independence:
    """`base` is the effective number of rows.

    A table that is sparse by Cochran's rule gets Fisher's test.
    """
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return Independence("no_test", np.nan, 0, np.nan, np.nan, np.nan)
    shares = counts / counts.sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    inertia, df = (
        float(((shares - expected) ** 2 / expected).sum()),
        (len(counts) - 1) * (counts.shape[1] - 1),
    )
    test, p_value = "chi_square", chi_square_p(base * inertia, df)
    if expected.min() * base < 1 or (expected * base < 5).mean() > 0.2:
        test, p_value = _fisher(np.round(shares * base).astype(int), seed, thorough)
    phi = np.sqrt(inertia) * (-1 if df == 1 and shares[0, 0] < expected[0, 0] else 1)
    return Independence(
        test, base * inertia, df, float(p_value), np.sqrt(inertia / (min(counts.shape) - 1)), phi
    )


def _fisher(counts: Ints, seed: int, thorough: bool) -> tuple[str, float]:
    """Exact where the tables with these margins can be listed, and otherwise from random ones."""
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return "exact", 1.0
    logs = gammaln(np.arange(counts.sum() + 1) + 1)
    rows, columns, observed = counts.sum(axis=1), counts.sum(axis=0), logs[counts].sum() - 1e-7
    if (
        costs := _every_table(
            np.sort(rows), np.sort(columns), logs, MOST_TABLES if thorough else MOST_TABLES // 20
        )
    ) is not None:
        chances = np.exp(costs.min() - costs)
        return "exact", min(chances[costs >= observed].sum() / chances.sum(), 1.0)
    from scipy.stats import random_table

    tables, extreme, drawn = random_table(rows, columns, seed=np.random.default_rng(seed)), 1, 1
    at_once = min(FIRST_DRAWS, max(2**22 // counts.size, 1))
    while drawn <= (min(MOST_DRAWS, 2**24 // counts.size) if thorough else at_once):
        extreme += int((logs[tables.rvs(at_once).astype(int)].sum(axis=(1, 2)) >= observed).sum())
        drawn += at_once
    return "simulated", extreme / drawn


def _every_table(rows: Ints, columns: Ints, logs: Floats, most: int) -> Floats | None:
    """The sum of log factorials of the cells, for each table. None if there are too many."""
    left, costs = rows[None], np.zeros(1)
    for total in columns[:-1]:
        needed = np.full(len(left), total)
        for row in range(len(rows)):
            low = (needed - left[:, row + 1 :].sum(axis=1)).clip(min=0)
            ways = np.minimum(needed, left[:, row]) - low + 1
            if ways.sum() > most:
                return None
            parent = np.arange(len(left)).repeat(ways)
            cell = low[parent] + np.arange(len(parent)) - (ways.cumsum() - ways)[parent]
            left, needed, costs = left[parent], needed[parent] - cell, costs[parent] + logs[cell]
            left[:, row] -= cell
    return np.asarray(costs + logs[left].sum(axis=1))


def repeat_effect(first: Floats, second: Floats, weights: Floats, people: Ints) -> float:
    """How much one person's several rows inflate a test of two sets of columns (Rao and Scott's
    first order).
    """
    first, second = (own - np.average(own, 0, weights) for own in (first, second))
    first, second = (
        own / np.sqrt(np.average(own**2, 0, weights)).clip(min=1e-150) for own in (first, second)
    )
    together = apart = 1e-300
    for column in first.T:
        scores = (weights * column)[:, None] * second
        together, apart = together + (sums_by(scores, people) ** 2).sum(), apart + (scores**2).sum()
    return max(together / apart, 1.0)

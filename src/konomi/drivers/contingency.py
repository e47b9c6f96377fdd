"""Tests of a table of counts."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, ndtr

from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import SIGNIFICANCE, chi_square_p

MOST_TABLES, FIRST_DRAWS, MOST_DRAWS = 300_000, 4000, 100_000
FEW_EXPECTED, ENOUGH_EXTREME = 10, 10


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
    return "simulated", _simulated_p(rows, columns, logs, observed, seed, thorough)


def _simulated_p(
    rows: Ints, columns: Ints, logs: Floats, observed: float, seed: int, thorough: bool
) -> float:
    """A count of random tables cannot go below one in their number, and so would not survive an
    adjustment for many tests. Where too few are as extreme, their fitted tail goes on from there.
    """
    from scipy.stats import pearson3, random_table, skew

    tables, cells = (
        random_table(rows, columns, seed=np.random.default_rng(seed)),
        rows.size * columns.size,
    )
    at_once = min(FIRST_DRAWS, max(2**22 // cells, 200))
    batches = max(min(MOST_DRAWS, 2**24 // cells) // at_once, 1) if thorough else 1
    costs = np.concatenate(
        [logs[tables.rvs(at_once).astype(int)].sum(axis=(1, 2)) for _ in range(batches)]
    )
    extreme = int((costs >= observed).sum())
    counted = (extreme + 1) / (len(costs) + 1)
    if extreme >= ENOUGH_EXTREME:
        return counted
    if costs.std() < 1e-9:  # in every random table, each cell held one row at most
        return counted
    # Half a step back, since the costs are discrete and the observed one counts as extreme.
    tail = pearson3.sf(observed - np.log(2) / 2, max(skew(costs), 0.1), costs.mean(), costs.std())
    return float(np.clip(tail, extreme / len(costs), counted))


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


def cell_p_values(
    joint: Floats, down: Floats, along: Floats, bases: Floats
) -> tuple[Floats, Floats]:
    """φ and p for each cell against the rest, from its share of the table and those of its margins.

    The normal tail is far too thin where few are expected, so there a binomial one stands in.
    """
    joint, down, along, bases = np.broadcast_arrays(joint, down, along, bases)
    spread = np.sqrt((down * (1 - down) * along * (1 - along)).clip(min=0))
    phis = (joint - down * along) / np.where(spread > 1e-9, spread, np.nan)
    p_values = 2 * ndtr(-np.abs(phis) * np.sqrt(bases))
    # The cell of the two rarer sides decides, and the rarer of those sides gives the trials.
    rare_down, rare_along = np.minimum(down, 1 - down), np.minimum(along, 1 - along)
    expected = rare_down * rare_along * bases
    excess = (joint - down * along) * np.where((down > 0.5) == (along > 0.5), 1, -1) * bases
    sparse = (p_values < SIGNIFICANCE) & (expected < FEW_EXPECTED) & (excess > 0)
    trials, count = (np.minimum(rare_down, rare_along) * bases)[sparse], (expected + excess)[sparse]
    chance = np.maximum(rare_down, rare_along)[sparse]
    tail = betainc(count + 0.5, (trials - count).clip(min=0) + 0.5, chance)
    p_values[sparse] = np.clip(2 * tail, p_values[sparse], 1)
    return phis, p_values

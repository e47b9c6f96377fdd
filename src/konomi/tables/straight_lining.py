"""Who gave one answer down every grid where a careful person would not have.

A line is a person's answer to each battery. Happy customers give lines in earnest, so each is
compared with how often careful people would give it.
"""

from collections import Counter
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from konomi.core.arrays import Bools, Floats
from konomi.data.codebook import Kind
from konomi.data.measures import numbers_of
from konomi.data.table import Table
from konomi.numerics.unimodal import GRID, Cloud

FEWEST_ITEMS, MOST_ITEMS, MOST_ROWS, SIMULATED, ROUNDS = 5, 120, 4000, 3000, 4
MOST_CAREFUL, LEAST_EXCESS = 0.03, 2
SKIPPED = np.inf  # stands in a line for a battery that was not completed

Line = tuple[float, ...]


def straight_lining(table: Table, answers: list[str]) -> tuple[Bools, Bools]:
    """Who gave one answer down every battery that they completed; and who of them is flagged."""
    batteries = [numbers_of(table, columns) for columns in _batteries(table, answers)]
    done, flat = np.zeros((2, len(table)), int)
    for battery in batteries:
        spread = np.ptp(battery, axis=1)
        done, flat = done + ~np.isnan(spread), flat + (spread == 0)
    is_flat, is_flagged = (done > 0) & (flat == done), np.zeros(len(table), bool)
    if is_flat.any():
        # So many items tell as much as more would.
        each = max(MOST_ITEMS // len(batteries), FEWEST_ITEMS)
        batteries = [
            np.where(np.isnan(battery).any(axis=1, keepdims=True), np.nan, battery[:, :each])
            for battery in batteries
        ]
        is_flagged[done > 0] = _flags([battery[done > 0] for battery in batteries])
    return is_flat, is_flat & is_flagged


def _batteries(table: Table, answers: list[str]) -> list[list[str]]:
    """Runs of five or more ratings on one scale."""

    def battery(column: str) -> Any:
        variable = table.variable(column)
        if variable.kind is Kind.SCALE:
            return variable.question, variable.ends
        is_rated = variable.kind is Kind.NUMBER and variable.ends and len(variable.points) > 2
        return bool(is_rated) and (variable.question,)

    runs = (sorted(run) for key, run in groupby(answers, battery) if key)
    return [columns for columns in runs if len(columns) >= FEWEST_ITEMS]


def _nearest_lines(batteries: list[Floats]) -> tuple[Floats, Floats]:
    """Each row's middle answer to each battery, and how many of its answers are off that line."""
    middles = [np.sort(battery, axis=1)[:, battery.shape[1] // 2] for battery in batteries]
    off = [
        (np.abs(battery - middle[:, None]) > 0).sum(axis=1)
        for battery, middle in zip(batteries, middles, strict=True)
    ]
    return np.nan_to_num(np.column_stack(middles), nan=SKIPPED), np.array(off, float)


def _count(lines: Floats) -> Counter[Line]:
    return Counter(map(tuple, lines.tolist()))


def _flags(batteries: list[Floats]) -> Bools:
    """Everyone starts as careful. Then each line's excess is left out, and the model refitted."""
    lines, off = _nearest_lines(batteries)
    is_flat, values = off.sum(axis=0) == 0, np.hstack(batteries)
    given, one_off, two_off = (_count(lines[off.sum(axis=0) == count]) for count in range(3))
    theirs = list(map(tuple, lines[is_flat].tolist()))
    asked = _count(lines != SKIPPED)
    by_value = np.argsort(pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy())
    some = by_value[:: -(-len(values) // MOST_ROWS)]
    ends, weights = np.cumsum([battery.shape[1] for battery in batteries]), np.ones(len(values))
    for _ in range(ROUNDS):
        simulated = _careful_people(values[some], weights[some])
        rates = _Rates(*_nearest_lines(np.split(simulated, ends[:-1], axis=1)))
        # Some careful people vary less than the model's. Lines that just miss show how many
        # (Chao's lower bound).
        expected = {
            line: max(
                rates.of(line) * asked[_completed(line)],
                one_off[line] * (one_off[line] - 1) / (2 * (two_off[line] + 1)),
            )
            for line in given
        }
        weights[is_flat] = [np.clip(expected[line] / given[line], 1e-6, 1) for line in theirs]
    flagged = {
        line
        for line, count in expected.items()
        if given[line] >= LEAST_EXCESS * count
        and max(rates.as_rare_as(line), count / asked[_completed(line)]) <= MOST_CAREFUL
    }
    is_flat[is_flat] = [line in flagged for line in theirs]
    return np.asarray(is_flat)


def _completed(line: Line) -> tuple[bool, ...]:
    return tuple(answer != SKIPPED for answer in line)


class _Rates:
    """How often simulated people give a line, when asked only the batteries that it completes."""

    def __init__(self, lines: Floats, off: Floats):
        self.lines, self.off = lines, off
        self.counts: dict[tuple[bool, ...], Counter[Line]] = {}

    def _among(self, line: Line) -> Counter[Line]:
        if (asked := _completed(line)) not in self.counts:
            is_flat = ~self.off[list(asked)].any(axis=0)
            self.counts[asked] = _count(np.where(asked, self.lines[is_flat], SKIPPED))
        return self.counts[asked]

    def of(self, line: Line) -> float:
        return self._among(line)[line] / len(self.lines)

    def as_rare_as(self, line: Line) -> float:
        counts = self._among(line)
        return sum(count for count in counts.values() if count <= counts[line]) / len(self.lines)


def _careful_people(values: Floats, weights: Floats) -> Floats:
    """Simulated rows with each item's distribution, and each pair's correlation."""
    known = ~np.isnan(values)
    mass = known * weights[:, None]
    means = (mass * np.nan_to_num(values)).sum(axis=0) / mass.sum(axis=0).clip(1e-300)
    gaps = np.nan_to_num(values - means)
    squares = (mass * gaps**2).T @ known  # of each item, among those who answered each other one
    correlations = (mass * gaps).T @ gaps / np.sqrt(squares * squares.T).clip(1e-300)
    quantiles = np.zeros((values.shape[1], len(GRID)))
    for item in np.flatnonzero(known.any(axis=0)):
        rows = known[:, item]
        quantiles[item] = np.quantile(
            values[rows, item], ndtr(GRID), weights=weights[rows], method="inverted_cdf"
        )
    return Cloud.correlated(quantiles, correlations).draw(1, SIMULATED, np.random.default_rng(0))[0]

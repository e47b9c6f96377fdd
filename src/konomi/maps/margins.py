"""The rows and columns of a summary table that are no categories: totals and bases.

A name may suggest one, but only the values confirm it.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from konomi.core.arrays import Floats
from konomi.core.errors import fold
from konomi.core.result import Note, caution
from konomi.data.detect.summaries.evidence import rounding_unit
from konomi.data.detect.vocabulary import pattern

MOST_PARTS = 200  # in a larger table, no unknown weights are looked for


class Body(NamedTuple):
    """A table without its margins."""

    cells: pd.DataFrame
    holds_counts: bool  # rather than percentages
    counts: pd.DataFrame | None = None  # behind percentages, where their bases are given


def without_margins(table: pd.DataFrame, kept: Collection[str], notes: list[Note]) -> Body:
    """`kept` names rows and columns that the user wants on the map, whatever they hold."""
    kept = {fold(name) for name in kept}
    bases, totals, holds_shares = [], [], False
    row_sizes = column_sizes = None
    if (base := _base_column(table, kept)) is not None:
        row_sizes, table = table[base], table.drop(columns=base)
        bases.append(base)
    elif (base := _base_column(table.T, kept)) is not None:
        column_sizes, table = table.T[base], table.drop(index=base)
        bases.append(base)
    # Each turn looks at the rows, and then turns the table on its side.
    for sizes in (row_sizes, column_sizes):
        while (total := _total_row(table, sizes, kept)) is not None:
            rest = table.drop(index=total)
            holds_shares |= bool((table.loc[total] < rest.max()).any())
            totals.append(total)
            table = rest
        table = table.T
    if bases and table.to_numpy().max() <= 100:
        base_sizes = row_sizes if row_sizes is not None else column_sizes
        sums = table.sum(axis=1 if row_sizes is not None else 0)
        holds_shares |= base_sizes is not None and not np.allclose(sums, base_sizes[sums.index])

    if bases:
        notes.append(caution("format.bases", names=bases))
    if totals:
        notes.append(caution("correspondence.totals", names=totals))
    any_margin = ("margins.overall", "margins.maybe_total", "margins.base")
    remaining = [name for name in (*table.index, *table.columns) if fold(name) not in kept]
    if unconfirmed := [name for name in remaining if _is_named(name, *any_margin)]:
        notes.append(caution("format.not_margins", names=unconfirmed))
    for lines in (table, table.T):  # percentages that were rounded one by one
        gaps = np.abs(lines.sum() - 100)
        holds_shares |= bool(not bases and len(gaps) > 2 and 0 < gaps.max() <= 2)
    holds_counts = not holds_shares and not (table.to_numpy() % 1).any()
    base_sizes, top = row_sizes if row_sizes is not None else column_sizes, table.to_numpy().max()
    if holds_counts or base_sizes is None or top > 100 or not (base_sizes > 0).all():
        return Body(table, holds_counts)
    side = table.index if row_sizes is not None else table.columns
    units = base_sizes.groupby(level=0).min()[side].to_numpy() / (1 if top <= 1 else 100)
    return Body(table, False, table * (units[:, None] if row_sizes is not None else units))


def _is_named(name: str, *keys: str) -> bool:
    """Brackets do not count, whether as in `(n)` or as in `全体 (n=1000)`."""
    names = "|".join(pattern(key).pattern for key in keys)
    return re.fullmatch(rf"[(\[【]?(?:{names})[)\]】]? ?(?:\(.*\))?", fold(name)) is not None


def _base_column(table: pd.DataFrame, kept: Collection[str]) -> str | None:
    """The column that says how many people each row is of."""
    if table.shape[1] < 3 or not table.columns.is_unique:
        return None
    for position, name in enumerate(table.columns):
        is_named = _is_named(name, "margins.base")
        if fold(name) in kept or not (is_named or position in (0, table.shape[1] - 1)):
            continue
        sizes, others = table[name].to_numpy(), table.drop(columns=name).to_numpy()
        could_be_shares = others.max() <= 100
        if is_named and (could_be_shares or (sizes >= others.max(axis=1)).all()):
            return str(name)
        # With no name to go by, it must hold whole numbers that cannot be among the percentages.
        are_shares = (others % 1).any() or np.abs(others.sum(axis=1) - 100).max() <= 2
        is_their_sum = np.allclose(sizes, others.sum(axis=1), rtol=0.02)
        if could_be_shares and sizes.max() > 100 and not (sizes % 1).any() and not is_their_sum:
            parts = np.delete(others, sizes.argmax(), axis=0), np.delete(sizes, sizes.argmax())
            if are_shares or _is_weighted_mean(others[sizes.argmax()], *parts):
                return str(name)
    return None


def _total_row(table: pd.DataFrame, sizes: pd.Series | None, kept: Collection[str]) -> str | None:
    """The row that is the sum of the others, or their average by some weights."""
    if len(table) < 3 or not table.index.is_unique:
        return None
    values = table.to_numpy()
    unit, column_sums = float(rounding_unit(values).min()), values.sum(axis=0)
    is_wanted = np.array([fold(name) in kept for name in table.index])
    for position, name in enumerate(table.index):
        row = values[position]
        is_overall = _is_named(name, "margins.overall")
        is_named = is_overall or _is_named(name, "margins.maybe_total")
        at_an_edge = position in (0, len(table) - 1)
        if is_wanted[position] or not (is_named or at_an_edge or (row >= column_sums / 2.1).all()):
            continue
        is_other = np.arange(len(table)) != position
        others = values[is_other]
        # Shares are rounded one by one, so their sum may be a little off. Counts add up exactly.
        are_shares = unit < 1 or (row == 100).all()
        slack = unit * (0.5 + 0.6 * np.sqrt(len(others))) if are_shares else 0
        could_be_chance = not is_named and (len(row) < 3 or row.sum() < 30 * unit)
        for parts in (others, values[is_other & ~is_wanted]):
            if not could_be_chance and np.allclose(row, parts.sum(axis=0), rtol=1e-9, atol=slack):
                return str(name)
        in_range = (others.min(axis=0) - unit <= row) & (row <= others.max(axis=0) + unit)
        # A total of overlapping groups, or of answers of which several may be given.
        covers_all = (others.max(axis=0) <= row).all()
        if is_overall and (in_range.all() or covers_all):
            return str(name)
        if is_named and ((row == 100).all() and covers_all):
            return str(name)
        if not in_range.all() or could_be_chance:
            continue
        if sizes is not None:
            people = sizes[table.index].to_numpy()
            is_largest = people[position] >= people.max()
            if is_largest and _is_weighted_mean(row, others, people[is_other]):
                return str(name)
            if is_named and people[position] > people[is_other].max() * 1.2:
                return str(name)
        if _is_some_mean(row, others, unit, is_named):
            return str(name)
    return None


def _is_weighted_mean(row: Floats, others: Floats, sizes: Floats) -> bool:
    if len(others) < 2 or not sizes.sum():
        return False
    unit = rounding_unit(np.vstack([row, others])).min()
    rows_differ = np.ptp(others, axis=0).mean() > 5 * unit
    return bool(rows_differ and np.abs(row - sizes @ others / sizes.sum()).max() <= 1.001 * unit)


def _is_some_mean(row: Floats, others: Floats, unit: float, is_named: bool) -> bool:
    """Whether weights exist by which the row is the average of the others, to within rounding."""
    if len(others) > MOST_PARTS:
        return False
    # A heavy extra equation makes the weights sum to 1.
    heavy = 1000 * max(others.max(), 1)
    equations = np.vstack([others.T, np.full(len(others), heavy)])
    weights = nnls(equations, np.append(row, heavy), maxiter=100 * len(others))[0]
    if np.abs(row - weights @ others).max() > 1.001 * unit:
        return False
    if is_named:
        return True
    # Free weights fit much by chance, unless there are many more columns than weights.
    spare_columns = len(row) - len(others)
    rows_differ = np.ptp(others, axis=0).mean() > 20 * unit
    return bool(spare_columns >= 3 and rows_differ and weights.min() > 0.02)

"""Which columns an analysis can use, and their numbers as a matrix."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.messages import NO_ANSWER
from konomi.core.result import Note, caution, reading
from konomi.data import cells
from konomi.data.codebook import Kind, Role
from konomi.data.notes import doubt_notes, reading_notes
from konomi.data.table import Table
from konomi.data.values import label

MOST_COLUMNS = 20_000
RARE = 0.1


def is_number(table: Table, column: str) -> bool:
    variable = table.variable(column)
    return variable.is_amount and not variable.lists_options


def is_identifier(table: Table, column: str) -> bool:
    """Whether a column names or describes its rows, rather than answering anything."""
    variable = table.variable(column)
    if variable.role is not Role.ANSWER or column == table.codebook.respondent:
        return True
    if variable.kind is Kind.DATE:  # dates that seldom repeat group nothing
        return sum(level.rows for level in variable.answers) <= 2 * len(variable.answers)
    return variable.kind is Kind.TEXT


def row_labels(table: Table) -> tuple[str | None, list[str]]:
    """The column that names the rows, and their names. Without one, they are numbered from 1."""
    first = table.columns[0]
    leads = first not in table.codebook.metadata and (
        is_identifier(table, first) or (not is_number(table, first) and table[first].is_unique)
    )
    if column := table.codebook.respondent or (
        first if leads and table[first].notna().all() else None
    ):
        return column, [NO_ANSWER if pd.isna(own) else label(own) for own in table[column].tolist()]
    rows = table.rows
    if table.from_file:
        return None, list(
            map(
                str,
                (rows - table.first_row + 1).tolist() if rows.dtype.kind == "i" else rows,
            )
        )
    return None, list(map(label, (rows + 1 if rows.dtype.kind == "i" else rows).tolist()))


def row_weights(table: Table) -> Floats:
    """They average 1 over the rows that have any."""
    if (column := table.weight) is None:
        return np.ones(len(table))
    weights = cells.weights(table, column)
    if (wrong := ~(weights >= 0)).any() or not weights.any():
        raise KonomiError(
            "choice.bad_weight", "weight", place=table.place(cells.first(wrong), column)
        )
    return weights / weights[weights > 0].mean()


def repeated_people(table: Table) -> Ints | None:
    """Each row's respondent, numbered from 0, if some have several rows."""
    if (column := table.codebook.respondent) is None or table[column].dropna().is_unique:
        return None
    codes = pd.factorize(table[column], sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return codes if codes.max() > 0 else None


def effective_base(weights: Floats, people: Ints | None = None) -> float:
    """Kish's: the size of an unweighted sample that is as precise.

    With `people`, it counts them and not their rows.
    """
    totals = weights if people is None else np.bincount(people, weights)
    return float(totals.sum() ** 2 / (totals @ totals))


def usable_columns(
    table: Table,
    wanted: Sequence[str],
    taken: Collection[str | None],
    notes: list[Note],
    numbers_only: bool,
) -> list[str]:
    """Those asked for; or else all that are no IDs, free text or joined background."""
    taken = {*taken, *table.codebook.weights}
    if wanted:
        return [c for c in table.columns_named(wanted, "columns") if c not in taken]
    variables = [table.variable(column) for column in table.columns if column not in taken]
    free = [v for v in variables if not v.lists_options and not (v.background and numbers_only)]
    kept = [
        v.name
        for v in free
        if table[v.name].notna().any()
        and not is_identifier(table, v.name)
        and (v.is_amount or not numbers_only)
    ]
    left = [v for v in free if v.name not in set(kept) and v.name != table.codebook.respondent]
    if left:
        names = [variable.name for variable in left]
        notes.append(
            reading(
                "measures.not_numbers" if numbers_only else "measures.not_usable", columns=names
            )
        )
        notes += doubt_notes(variable for variable in left if variable.role is Role.ANSWER)
    return kept


@dataclass(frozen=True, eq=False)
class Measures:
    """`values` has NaN for an empty cell."""

    values: Floats
    names: list[str]
    labels: list[str]
    weights: Floats
    rows: Bools  # which of the table's these are
    people: Ints | None = None  # each row's respondent, if some have several rows

    def keeping(self, kept: Bools) -> Self:
        if kept.all():
            return self
        rows = self.rows.copy()
        rows[rows] = kept
        labels = [name for name, flag in zip(self.labels, kept, strict=True) if flag]
        weights = self.weights[kept] / (self.weights[kept].mean() if kept.any() else 1)
        people = None if self.people is None else np.unique_inverse(self.people[kept])[1]
        return replace(
            self, values=self.values[kept], labels=labels, weights=weights, rows=rows, people=people
        )

    def complete(self, notes: list[Note], least: int = 2) -> Self:
        empty = np.isnan(self.values)
        gaps = np.any(empty, axis=1)
        if gaps.any():
            worst = [
                self.names[at]
                for at in np.argsort(-empty.sum(axis=0), kind="stable")
                if empty[:, at].any()
            ]
            if (~gaps).sum() < least:
                raise KonomiError(
                    "measures.few_complete",
                    "columns",
                    count=(~gaps).sum(),
                    least=least,
                    columns=worst[:5],
                )
            notes.append(
                caution(
                    "measures.incomplete", count=gaps.sum(), kept=(~gaps).sum(), columns=worst[:5]
                )
            )
        if len(gaps) < least:
            raise KonomiError("measures.few_rows", count=len(gaps), least=least)
        return self.keeping(~gaps)

    def varying(self, notes: list[Note], least: int = 2) -> Self:
        varies = np.fmax.reduce(self.values, axis=0) > np.fmin.reduce(self.values, axis=0)
        names = [name for name, flag in zip(self.names, varies, strict=True) if flag]
        if len(names) < least:
            raise KonomiError("measures.few_columns", "columns", count=len(names), least=least)
        if varies.all():
            return self
        notes.append(
            caution("measures.constant", columns=[n for n in self.names if n not in set(names)])
        )
        return replace(self, values=self.values[:, varies], names=names)


def numbers_of(table: Table, names: Sequence[str], parameter: str = "columns") -> Floats:
    values = np.empty((len(table), len(names)), order="F")
    for at, name in enumerate(names):
        values[:, at] = cells.numbers(table, name, parameter)
    return values


def read_measures(
    table: Table,
    wanted: Sequence[str],
    notes: list[Note],
    taken: Collection[str | None] = (),
) -> Measures:
    labelled_by, labels = row_labels(table)
    names = usable_columns(
        table, wanted, {*taken, None if wanted else labelled_by}, notes, numbers_only=True
    )
    weights = row_weights(table)
    notes += reading_notes(table, names)
    if not weights.all():
        notes.append(caution("measures.zero_weight", count=(weights == 0).sum()))
    values, every_row = numbers_of(table, names), np.ones(len(table), bool)
    measures = Measures(values, names, labels, weights, every_row, repeated_people(table))
    return measures.keeping(weights > 0)


def share_a_scale(values: Floats) -> bool:
    """Whether columns look like answers on one scale, as marks in several subjects do."""
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    return bool(low.max() <= high.min() and 3 * (high - low).min() >= high.max() - low.min())


def scale_ends(values: Floats) -> tuple[float, float]:
    """The lowest and highest rating, without the few that lie far from all the others, as codes
    and slips do.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low, high, gaps, below = (
        distinct[0],
        distinct[-1],
        np.diff(distinct),
        counts.cumsum()[:-1] / counts.sum(),
    )
    under, over = distinct[:-1], distinct[1:]
    sign_changes = (under < 0) & (over > 0) & (not (distinct % 1).any())
    tops = under[(below >= 1 - RARE) & (gaps > np.maximum(under - low, 2))]
    bottoms = over[(below <= RARE) & ((gaps > np.maximum(high - over, 2)) | sign_changes)]
    return float(bottoms.max(initial=low)), float(tops.min(initial=high))

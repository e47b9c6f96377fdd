"""Columns as the variables of a model: numbers, or categories as they come."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError, pick, suggest
from konomi.core.parallel import each
from konomi.core.result import Note, caution, reading
from konomi.core.tags import stored
from konomi.data import cells
from konomi.data.amounts import acts_as_codes
from konomi.data.codebook import Role, Source, Topic
from konomi.data.detect.wording import affirmative
from konomi.data.measures import (
    is_number,
    numbers_of,
    repeated_people,
    row_labels,
    row_weights,
    usable_columns,
)
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.data.values import Levels, level_key

USUAL_LEVELS, MOST_LEVELS, MOSTLY_EMPTY, MANY_ROWS = 60, 500, 0.5, 50_000
MOST_OUTCOMES, TELLING = 8, 9  # a squared t of 9 has a p-value of about 0.003


@stored("predictor")
@dataclass(frozen=True)
class Predictor:
    """A number, unless it has levels."""

    name: str
    levels: tuple[str, ...] = ()
    ordered: bool = False

    def read(self, table: Table, unknown_is_empty: bool = False) -> Floats:
        """Its values in another table."""
        column = table.column(self.name, "rows")
        if not self.levels:
            return numbers_of(table, [column], "rows")[:, 0]
        found, known = (
            cells.levels(table, column),
            {level_key(n): at for at, n in enumerate(self.levels)},
        )
        values = found.mapped((known.get(level_key(name), np.nan) for name in found.names), np.nan)
        if not unknown_is_empty and (new := np.isnan(values) & (found.codes >= 0)).any():
            row = cells.first(new)
            name = found.name_at(row)
            raise KonomiError(
                "sample.new_level",
                "rows",
                place=table.place(row, column),
                name=name,
                hint=suggest(name, self.levels),
            )
        return np.asarray(values, float)


class Values(NamedTuple):
    """A column's values, as a model takes them."""

    about: Predictor
    values: Floats  # numbers or level codes, with NaN for an empty cell

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def levels(self) -> tuple[str, ...]:
        return self.about.levels

    @property
    def codes(self) -> Ints:
        return np.nan_to_num(self.values, nan=-1).astype(np.intp)

    @property
    def varies(self) -> bool:
        return bool(np.fmax.reduce(self.values) > np.fmin.reduce(self.values))

    def keeping(self, kept: Bools) -> "Values":
        """Levels that no longer occur are dropped."""
        own = self._replace(values=self.values[kept])
        if not self.levels:
            return own
        used = Levels(own.codes, list(self.levels)).counts() > 0
        levels = tuple(level for level, flag in zip(self.levels, used, strict=True) if flag)
        return Values(
            replace(self.about, levels=levels), np.append(used.cumsum() - 1.0, np.nan)[own.codes]
        )


def read_values(table: Table, column: str, as_category: bool, parameter: str = "columns") -> Values:
    numeric = is_number(table, column)
    if numeric and not as_category:
        return Values(Predictor(column), numbers_of(table, [column], parameter)[:, 0])
    found = cells.levels(table, column)
    if len(found.names) > MOST_LEVELS:
        raise KonomiError(
            "sample.many_levels",
            parameter,
            column=column,
            count=len(found.names),
            limit=MOST_LEVELS,
        )
    predictor = Predictor(column, tuple(found.names), numeric or table.variable(column).ordered)
    return Values(predictor, found.mapped(np.arange(len(found.names), dtype=float), np.nan))


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that a model uses."""

    table: Table
    targets: list[Values]
    variables: list[Values]
    weights: Floats
    weighted: bool

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def labels(self) -> list[str]:
        return row_labels(self.table)[1]

    @cached_property
    def people(self) -> Ints | None:
        return repeated_people(self.table)

    @property
    def counts(self) -> dict[str, int]:
        return {"rows": len(self)} | (
            {} if self.people is None else {"respondents": int(self.people.max()) + 1}
        )

    def folds(self, count: int, seed: int) -> Ints:
        """A person's rows share a fold.

        Folds follow from the values, so the order of the rows is no matter.
        """
        random = np.random.default_rng(seed)
        if self.people is not None:
            return random.permutation(self.people.max() + 1)[self.people] % count
        key = np.zeros(len(self), np.uint64)
        for own in (*self.variables[: None if len(self) < MANY_ROWS else 3], *self.targets):
            codes = pd.factorize(own.values, sort=True)[0] + 1
            counts = np.bincount(codes)
            # A level is known by its count and a column by its levels' counts, so names are no
            # matter either.
            key += pd.util.hash_array(
                (counts[codes] if own.levels else codes)
                + len(self) * (counts @ counts + int(own is (*self.targets, None)[0]))
            )
        folds = np.empty(len(self), np.intp)
        folds[np.argsort(key, kind="stable")] = random.permutation(len(self)) % count
        return folds


def read_sample(
    table: Table,
    targets: Sequence[str],
    columns: Sequence[str],
    categorical: Collection[str] | None,
    notes: list[Note],
    classes: bool = False,
    keep_gaps: bool = False,
) -> Sample:
    """`categorical` is None if every column is. `classes` says that the targets are categories."""
    aims = [table.column(name, "target") for name in targets]
    siblings = [
        c
        for own in table.codebook.multiple.values()
        if set(aims) & set(own) and not columns
        for c in own
    ]
    names = usable_columns(table, columns, {*aims, *siblings}, notes, numbers_only=False)
    codes = set(names if categorical is None else table.columns_named(categorical, "categorical"))
    for name in [*aims, *(names if columns else ())]:
        is_category = name in codes or (classes and name in aims)
        if table.variable(name).has_stray_text and not is_category:
            cells.numbers(table, name, "columns")  # it names the cell
    wanted = [read_values(table, name, classes or name in codes, "target") for name in aims]
    if not columns:
        crowded = [
            n
            for n in names
            if (n in codes or not is_number(table, n)) and table[n].nunique() > USUAL_LEVELS
        ]
        if crowded:
            notes.append(caution("sample.crowded", columns=crowded, limit=USUAL_LEVELS))
        names = [name for name in names if name not in crowded]
    variables = each(lambda name: read_values(table, name, name in codes), names)
    weights = row_weights(table)
    people = repeated_people(table)
    variables = [_as_evidence_shows(table, one, wanted, people, notes) for one in variables]
    notes += reading_notes(table, [one.name for one in (*wanted, *variables) if not one.levels])
    notes += reading_notes(
        table, [one.name for one in (*wanted, *variables) if one.levels], scored=False
    )
    if not columns:
        notes += _telling_running_numbers(table, wanted)

    kept = weights > 0
    if not kept.all():
        notes.append(caution("measures.zero_weight", count=(~kept).sum()))
    for own in wanted:
        if (lost := kept & np.isnan(own.values)).any():
            notes.append(caution("sample.no_target", count=lost.sum(), column=own.name))
            kept = kept & ~lost
    gaps = {own.name: np.isnan(own.values) & kept for own in variables}
    if not keep_gaps:
        if not columns and (
            sparse := [n for n, own in gaps.items() if own.sum() > MOSTLY_EMPTY * kept.sum()]
        ):
            notes.append(caution("sample.mostly_empty", columns=sparse))
            variables = [own for own in variables if own.name not in sparse]
        worst = sorted(
            (own.name for own in variables if gaps[own.name].any()),
            key=lambda name: -gaps[name].sum(),
        )
        if worst:
            lost = np.any([gaps[name] for name in worst], axis=0)
            kept = kept & ~lost
            if kept.sum() < 3:
                raise KonomiError(
                    "measures.few_complete", "columns", count=kept.sum(), least=3, columns=worst[:5]
                )
            notes.append(
                caution("measures.incomplete", count=lost.sum(), kept=kept.sum(), columns=worst[:5])
            )
    if kept.sum() < 3:
        raise KonomiError("measures.few_rows", count=kept.sum(), least=3)
    if not kept.all():
        table, weights = table.keeping(kept), weights[kept]
        wanted, variables = ([own.keeping(kept) for own in part] for part in (wanted, variables))
    for own in wanted:
        if not own.varies:
            raise KonomiError("sample.constant_target", "target", column=own.name)
    useful = [
        own
        for own in variables
        if own.varies or (keep_gaps and 0 < gaps[own.name].sum() < len(weights))
    ]
    if flat := [own.name for own in variables if all(own is not other for other in useful)]:
        notes.append(caution("measures.constant", columns=flat))
    if not useful:
        raise KonomiError("measures.few_columns", "columns", count=0, least=1)
    notes.append(reading("sample.used", count=len(weights)))
    if numbers := [own.name for own in useful if not own.levels]:
        notes.append(reading("sample.numbers", columns=numbers))
    return Sample(table, wanted, useful, weights / weights.mean(), bool(table.weight))


def _outcomes(targets: Sequence[Values]) -> list[Floats]:
    """Each target as numbers: a category gives a 0/1 column for each of its first levels."""
    outcomes = []
    for target in targets:
        if not target.levels or target.about.ordered:
            outcomes.append(target.values)
        for code in range(
            min(len(target.levels), MOST_OUTCOMES) if not target.about.ordered else 0
        ):
            outcomes.append(np.where(np.isnan(target.values), np.nan, target.values == code))
    return outcomes


def _as_evidence_shows(
    table: Table,
    predictor: Values,
    targets: Sequence[Values],
    people: Ints | None,
    notes: list[Note],
) -> Values:
    """Whole numbers that nothing declares to be amounts, and that plainly do not act as such."""
    if predictor.levels or not table.variable(predictor.name).may_be_codes:
        return predictor
    if not any(acts_as_codes(predictor.values, own, people) for own in _outcomes(targets)):
        return predictor
    if table.variable(predictor.name).source(Topic.KIND) is Source.DECLARED:
        notes.append(caution("codebook.line_as_declared", column=predictor.name))
        return predictor
    notes.append(caution("codebook.acts_as_codes", column=predictor.name))
    categories = read_values(table, predictor.name, as_category=True)
    return categories._replace(about=replace(categories.about, ordered=False))


def _telling_running_numbers(table: Table, targets: Sequence[Values]) -> list[Note]:
    """A running number was left out as an ID. If the target follows it, it may be time."""
    notes = []
    for variable in table.codebook:
        if (
            variable.role is Role.ID
            and Topic.ROLE in variable.doubts
            and variable.name in table.frame
        ):
            numbers = table[variable.name].astype(float)
            correlations = (
                numbers.corr(pd.Series(outcome))
                for outcome in _outcomes(targets)
                if np.nanstd(outcome) > 0
            )
            if any(r**2 * len(table) > TELLING * (1 - r**2) for r in correlations):
                notes.append(Note("caution", variable.doubts[Topic.ROLE]))
    return notes


def require_number(sample: Sample) -> Floats:
    """The targets, a column each."""
    for own in sample.targets:
        if own.levels:
            # It names the cell, or asks for the order.
            cells.numbers(sample.table, own.name, "target")
            raise KonomiError("sample.target_is_category", "target", column=own.name)
    return np.column_stack([own.values for own in sample.targets])


def event_of(target: Values, named: str | None) -> int:
    """The level of interest: the one named, or a yes, or the one that is no denial, or else the
    highest or rarest.
    """
    levels = target.levels
    if named is not None:
        return levels.index(pick(named, levels, "choice.no_level", "event", attribute=target.name))
    if len(levels) == 2 and (yes := affirmative(*levels)):
        return levels.index(yes)
    return len(levels) - 1 if target.about.ordered else int(np.bincount(target.codes).argmin())

"""One column as an attribute: linear or categorical, with its levels or its range."""

import difflib
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.coding import Attribute
from konomi.choice.usual_values import Tally
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import NO_ANSWER
from konomi.data import cells
from konomi.data.codebook import Kind as VariableKind
from konomi.data.table import Table
from konomi.data.values import Levels, quantity

MOST_LEVELS = 200
RARER_THAN = 20  # times, beside the commonest level

Kind = Literal["linear", "categorical", None]


class AttributeValues(NamedTuple):
    """An attribute, and its value for each product."""

    attribute: Attribute
    values: Any  # level codes with -1 for an empty cell, or numbers with NaN
    slips: tuple[float, ...] = ()  # rare amounts far from the rest

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def empty(self) -> Bools:
        return np.asarray(self.values < 0 if self.attribute.levels else np.isnan(self.values))

    def changed(self, **fields: Any) -> "AttributeValues":
        return self._replace(attribute=replace(self.attribute, **fields))

    def with_level(self, name: str, rows: Bools) -> "AttributeValues":
        levels = self.attribute.levels
        attribute = replace(self.attribute, levels=(*levels, name), numbers=())
        return AttributeValues(attribute, np.where(rows, np.int16(len(levels)), self.values))


def read_attribute(table: Table, column: str, kind: Kind = None) -> AttributeValues:
    """Numbers are linear and the rest categorical, as the codebook says unless `kind` does."""
    variable, decimal = table.variable(column), table.decimal
    declared = kind == "categorical" or isinstance(table[column].dtype, pd.CategoricalDtype)
    is_number = variable.kind in (VariableKind.NUMBER, VariableKind.RANK) or variable.is_option
    if kind == "linear" or (not declared and (is_number or variable.has_stray_text)):
        return _linear(table, column, variable.unit or _unit_of(table, column))
    found = cells.levels(table, column)
    amounts = [quantity(name, decimal) for name in found.names]
    if len(found.names) > MOST_LEVELS:
        count = len(found.names)
        raise KonomiError(
            "choice.many_levels", "ignore", column=column, count=count, limit=MOST_LEVELS
        )
    attribute = Attribute(name=column, levels=tuple(found.names))
    units = {amount and amount.unit for amount in amounts}
    if None in units or len(units - {""}) > 1:
        if not declared:
            _refuse_misspelling(table, column, found)
        return AttributeValues(attribute, found.codes)
    # `1,980円` and `1980円` are one level.
    numbers = [amount.number for amount in amounts if amount]
    name_of = dict(zip(numbers, found.names, strict=True))
    found = found.renumbered(map(list(name_of).index, numbers), list(name_of.values()))
    unit = max(filter(None, units), default="")
    tally = Tally.joined([Tally(np.array([*name_of], float), found.counts().astype(float))])
    return AttributeValues(
        replace(attribute, levels=(*found.names,), numbers=(*name_of,), unit=unit),
        found.codes,
        () if declared else (*tally.slips().tolist(),),
    )


def _unit_of(table: Table, column: str) -> str:
    if pd.api.types.is_numeric_dtype(table[column]):
        return ""
    amounts = (quantity(name, table.decimal) for name in cells.levels(table, column).names)
    return max((amount.unit for amount in amounts if amount), default="")


def rare_levels(found: Levels) -> list[int]:
    counts = found.counts()
    return np.flatnonzero((counts <= 2) & (RARER_THAN * counts <= counts.max(initial=0))).tolist()


def _refuse_misspelling(table: Table, column: str, found: Levels) -> None:
    """A stray spelling would get an extreme part-worth, and its attribute all the importance."""
    rare = rare_levels(found)
    usual = [name for code, name in enumerate(found.names) if code not in rare]
    for code in rare:
        name = found.names[code]
        for meant in difflib.get_close_matches(name, usual, n=1, cutoff=0.7):
            place = table.place(cells.first(found.codes == code), column)
            raise KonomiError(
                "choice.misspelt", "categorical", place=place, name=name, meant=meant, column=column
            )


def _linear(table: Table, column: str, unit: str) -> AttributeValues:
    values = cells.numbers(table, column, "categorical", "choice.or_categorical")
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    attribute = Attribute(name=column, unit=unit, deviation=_deviation(values, (low + high) / 2))
    if (low, high) == (0, 1) and not ((values > 0) & (values < 1)).any():
        return AttributeValues(replace(attribute, numbers=(0.0, 1.0)), values)
    tally = Tally.of(values)
    return AttributeValues(with_range(attribute, tally), values, (*tally.slips().tolist(),))


def with_range(attribute: Attribute, tally: Tally) -> Attribute:
    low, high = tally.usual_range()
    extremes = (*tally.values[:1].tolist(), *tally.values[-1:].tolist())
    return replace(
        attribute, low=low, high=high, extremes=() if extremes == (low, high) else extremes
    )


def _deviation(values: Floats, centre: float) -> float:
    moved = values - centre
    if np.isnan(total := moved.sum()):
        moved = moved[~np.isnan(moved)]
        total = moved.sum()
    count = max(len(moved), 1)
    return rounded_deviation(moved @ moved / count - (total / count) ** 2)


def rounded_deviation(variance: float) -> float:
    """So that the order of the rows cannot reach a Markov chain through the last digit."""
    return float(f"{np.sqrt(max(variance, 0)):.8g}")


def read_background(table: Table, column: str, kind: Kind, parameter: str) -> AttributeValues:
    """A respondent's or task's variable. No answer is a category of its own, but is no number."""
    variable = read_attribute(table, column, kind).changed(role="context")
    if variable.empty.any():
        if not variable.attribute.levels:
            place = table.place(cells.first(variable.empty), column)
            raise KonomiError("choice.background_missing", parameter, place=place, column=column)
        variable = variable.with_level(NO_ANSWER, variable.empty)
    return variable

"""New tasks, read in the terms of a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice import indicators
from konomi.choice.coding import Attribute, Coding
from konomi.choice.layouts import answers, empty_products, level_names, names
from konomi.choice.layouts.long import long_offers
from konomi.choice.layouts.offers import Ids, Offers
from konomi.choice.layouts.recognise import Layout
from konomi.choice.layouts.wide import wide_offers
from konomi.choice.read import ChoiceData
from konomi.choice.tasks import Tasks
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError, fold, suggest
from konomi.core.messages import NO_ANSWER, NONE, NOT_SHOWN, OTHER
from konomi.data import cells
from konomi.data.headings import same_name, usually_called
from konomi.data.selection import identify, select
from konomi.data.sources import open_table
from konomi.data.table import Table
from konomi.data.values import Levels, quantity


@dataclass(frozen=True, eq=False)
class NewTasks:
    tasks: Tasks
    has_respondents: bool
    listed: Offers  # as the user gave them, unavailable ones included
    offered: Bools  # which of those are in `tasks`
    source_row: Ints  # of each of those

    @property
    def ids(self) -> pd.Index:
        return self.tasks.offers.person.values[self.tasks.respondent_codes]

    def labelled(self, blocks: Sequence[Floats]) -> pd.DataFrame:
        """Probabilities with their IDs, in the order of the user's own rows."""
        listed = self.listed
        person, task = (
            ids.values[listed.spread(ids.codes)] for ids in (listed.person, listed.task)
        )
        alternative = listed.of_products(listed.alternative.codes.astype(int), -1)
        probability, outside = np.zeros(len(task)), np.zeros(len(task), bool)
        probability[self.offered] = np.concatenate(blocks)
        outside[self.offered] = self.tasks.offers.of_products(self._outside_the_data(), False)
        frame = pd.DataFrame(
            {
                **({"respondent": person} if self.has_respondents else {}),
                "task": task if self.has_respondents or len(listed.task.values) > 1 else person,
                "alternative": pd.Index([*listed.alternative.names, NONE])[alternative],
                "probability": probability,
                "extrapolated": outside,
            }
        )
        return frame.take(np.argsort(self.source_row, kind="stable")).reset_index(drop=True)

    def _outside_the_data(self) -> Bools:
        outside = np.zeros(len(self.tasks.offers.products), bool)
        for name, attribute in self.tasks.coding.attributes.items():
            if attribute.role == "attribute" and not attribute.levels:
                values, (low, high) = self.tasks.values[name], attribute.observed_range
                outside |= (values < low) | (values > high)
        return outside


def _column(table: Table, fitted: str | None, *usual_keys: str) -> str | None:
    """The column that is named as it was in the fitted data, or else has a usual name."""
    return same_name(table.columns, fitted) or usually_called(table.columns, *usual_keys)


def read_new_tasks(source: Any, coding: Coding, layout: Layout, none: bool | None) -> NewTasks:
    if isinstance(source, ChoiceData):
        if source.layout.kind == "design":
            raise KonomiError("choice.predict_from_design", "tasks")
        source = select(identify(source.source, source.options), source.options)
    table = open_table(source)
    respondent = _column(table, layout.respondent)
    if not respondent and _column(table, layout.task, "names.task"):
        respondent = usually_called(table.columns, "names.person") or names.column_for(
            table, "version"
        )
    listed = _offers(table, respondent, coding, layout)
    rows = listed.product if listed.products is table else listed.spread(listed.row)
    coded = {
        column: codes
        for fitted, codes in layout.level_names.items()
        if (column := _column(listed.products, fitted))
        and _holds_codes(listed.products, column, codes)
    }
    products = level_names.name_levels(listed.products, coded)
    listed = replace(listed, products=products)

    features = [a for a in coding.attributes.values() if a.role == "attribute"]
    columns = [products.column(c, "tasks") for a in features for c in a.indicators or [a.name]]
    fitted_products = [
        level for a in coding.attributes.values() if a.role == "alternative" for level in a.levels
    ]
    is_none = empty_products.named_none(listed, layout.none, fitted_products)
    if layout.none_is_zeros:
        is_none |= empty_products.empty_rows(products, columns, or_zero=True)
    if (none or is_none.any()) and NONE not in coding.attributes:
        raise KonomiError("choice.model_has_no_none", "none")
    if (layout.none_added if none is None else none) and not is_none.any():
        rows = np.insert(rows, listed.start[1:], np.maximum.reduceat(rows, listed.start[:-1]))
        listed = listed.with_none(np.zeros(len(listed.row), bool))

    on_offer = np.where(is_none, none is not False, ~empty_products.unoffered(listed, columns))
    if available := _column(products, layout.available):
        on_offer &= answers.availability(listed, available)
    offered = listed.of_products(on_offer, True)
    offers = empty_products.as_none(listed, is_none).keeping_offers(offered).compact()
    if (empty := offers.sizes == 0).any():
        raise KonomiError("choice.nothing_offered", "tasks", place=offers.place(cells.first(empty)))
    tasks = Tasks(offers, coding, _values(offers, coding))
    return NewTasks(tasks, respondent is not None, listed, offered, rows)


def _holds_codes(table: Table, column: str, codes: Mapping[str, str]) -> bool:
    return set(cells.levels(table, column).names) <= {"0", *codes}


def _offers(table: Table, respondent: str | None, coding: Coding, layout: Layout) -> Offers:
    person = Ids.of(table, respondent, "tasks") if respondent else None
    task = _column(table, layout.task, "names.task")
    if layout.wide and any(_column(table, column) for column in layout.wide.used):
        needed = {c for a in coding.attributes.values() for c in (a.name, *a.indicators)}
        runs = {
            stem: tuple(column and table.column(column, "tasks") for column in run)
            for stem, run in layout.wide.columns.items()
            if stem in needed or (stem == layout.available and any(_column(table, c) for c in run))
        }
        return wide_offers(table, person, task, replace(layout.wide, columns=runs))
    alternative = _column(table, layout.alternative, "names.alternative", "names.new_alternative")
    constants = [a for a in coding.attributes.values() if a.role == "alternative"]
    if alternative is None and constants:
        known = set(map(fold, constants[0].levels))
        holding = (c for c in table.columns if known & set(map(fold, cells.levels(table, c).names)))
        if (alternative := next(holding, None)) is None:
            raise KonomiError("choice.needs_alternative", "tasks", names=constants[0].levels)
    return long_offers(table, person, task, alternative)


def _values(offers: Offers, coding: Coding) -> dict[str, Any]:
    products = offers.products
    values: dict[str, Any] = {}
    for name, attribute in coding.attributes.items():
        if attribute.role == "context":
            values[name] = background_values(offers, attribute)
        elif attribute.indicators:
            columns = [products.column(column, "tasks") for column in attribute.indicators]
            codes = indicators.group_codes(products, columns)
            values[name] = _filled(codes, attribute, OTHER)
        elif attribute.presence_of:
            values[name] = np.isnan(values[attribute.presence_of]).astype(float)
        elif attribute.role == "attribute":
            values[name] = _filled(_cells(products, attribute), attribute, NOT_SHOWN)
        elif attribute.role == "position":
            # Products with names of their own stand in no position, and get the average one.
            known = set(map(fold, attribute.levels))
            placed = known >= set(map(fold, offers.alternative.names))
            values[name] = (
                _codes(offers.alternative, attribute, products)
                if placed
                else np.full(len(products), -1)
            )
        elif attribute.role == "alternative":
            values[name] = _codes(offers.alternative, attribute, products)
    excused = {attribute.presence_of for attribute in coding.attributes.values()}
    for name, attribute in coding.attributes.items():
        if attribute.role == "attribute" and name not in excused and not attribute.partial:
            empty = values[name] < 0 if attribute.levels else np.isnan(values[name])
            if attribute.owner:
                empty &= np.array(attribute.shown_for)[values[attribute.owner]]
            if empty.any():
                column = products.column((*attribute.indicators, name)[0], "tasks")
                raise KonomiError(
                    "io.empty_cell", "tasks", place=products.place(cells.first(empty), column)
                )
    return values


def background_values(offers: Offers, attribute: Attribute) -> Any:
    """A respondent's or task's variable, for each task."""
    table = offers.answers
    values = _filled(_cells(table, attribute), attribute, NO_ANSWER)[offers.row]
    if (empty := values < 0 if attribute.levels else np.isnan(values)).any():
        place = table.place(offers.row[cells.first(empty)], table.column(attribute.name, "tasks"))
        raise KonomiError("io.empty_cell", "tasks", place=place)
    return values


def _filled(values: Any, attribute: Attribute, empty_level: str) -> Any:
    if empty_level not in attribute.levels:
        return values
    return np.where(values < 0, attribute.levels.index(empty_level), values)


def _cells(table: Table, attribute: Attribute) -> Any:
    column = table.column(attribute.name, "tasks")
    if not attribute.levels:
        return cells.numbers(table, column, "tasks")
    return _codes(cells.levels(table, column), attribute, table, column)


def _codes(found: Levels, attribute: Attribute, table: Table, column: str | None = None) -> Any:
    code_of: dict[Any, int] = {fold(level): code for code, level in enumerate(attribute.levels)}
    for code, number in enumerate(attribute.numbers):
        code_of |= {(number, ""): code, (number, attribute.unit): code}
    amounts = (quantity(name, table.decimal) for name in found.names)
    by_level = (
        code_of.get(fold(n), code_of.get(a, -2)) for n, a in zip(found.names, amounts, strict=True)
    )
    codes = found.mapped(by_level, -1)
    if (codes == -2).any():
        row = cells.first(codes == -2)
        raise KonomiError(
            "choice.unknown_level",
            "tasks",
            place=table.place(row, column),
            name=found.name_at(row),
            attribute=attribute.name,
            hint=suggest(found.name_at(row), attribute.levels),
        )
    return codes

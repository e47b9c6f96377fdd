"""A file of products, read in the terms of a fitted model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from konomi.choice import indicators
from konomi.choice.coding import Attribute, Coding
from konomi.choice.layouts import level_names, names
from konomi.choice.layouts.recognise import Layout
from konomi.choice.menu import Menu, has_amounts, option_name
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError, fold, suggest
from konomi.core.messages import NOT_SHOWN, OTHER
from konomi.core.result import Note, caution
from konomi.data import cells
from konomi.data.detect.no_answers import is_placeholder
from konomi.data.headings import same_name, usually_called
from konomi.data.table import Table
from konomi.data.values import label, quantity

# What a file of products may say besides their attributes, and the vocabulary's names for each.
EXTRAS = {
    "availability": "names.distribution",
    "base_share": "names.share",
    "cost": "names.cost",
    "ours": "names.ours",
}
MOST_PRODUCTS = 200


@dataclass(frozen=True, eq=False)
class Products:
    """An extra that the file does not give is NaN."""

    menu: Menu  # with every value that these products have
    names: tuple[str, ...]
    options: Ints
    availability: Floats
    base_share: Floats
    cost: Floats
    ours: Bools
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def none(cls, menu: Menu) -> "Products":
        return cls(
            menu, (), np.zeros((0, len(menu.values)), int), *np.zeros((3, 0)), np.zeros(0, bool)
        )  # type: ignore[call-arg]

    def adding(self, names: list[str], options: Ints, cost: Floats) -> "Products":
        """New products of our own, ahead of the others."""
        ones = np.ones(len(names))
        return replace(
            self,
            names=(*names, *self.names),
            options=np.vstack([options, self.options]),
            availability=np.append(ones, self.availability),
            base_share=np.append(ones * np.nan, self.base_share),
            cost=np.append(cost, self.cost),
            ours=np.append(ones > 0, self.ours),
        )


def read_products(table: Table, menu: Menu, layout: Layout, extrapolate: bool) -> Products:
    coding = menu.coding
    table, values, used = read_values(table, menu, layout, "products")
    if len(table) > MOST_PRODUCTS:
        raise KonomiError("market.many_products", "products", count=len(table), limit=MOST_PRODUCTS)
    notes = _outside(table, coding, values, extrapolate)
    free = replace(table, frame=table.frame.drop(columns=list(used)))
    found = {name: usually_called(free.columns, key) for name, key in EXTRAS.items()}
    others = [column for column in free.columns if column not in found.values()]
    named = usually_called(free.columns, "names.product_name") or next(
        (c for c in others[:1] if c == table.columns[0]), None
    )
    if unused := [column for column in others if column != named]:
        notes.append(caution("market.unused", columns=unused))
    brand = next((a for a in coding.attributes.values() if a.role == "alternative"), None)
    if named:
        cells.require_filled(table, named, "products")
        called = list(map(label, table[named]))
    elif brand and len(set(values[brand.name])) == len(table):
        called = [option_name(brand, value) for value in values[brand.name]]
    else:
        called = [str(number + 1) for number in range(len(table))]
    if twice := [row for row, name in enumerate(called) if name in called[:row]]:
        raise KonomiError(
            "market.name_twice", "products", place=table.place(twice[0]), name=called[twice[0]]
        )

    empty = np.full(len(table), np.nan)
    fractions = [
        fraction(table, found[n], "products") if found[n] else empty
        for n in ("availability", "base_share")
    ]
    menu = menu.including(values)  # type: ignore[arg-type]
    return Products(
        menu,
        tuple(called),
        menu.numbered(values),
        availability=np.nan_to_num(fractions[0], nan=1),
        base_share=fractions[1],
        cost=cells.numbers(table, found["cost"], "products") if found["cost"] else empty,
        ours=(cells.flags(table, found["ours"], "products") if found["ours"] else empty) == 1,
        notes=(*table.notes, *notes),
    )


def fraction(table: Table, column: Any, parameter: str) -> Floats:
    """Fractions, or percentages if any has a % sign or is above 1."""
    values = cells.numbers(table, column, parameter)
    if np.nanmax(values, initial=0) > 1 or any(
        "%" in fold(n) for n in cells.levels(table, column).names
    ):
        values = values / 100
    if (wrong := (values < 0) | (values > 1)).any():
        raise KonomiError(
            "market.bad_fraction", parameter, place=table.place(cells.first(wrong), column)
        )
    return values


def read_values(
    table: Table, menu: Menu, layout: Layout, parameter: str
) -> tuple[Table, dict[str, Floats], set[str]]:
    """The table without any row for None, each attribute's values, and the columns that held
    them.
    """
    table = table.keeping(~none_rows(table, menu))
    values, used = {}, set()
    for name in menu.values:
        attribute = menu.coding.attributes[name]
        columns = [same_name(table.columns, column) for column in attribute.indicators]
        if columns and all(columns):
            codes = indicators.group_codes(table, columns)  # type: ignore[arg-type]
            other = attribute.levels.index(OTHER) if OTHER in attribute.levels else np.nan
            values[name] = np.where(codes < 0, other, codes).astype(float)
            used |= set(filter(None, columns))
        else:
            column = _column_of(table, attribute, parameter)
            values[name] = _values(
                table, column, attribute, layout.level_names.get(name, {}), parameter
            )
            used.add(column)
    lacking, excused = (
        menu.lacking(values),
        {a.presence_of for a in menu.coding.attributes.values()},
    )
    for name, own in values.items():
        own[lacking.get(name, False)] = menu.values[name][0]
        if name not in excused and not menu.coding.attributes[name].partial and np.isnan(own).any():
            place = table.place(cells.first(np.isnan(own)), same_name(table.columns, name))
            raise KonomiError("io.empty_cell", parameter, place=place)
    return table, values, used


def none_rows(table: Table, menu: Menu) -> Bools:
    column = usually_called(table.columns, "names.product_name", "names.alternative")
    if column is None or menu.none is None:
        return np.zeros(len(table), bool)
    found = cells.levels(table, column)
    # A brand of the model may be called Nothing.
    brands = {
        fold(level)
        for attribute in menu.coding.attributes.values()
        if attribute.role == "alternative"
        for level in attribute.levels
    }
    is_none = (names.means_none(name) and fold(name) not in brands for name in found.names)
    return np.asarray(found.mapped(is_none, False))


def _column_of(table: Table, attribute: Attribute, parameter: str) -> str:
    """Brands may be under any heading, since the fit had none for them."""
    if column := same_name(table.columns, attribute.name):
        return column
    if attribute.role == "alternative" or attribute.indicators:
        known = set(map(fold, attribute.levels))
        matches = {c: np.mean([fold(label(v)) in known for v in table[c]]) for c in table.columns}
        if max(matches.values()) == 0:
            raise KonomiError("choice.needs_alternative", parameter, names=attribute.levels)
        return max(reversed(matches), key=lambda column: matches[column])
    return table.column(attribute.name, parameter)


def _values(
    table: Table, column: str, attribute: Attribute, code_names: Any, parameter: str
) -> Floats:
    if attribute.is_binary:
        return cells.flags(table, column, parameter).copy()
    if not attribute.levels:
        return cells.numbers(table, column, parameter).copy()
    found = cells.levels(table, column)
    own = attribute.numbers or range(len(attribute.levels))
    value_of = {
        fold(level): float(value) for level, value in zip(attribute.levels, own, strict=True)
    }
    if (
        code_names
        and set(found.names) <= {"0", *code_names}
        and not set(map(fold, found.names)) <= set(value_of)
    ):
        found = cells.levels(level_names.name_levels(table, {column: code_names}), column)

    def value(text: str) -> float:
        amount = quantity(text, table.decimal)
        if (
            fold(text) not in value_of
            and attribute.numbers
            and amount
            and amount.unit in ("", attribute.unit)
        ):
            return amount.number
        return value_of.get(fold(text), np.nan if is_placeholder(text) else np.inf)

    values = found.mapped(map(value, found.names), value_of.get(NOT_SHOWN, np.nan))
    if np.isinf(values).any():
        row = cells.first(np.isinf(values))
        facts = {
            "name": found.name_at(row),
            "attribute": attribute.name,
            "hint": suggest(found.name_at(row), attribute.levels),
        }
        raise KonomiError(
            "choice.unknown_level", parameter, place=table.place(row, column), **facts
        )
    return np.asarray(values)


def usual_values(attribute: Attribute) -> Floats:
    """Levels, or the ends of a range, without what the data showed too seldom to judge."""
    if not attribute.levels:
        return np.array([attribute.low, attribute.high])
    values = np.array(attribute.numbers or range(len(attribute.levels)), float)
    return np.delete(values, list(attribute.rare))


def usual_options(menu: Menu) -> dict[str, Bools]:
    """For each attribute, the options that lie among its usual values."""

    def is_usual(attribute: Attribute, values: Floats) -> Bools:
        usual = usual_values(attribute)
        if not has_amounts(attribute):
            return np.isin(values, usual)
        return np.asarray((usual.min() <= values) & (values <= usual.max()))

    return {name: is_usual(menu.coding.attributes[name], own) for name, own in menu.values.items()}


def _outside(table: Table, coding: Coding, values: dict[str, Floats], allowed: bool) -> list[Note]:
    notes = []
    for name, own in values.items():
        if has_amounts(coding.attributes[name]):
            low, high = coding.attributes[name].observed_range
            margin = 1e-6 * (high - low)
            if (beyond := (own < low - margin) | (own > high + margin)).any():
                row = cells.first(beyond)
                facts = {
                    "place": table.place(row),
                    "name": name,
                    "value": own[row],
                    "low": low,
                    "high": high,
                }
                if not allowed:
                    raise KonomiError("market.outside", "extrapolate", **facts)
                notes.append(caution("market.extrapolated", **facts))
    return notes

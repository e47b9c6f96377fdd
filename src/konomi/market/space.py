"""The products that may be proposed, and what a sale of each brings."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from konomi.choice import rules
from konomi.choice.menu import Menu, has_amounts
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError, pick
from konomi.data import cells
from konomi.data.headings import usually_called
from konomi.data.table import Table
from konomi.data.values import label


@dataclass(frozen=True, eq=False)
class Space:
    menu: Menu
    allowed: list[Ints]  # each attribute's options
    prohibited: list[rules.Condition]
    costs: list[Floats]  # of each option
    base_cost: float
    price: str | None
    aim: str  # share, revenue or profit

    @property
    def size(self) -> int:
        """Before prohibitions."""
        return math.prod(map(len, self.allowed))

    def allowed_of(self, name: str) -> Ints:
        return self.allowed[list(self.menu.values).index(name)]

    def offers(self, products: Ints) -> Bools:
        """Which of these rows of options keep to what is allowed and prohibited."""
        codes = self.codes(list(products.T))
        found = [np.isin(own, [*ok, -1]) for own, ok in zip(codes, self.allowed, strict=True)]
        by_name = dict(zip(self.menu.values, codes, strict=True))
        found += [~rules.meets(condition, by_name) for condition in self.prohibited]
        return np.asarray(np.all(found, axis=0))

    @cached_property
    def _owned(self) -> list[tuple[int, int, Bools]]:
        """Each attribute that some products lack, its owner, and the owner's options that lack
        it.
        """
        names, found = list(self.menu.values), []
        for at, name in enumerate(names):
            if (owner := self.menu.coding.attributes[name].owner) in names:
                found.append(
                    (at, names.index(owner), self.menu.lacking({**self.menu.values})[name])
                )
        return found

    def codes(self, options: Any) -> list[Any]:
        """For each attribute an array of options, which broadcast; with -1 where it is lacking."""
        codes = list(options)
        for at, owner, lacks in self._owned:
            codes[at] = np.where(lacks[options[owner]], -1, options[at])
        return codes

    def permitted(self, options: Any) -> Any:
        """Of products that differ only in an attribute that they lack, one stands for all."""
        codes, found = dict(zip(self.menu.values, self.codes(options), strict=True)), True
        for condition in self.prohibited:
            found = found & ~rules.meets(condition, codes)
        for at, owner, lacks in self._owned:
            found = found & ~(lacks[options[owner]] & (options[at] != self.allowed[at][0]))
        return found

    def cost(self, options: Any) -> Any:
        parts = zip(self.costs, self.codes(options), strict=True)
        return sum((np.append(own, 0)[code] for own, code in parts if own.any()), self.base_cost)

    def value(self, options: Any) -> Any:
        if self.aim == "share" or self.price is None:
            return 1.0
        price = self.menu.values[self.price][options[list(self.menu.values).index(self.price)]]
        return price - self.cost(options) if self.aim == "profit" else price


def read_costs(table: Table, menu: Menu) -> list[Floats]:
    """Rows of attribute, level and cost. With no level, the cost is for one unit of an amount."""
    attribute, level, cost = (
        usually_called(table.columns, f"names.{part}") or table.column(part, "costs")
        for part in ("attribute", "level", "cost")
    )
    cells.require_filled(table, cost, "costs")
    costs, seen = {name: np.zeros(len(values)) for name, values in menu.values.items()}, set()
    rows = zip(
        table[attribute].ffill(),
        table[level],
        table[level].isna(),
        cells.numbers(table, cost, "costs"),
        strict=True,
    )
    for row, (given, text, blank, amount) in enumerate(rows):
        name = pick(label(given), menu.values, "choice.no_attribute", "costs")
        if blank and not has_amounts(menu.coding.attributes[name]):
            raise KonomiError("io.empty_cell", "costs", place=table.place(row, level))
        option = -1 if blank else rules.level_index(label(text), name, menu.options[name], "costs")
        if (name, option) in seen:
            raise KonomiError("ideal.cost_twice", "costs", place=table.place(row))
        seen.add((name, option))
        costs[name] += amount * (
            np.nan_to_num(menu.values[name]) if blank else np.arange(len(costs[name])) == option
        )
    for name, own in costs.items():  # an amount between two with costs gets a cost between theirs
        listed = sorted(
            (menu.values[name][option], option)
            for other, option in seen
            if other == name and option >= 0
        )
        attribute_of = menu.coding.attributes[name]
        if len(listed) > 1 and has_amounts(attribute_of):
            between = ~np.isin(
                menu.values[name], attribute_of.numbers if attribute_of.levels else ()
            )
            own[between] = np.interp(
                menu.values[name], [value for value, _ in listed], own[[o for _, o in listed]]
            )[between]
    return list(costs.values())

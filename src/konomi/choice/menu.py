"""The products that a model can describe, as a menu of options for each attribute."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from konomi.choice.coding import Attribute, Coding
from konomi.core.arrays import Floats, Ints
from konomi.core.attachments import WhatIf
from konomi.core.messages import NONE, NOT_SHOWN, say
from konomi.core.numbers import plain

STEPS = 8  # about this many across a linear attribute's range
SPARE_PRODUCTS = 5


def round_values(attribute: Attribute) -> list[float]:
    """The ends of a linear attribute's usual values, and round numbers between them."""
    if attribute.is_binary:
        return [0.0, 1.0]
    low, high = attribute.low, attribute.high
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / STEPS))
    step = steps[np.abs(np.log(steps * STEPS / (high - low))).argmin()]
    step = max(step, 1) if low % 1 == high % 1 == 0 and high - low > 1 else step
    inner = step * np.arange(np.floor(low / step + 1.01), np.ceil(high / step - 0.01))
    return [low, *(float(f"{value:.12g}") for value in inner), high]


def has_amounts(attribute: Attribute) -> bool:
    return not attribute.levels or bool(attribute.numbers)


def option_name(attribute: Attribute, value: float) -> str:
    if np.isnan(value):
        return NOT_SHOWN
    if not has_amounts(attribute):
        return attribute.levels[int(value)]
    if attribute.levels and value in attribute.numbers:
        return attribute.levels[attribute.numbers.index(value)]
    sign = re.match(r"(?:[a-z]{0,2}\$|[€£¥])?", attribute.unit)
    before = sign[0] if sign else ""
    after = attribute.unit.removeprefix(before)
    return before.upper() + plain(value) + " " * (len(after) > 3 and after.isascii()) + after


def _columns(attribute: Attribute, values: Floats) -> Floats:
    """Between two levels with amounts, a blend of both. Beyond them, the last slope goes on."""
    if not attribute.levels:
        return attribute.columns(values)
    if not attribute.numbers:
        return attribute.columns(np.nan_to_num(values, nan=-1).astype(int))
    order, absent = np.argsort(attribute.numbers), np.isnan(values)
    amounts = np.array(attribute.numbers)[order]
    below = np.clip(np.searchsorted(amounts, values) - 1, 0, len(amounts) - 2)
    part = np.nan_to_num((values - amounts[below]) / (amounts[below + 1] - amounts[below]))
    lower, upper = (attribute.columns(np.where(absent, -1, order[below + n])) for n in (0, 1))
    return lower + part * (upper - lower)


@dataclass(frozen=True, eq=False)
class Menu:
    """A product is a row of option numbers.

    An option's value is its amount, or else its level's code.
    """

    coding: Coding
    values: Mapping[str, Floats]

    @classmethod
    def of(cls, coding: Coding) -> "Menu":
        def usual(attribute: Attribute) -> Any:
            if not attribute.levels:
                return round_values(attribute)
            return attribute.numbers or range(len(attribute.levels))

        attributes = (a for a in coding.attributes.values() if a.describes_product)
        return cls(coding, {a.name: np.array(usual(a), float) for a in attributes})

    @cached_property
    def options(self) -> dict[str, tuple[str, ...]]:
        attributes = self.coding.attributes
        return {
            n: tuple(option_name(attributes[n], v) for v in own) for n, own in self.values.items()
        }

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.values.values()))

    def including(self, more: Mapping[str, Sequence[float]]) -> "Menu":
        merged = {
            n: np.unique(np.append(own, more[n])) for n, own in self.values.items() if n in more
        }
        return replace(self, values={**self.values, **merged})

    def numbered(self, values: Mapping[str, Floats]) -> Ints:
        """Products whose values are all on the menu."""
        same = (
            np.isclose(values[n][:, None], own, 0, 0, equal_nan=True)
            for n, own in self.values.items()
        )
        return np.column_stack([found.argmax(axis=1) for found in same])

    def values_of(self, products: Ints) -> dict[str, Floats]:
        return {
            n: own[column] for (n, own), column in zip(self.values.items(), products.T, strict=True)
        }

    def lacking(self, values: Mapping[str, Floats]) -> dict[str, Any]:
        """For each attribute that only some products have, which of these lack it."""
        found = {}
        for name in self.values:
            attribute = self.coding.attributes[name]
            if attribute.owner and attribute.owner in self.values:
                owner = self.coding.attributes[attribute.owner]
                levels = np.array(owner.numbers or range(len(owner.levels)))
                found[name] = np.isin(values[owner.name], levels[~np.array(attribute.shown_for)])
        return found

    def design_of(self, values: Mapping[str, Floats]) -> Floats:
        """One row for each product."""
        count, lacking, columns = len(next(iter(values.values()))), self.lacking(values), {}
        for name, attribute in self.coding.attributes.items():
            if name in values:
                columns[name] = np.where(
                    lacking.get(name, False), 0, _columns(attribute, values[name])
                )
            elif attribute.presence_of:
                columns[name] = np.isnan(values[attribute.presence_of])[None].astype(float)
            else:  # a product stands in no position, and is not None
                columns[name] = attribute.average[:, None].repeat(count, axis=1)
        return self.coding.design(columns).T

    def design(self, products: Ints) -> Floats:
        return self.design_of(self.values_of(products))

    @property
    def none(self) -> Floats | None:
        return self.coding.typical({NONE: 1}) if NONE in self.coding.attributes else None

    @cached_property
    def links(self) -> list[tuple[int, int]]:
        """The pairs of attributes whose effects do not simply add up."""
        names, attributes = list(self.values), self.coding.attributes
        linked = [*map(set, self.coding.terms), *({n, attributes[n].owner} for n in names)]
        return [
            (a, b) for a, b in combinations(range(len(names)), 2) if {names[a], names[b]} in linked
        ]

    def varied(self, base: Ints, *attributes: int) -> Ints:
        """One product, with every combination of some attributes' options."""
        grid = np.indices([self.sizes[at] for at in attributes]).reshape(len(attributes), -1)
        products = np.tile(base, (grid.shape[1], 1))
        products[:, attributes] = grid.T
        return products

    def spread(self, count: int) -> Ints:
        """Products that differ in as many attributes as they can, and stay near the middle of
        amounts.
        """
        sizes, turn = np.array(self.sizes), np.arange(count)[:, None]
        linear = [not self.coding.attributes[name].levels for name in self.values]
        return np.asarray(
            (turn + np.where(linear, (sizes - 1) // 2, np.arange(len(sizes)))) % sizes
        )

    def what_if(
        self, betas: Floats, weights: Floats, first_choice: bool, **market: Any
    ) -> WhatIf | None:
        """By default, with products made up. None where three attributes act together."""
        first = np.zeros(len(self.values), int)
        origin = self.design(first[None])
        rows = [self.design(self.varied(first, at)) - origin for at in range(len(first))]
        pairs = []
        for a, b in self.links:
            both = (self.design(self.varied(first, a, b)) - origin).reshape(
                self.sizes[a], self.sizes[b], -1
            )
            pairs.append((a, b, both - rows[a][:, None] - rows[b]))
        rows[0] = rows[0] + origin
        attributes = self.coding.attributes
        if any(attributes[n].owner for term in self.coding.terms if len(term) > 1 for n in term):
            return None
        made_up: dict[str, Any] = {
            "rule": say("status.first_choice" if first_choice else "status.share_of_preference"),
            "names": tuple(
                say("word.product", name=chr(ord("A") + n)) for n in range(SPARE_PRODUCTS)
            ),
            "chosen": tuple(map(tuple, self.spread(SPARE_PRODUCTS).tolist())),
            "offered": tuple(
                n < min(3, np.prod(self.sizes, dtype=float)) for n in range(SPARE_PRODUCTS)
            ),
            "offsets": np.zeros(SPARE_PRODUCTS),
            "stores": np.ones((1, SPARE_PRODUCTS)),
            "store_weights": np.ones(1),
        }
        return WhatIf(
            self.options,
            (*rows,),
            (*pairs,),
            self.none,
            betas,
            weights,
            first_choice,
            **made_up | market,
        )

"""Attributes, and the columns of numbers that a model makes of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.messages import NONE
from konomi.core.tags import stored

TIMES = " × "

# attribute: a feature of the product. alternative: constants of named alternatives.
# position: constants that say nothing about a product. none: the None constant.
# context: a respondent's or task's variable, which acts only through interactions.
Role = Literal["attribute", "alternative", "position", "none", "context"]


@stored("attribute")
@dataclass(frozen=True, kw_only=True)
class Attribute:
    """Categorical if it has levels, and otherwise linear."""

    name: str
    role: Role = "attribute"
    levels: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()  # what each level amounts to, where levels are `55g`, `60g`
    unit: str = ""
    reference: int = 0  # the level that has no coefficient
    baseline: float | None = None  # the level or value whose part-worth the user set to 0
    low: float = 0.0  # the ends of a linear attribute's usual values
    high: float = 1.0
    extremes: tuple[float, ...] = ()  # its lowest and highest, if either lies beyond those
    rare: tuple[int, ...] = ()  # levels shown too seldom to set its importance
    deviation: float = 0.0
    sample_mean: tuple[float, ...] = ()  # of a context variable's columns
    indicators: tuple[str, ...] = ()  # the 0/1 columns that hold the levels, if any
    presence_of: str | None = None  # it is 1 where this other attribute is empty
    partial: bool = False  # some tasks hide it, and it then counts as average
    owner: str | None = None  # only some levels of this other attribute have it
    shown_for: tuple[bool, ...] = ()

    @property
    def coded_levels(self) -> list[int]:
        return [level for level in range(len(self.levels)) if level != self.reference]

    @property
    def describes_product(self) -> bool:
        return self.role in ("attribute", "alternative")

    @property
    def observed_range(self) -> tuple[float, float]:
        """The lowest and highest amounts in the data. Beyond them, the model extrapolates."""
        amounts = self.numbers or self.extremes or (self.low, self.high)
        return min(amounts), max(amounts)

    @property
    def is_binary(self) -> bool:
        return not self.levels and (self.low, self.high) == (0, 1) and self.numbers == (0, 1)

    @property
    def _empty_is_average(self) -> bool:
        return (self.partial and not self.owner) or self.role == "position"

    @cached_property
    def average(self) -> Floats:
        """The columns of an average product: all levels alike, or the middle of the range."""
        if self.sample_mean:
            return np.array(self.sample_mean)
        if self.levels:
            return np.full(len(self.levels) - 1, 1 / len(self.levels))
        return np.array([(self.low + self.high) / 2 if self.role == "attribute" else 0.0])

    def columns(self, values: Any) -> Floats:
        """One row for each coefficient. An empty cell is level -1, or NaN."""
        values = np.atleast_1d(values)
        if self.levels:
            coded, empty = np.equal.outer(self.coded_levels, values).astype(float), values < 0
        else:
            coded, empty = values.astype(float, copy=False)[None], np.isnan(values)
        if empty.any():
            coded = np.where(empty, self.average[:, None] if self._empty_is_average else 0, coded)
        return np.asarray(coded)

    def column_names(self) -> list[str]:
        if not self.levels:
            return [self.name]
        prefix = "" if self.role == "alternative" or self.indicators else f"{self.name}: "
        return [prefix + self.levels[level] for level in self.coded_levels]


class Coefficient(NamedTuple):
    name: str
    attributes: tuple[str, ...]
    level: int | None  # of a categorical attribute's main effect


@stored("coding")
@dataclass(frozen=True)
class Coding:
    """A term is one attribute, or the product of several."""

    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    terms: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        found = []
        for term in self.terms:
            factors = [self.attributes[name] for name in term]
            levels = factors[0].coded_levels if len(term) == 1 else []
            for index, parts in enumerate(product(*(factor.column_names() for factor in factors))):
                found.append(
                    Coefficient(TIMES.join(parts), term, levels[index] if levels else None)
                )
        return found

    @property
    def size(self) -> int:
        return len(self.coefficients)

    def involving(self, names: Iterable[str]) -> list[int]:
        """The coefficients of a term, and of every interaction that contains it."""
        wanted = set(names)
        return [index for index, c in enumerate(self.coefficients) if wanted <= {*c.attributes}]

    def design(self, columns: Mapping[str, Floats]) -> Floats:
        """One row for each coefficient, and one column for each product."""

        def times(left: Floats, right: Floats) -> Floats:
            return (left[:, None] * right[None]).reshape(-1, left.shape[-1])

        return np.concatenate([reduce(times, (columns[n] for n in term)) for term in self.terms])

    def typical(self, fixed: Mapping[str, float]) -> Floats:
        """The design of a product that is average in all but the given levels or values.

        With None set to 1, it is the design of None.
        """
        columns = {}
        for name, attribute in self.attributes.items():
            own = attribute.columns(fixed[name]) if name in fixed else attribute.average[:, None]
            if attribute.owner and name not in fixed:
                level = fixed.get(attribute.owner)
                own = own * (
                    np.mean(attribute.shown_for)
                    if level is None
                    else attribute.shown_for[int(level)]
                )
            is_absent = fixed.get(NONE) and attribute.role not in ("none", "context")
            columns[name] = 0 * own if is_absent else own
        return self.design(columns)[:, 0]

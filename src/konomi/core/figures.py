"""Figures as small data descriptions. Only `konomi.report` draws them.

A value that does not exist is None, and its `remark` says why.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from konomi.core.messages import Label, Message
from konomi.core.tags import stored

Values = tuple[float | None, ...]


def values_of(numbers: Iterable[float]) -> Values:
    return tuple(float(number) if math.isfinite(number) else None for number in numbers)


@stored("series")
@dataclass(frozen=True)
class Series:
    name: Label
    values: Values
    low: Values = ()
    high: Values = ()
    remarks: tuple[Label, ...] = ()

    @classmethod
    def with_intervals(cls, name: Label, values: Any, low: Any, high: Any) -> "Series":
        return cls(name, values_of(values), values_of(low), values_of(high))


@dataclass(frozen=True, kw_only=True)
class Figure:
    title: Message
    caption: Message | None = None
    style: str = "2f"


@stored("bars")
@dataclass(frozen=True, kw_only=True)
class Bars(Figure):
    """Horizontal bars: one panel for each series. Neighbours of one group share a heading."""

    labels: tuple[Label, ...]
    series: tuple[Series, ...]
    groups: tuple[Label, ...] = ()
    scale_by_group: bool = False  # for comparing series, when one group would dwarf the rest


@stored("lines")
@dataclass(frozen=True, kw_only=True)
class Lines(Figure):
    x: tuple[float, ...]
    x_label: Message
    series: tuple[Series, ...]
    marked: float | None = None
    marked_label: Label = ""


@stored("heat_map")
@dataclass(frozen=True, kw_only=True)
class HeatMap(Figure):
    """A shaded table: one column for each series."""

    labels: tuple[Label, ...]
    series: tuple[Series, ...]
    groups: tuple[Label, ...] = ()

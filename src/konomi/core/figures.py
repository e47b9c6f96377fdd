"""Figures as small data descriptions. Only `konomi.report` draws them.

A value that does not exist is None, and its `remark` says why.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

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
    x: tuple[Any, ...]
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
    reach: float | None = None  # the size of the deepest shade, for values of either sign


@stored("histogram")
@dataclass(frozen=True)
class Histogram:
    """Shares in bins of one width, with an edge at zero. A width of 0 is a single value."""

    start: float
    width: float
    shares: tuple[float, ...]
    mean: float
    positive: float  # the share above zero

    @classmethod
    def of(cls, values: Any, bins: int = 32) -> "Histogram":
        low, high = map(float, np.quantile(values, [0.004, 0.996]))
        mean, width = float(values.mean()), (high - low) / bins
        if width < 1e-6:
            return cls(mean, 0.0, (1.0,), mean, float(mean > 0))
        edges = width * np.arange(math.floor(low / width), math.ceil(high / width) + 1)
        shares = np.histogram(values, edges)[0] / len(values)
        return cls(float(edges[0]), width, (*shares.tolist(),), mean, float((values > 0).mean()))


@stored("histograms")
@dataclass(frozen=True, kw_only=True)
class Histograms(Figure):
    """One distribution a row, on a common scale."""

    labels: tuple[Label, ...]
    rows: tuple[Histogram, ...]
    groups: tuple[Label, ...] = ()


@stored("traces")
@dataclass(frozen=True, kw_only=True)
class Traces(Figure):
    """A small panel for each label, with a line for each chain over the same iterations."""

    labels: tuple[Label, ...]
    chains: tuple[tuple[Values, ...], ...]


MarkKind = Literal[
    "point", "square", "cloud", "arrow", "ray", "ideal", "anti_ideal", "spot", "line"
]


@stored("marks")
@dataclass(frozen=True)
class Marks:
    """One layer of a map. Arrows, and the lighter rays, start at the origin.

    An ellipse is the xx, xy and yy of the matrix that takes the unit circle to it.
    """

    kind: MarkKind
    name: Label
    x: Values
    y: Values
    labels: tuple[Label, ...] = ()
    colour: int = 0
    ellipses: tuple[Values, ...] = ()

    @classmethod
    def at(
        cls, kind: MarkKind, name: Label, places: Any, labels: Iterable[Label] = (), **more: Any
    ) -> "Marks":
        return cls(
            kind, name, values_of(places[:, 0]), values_of(places[:, 1]), tuple(labels), **more
        )


@stored("surface")
@dataclass(frozen=True, eq=False)
class Surface:
    """Shares on a grid, by y and x, to be shaded between `levels`. NaN is outside it."""

    x: Values
    y: Values
    values: Any
    levels: Values


@stored("scatter")
@dataclass(frozen=True, kw_only=True)
class Map(Figure):
    """Both axes have one scale, unless it is a plain scatter plot."""

    x_label: Label
    y_label: Label
    layers: tuple[Marks, ...]
    equal: bool = True
    surface: Surface | None = None


@stored("stacks")
@dataclass(frozen=True, kw_only=True)
class Stacks(Figure):
    """A bar for each label, made of the series' shares.

    `against` of them lie left of a centre line.
    """

    labels: tuple[Label, ...]
    series: tuple[Series, ...]
    against: float = 0  # 2.5 splits the third series across the line


@stored("profiles")
@dataclass(frozen=True, kw_only=True)
class Profiles(Figure):
    """A line for each series, down a list of scales with a word at each end."""

    labels: tuple[Label, ...]
    opposites: tuple[Label, ...]
    series: tuple[Series, ...]
    ends: tuple[float, float]


@stored("box")
@dataclass(frozen=True)
class Box:
    label: Label
    detail: Label
    column: int
    row: float
    shade: float  # from -1 to 1


@stored("diagram")
@dataclass(frozen=True, kw_only=True)
class Diagram(Figure):
    """Boxes joined from left to right. A link is two boxes' numbers and a weight up to 1."""

    boxes: tuple[Box, ...]
    links: tuple[tuple[int, int, float], ...]


@stored("dendrogram")
@dataclass(frozen=True, kw_only=True)
class Dendrogram(Figure):
    """Each join is a path of four points: their rows among the labels, and their heights."""

    labels: tuple[Label, ...]
    classes: tuple[int, ...]
    joins: tuple[tuple[Values, Values], ...]
    cut: float

"""Drawing each kind of figure description."""

import math
from collections.abc import Iterator, Sequence
from functools import singledispatch
from itertools import cycle
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.ticker import MaxNLocator

from konomi.core.figures import Bars, Figure, HeatMap, Histograms, Lines, Series, Traces, Values
from konomi.core.messages import show
from konomi.core.numbers import MISSING, format_number
from konomi.report.canvas import INK, LEADING, QUIET, SIZE, SMALL, WIDTH, Canvas
from konomi.report.font import text_width, wrap

# Okabe and Ito's colours, which colour-blind readers tell apart. Nothing relies on colour alone.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
POSITIVE, NEGATIVE, BAND = "#56b4e9", "#e69f00", "#eef1f5"
WIDEST_LABEL, GAP = 200, 10
MOST_PANELS, MOST_COLUMNS = 5, 8


@singledispatch
def draw(figure: Figure) -> Canvas:
    raise TypeError(f"no way to draw {type(figure).__name__}")


class _Column(NamedTuple):
    series: Series
    left: float
    right: float


class _Row(NamedTuple):
    position: int
    top: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def _remark(column: _Column, position: int) -> list[str]:
    text = show(column.series.remarks[position]) if column.series.remarks else ""
    return wrap(text or MISSING, column.right - column.left - 4, SMALL)


def grid(
    canvas: Canvas, figure: Bars | HeatMap, most_columns: int, padding: float = 6
) -> Iterator[tuple[_Column, _Row, float]]:
    """Write headings, labels and remarks, and yield each cell that has a value.

    Series that do not fit side by side continue in further bands below.
    """
    labels = [wrap(show(label), WIDEST_LABEL, SIZE) for label in figure.labels]
    indent = GAP if figure.groups else 0
    left = indent + GAP + max(text_width(line, SIZE) for lines in labels for line in lines)
    left = max(left, 70)
    across = math.ceil(len(figure.series) / math.ceil(len(figure.series) / most_columns))
    width = (WIDTH - left) / across
    for first in range(0, len(figure.series), across):
        band = figure.series[first : first + across]
        columns = [_Column(s, left + n * width, left + (n + 1) * width) for n, s in enumerate(band)]
        if len(figure.series) > 1:
            names = [wrap(show(series.name), width - 6, SIZE) for series in band]
            height = max(map(len, names)) * SIZE * LEADING + 8
            for column, name in zip(columns, names, strict=True):
                canvas.text(
                    (column.left + column.right) / 2, canvas.height + height / 2, name, "center"
                )
            canvas.height += height
        for position, label in enumerate(labels):
            if figure.groups and (
                position == 0 or figure.groups[position] != figure.groups[position - 1]
            ):
                _group_heading(canvas, show(figure.groups[position]))
            empty = [column for column in columns if column.series.values[position] is None]
            lines = max([len(label), *(len(_remark(column, position)) for column in empty)])
            row = _Row(position, canvas.height, canvas.height + lines * SIZE * LEADING + padding)
            canvas.text(indent + 1, row.middle, label)
            for column in columns:
                if isinstance(figure, Bars) and len(figure.series) > 1:
                    canvas.line([(column.left, row.top), (column.left, row.bottom)])
                if (value := column.series.values[position]) is not None:
                    yield column, row, value
                else:
                    centre = (column.left + column.right) / 2
                    canvas.text(
                        centre, row.middle, _remark(column, position), "center", SMALL, QUIET
                    )
            canvas.height = row.bottom
        canvas.height += GAP


def _group_heading(canvas: Canvas, text: str) -> None:
    lines, top = wrap(text, WIDTH - GAP, SIZE), canvas.height + 3
    canvas.height = top + len(lines) * SIZE * LEADING + 4
    canvas.box(0, top, WIDTH, canvas.height, BAND)
    canvas.text(3, (top + canvas.height) / 2, lines)
    canvas.height += 1


def _numbers(*groups: Sequence[float | None]) -> list[float]:
    return [value for group in groups for value in group if value is not None]


def corners(x: float, y: float, index: int) -> list[tuple[float, float]]:
    """A mark whose shape tells a series from its neighbours, as its colour does."""
    turns = np.linspace(0, 2 * np.pi, (16, 4, 3)[index % 3], endpoint=False)
    return [(x + 4 * math.sin(turn), y - 4 * math.cos(turn)) for turn in turns]


def round_ticks(low: float, high: float, most: int) -> Sequence[float]:
    """Round numbers that span a range."""
    return MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)


def _bar_scale(figure: Bars, rows: Sequence[int]) -> tuple[float, float]:
    def at_rows(values: Values) -> list[float]:
        return _numbers([values[row] for row in rows] if values else [])

    values = _numbers([0], *(at_rows(series.values) for series in figure.series))
    ends = _numbers(values, *(at_rows(s.low) + at_rows(s.high) for s in figure.series))
    # One very long interval runs off its panel, rather than flatten every bar.
    reach = (max(values) - min(values) or 1) * (0.25 if len(figure.series) > 1 else 2)
    least = 0 if figure.style.endswith("%") else max(min(ends), min(values) - reach)
    return least, min(max(ends), max(values) + reach)


@draw.register
def _bars(figure: Bars) -> Canvas:
    groups = list(map(show, figure.groups)) if figure.scale_by_group else [""] * len(figure.labels)
    scales = {
        group: _bar_scale(figure, [row for row, own in enumerate(groups) if own == group])
        for group in set(groups)
    }
    values = _numbers([0], *(series.values for series in figure.series))
    room = max(text_width(format_number(value, figure.style), SMALL) for value in values) + 5
    canvas = Canvas()
    for column, row, value in grid(canvas, figure, MOST_PANELS):
        interval = [ends[row.position] for ends in (column.series.low, column.series.high) if ends]
        edges, scale = (column.left + room + 4, column.right - 5), scales[groups[row.position]]
        zero, end, *whisker = np.interp([0, value, *_numbers(interval)], scale, edges)
        canvas.box(zero, row.middle - 6, end, row.middle + 6, NEGATIVE if value < 0 else POSITIVE)
        canvas.line([(zero, row.top), (zero, row.bottom)], QUIET)
        if whisker:
            canvas.line([(x, row.middle) for x in whisker], INK, 1)
        canvas.text(
            column.left + room, row.middle, format_number(value, figure.style), "right", SMALL
        )
    return canvas


@draw.register
def _heat_map(figure: HeatMap) -> Canvas:
    most = figure.reach or max(_numbers([1e-12], *(series.values for series in figure.series)))
    canvas = Canvas()
    for column, row, value in grid(canvas, figure, MOST_COLUMNS):
        depth = 0.03 + 0.82 * min(abs(value) / most, 1)
        canvas.box(
            column.left + 1,
            row.top + 1,
            column.right - 1,
            row.bottom - 1,
            matplotlib.colormaps["Oranges" if value < 0 else "Blues"](depth),
        )
        text, colour = format_number(value, figure.style), "#ffffff" if depth > 0.62 else INK
        canvas.text((column.left + column.right) / 2, row.middle, text, "center", colour=colour)
    return canvas


@draw.register
def _lines(figure: Lines) -> Canvas:
    canvas = Canvas()
    canvas.height = 220
    values = _numbers(*(own for s in figure.series for own in (s.values, s.low, s.high))) or [0.0]
    step = max(np.ptp(values), abs(values[0]), 1e-9) / 1e3
    if figure.style[:-1].isdigit():  # no two ticks may print alike
        step = 10.0 ** -(int(figure.style[:-1]) + 2 * figure.style.endswith("%"))
    floor = 0 if 0 <= min(values) < 3 * step else min(values) - 3 * step
    ceiling = (
        1
        if figure.style.endswith("%") and 1 - 3 * step < max(values) <= 1
        else max(values) + 3 * step
    )
    ticks = round_ticks(floor, ceiling, 5)
    tick_texts = [format_number(float(tick), figure.style) for tick in ticks]
    names = [show(series.name) if len(figure.series) > 1 else "" for series in figure.series]
    left = max(text_width(text, SMALL) for text in tick_texts) + GAP
    right, top, bottom = WIDTH - max(text_width(name, SIZE) for name in names) - 2 * GAP, 22, 182

    def across(x: float) -> float:
        return float(np.interp(x, (figure.x[0], figure.x[-1]), (left + 30, right - 20)))

    def down(y: float) -> float:
        return float(np.interp(y, (ticks[0], ticks[-1]), (bottom, top)))

    for tick, text in zip(ticks, tick_texts, strict=True):
        canvas.line([(left, down(tick)), (right, down(tick))])
        canvas.text(left - 5, down(tick), text, "right", SMALL, QUIET)
    crowded = np.diff(list(map(across, figure.x))).min(initial=WIDTH) < 8 + max(
        text_width(format_number(x, "plain"), SMALL) for x in figure.x
    )
    many = crowded or len(figure.x) > 12
    for x in round_ticks(figure.x[0], figure.x[-1], 7) if many else figure.x:
        if figure.x[0] <= x <= figure.x[-1]:
            canvas.text(across(x), bottom + 11, format_number(x, "plain"), "center", SMALL, QUIET)
    canvas.text((left + right) / 2, bottom + 28, show(figure.x_label), "center")
    if figure.marked is not None:
        canvas.box(across(figure.marked) - 8, top - 5, across(figure.marked) + 8, bottom, BAND)
        canvas.text(across(figure.marked), top - 13, show(figure.marked_label), "center", SMALL)

    ends = []
    for index, series in enumerate(figure.series):
        colour = COLOURS[index % len(COLOURS)]
        points = [
            (across(x), down(y))
            for x, y in zip(figure.x, series.values, strict=True)
            if y is not None
        ]
        if series.low:
            edges = [
                *zip(figure.x, series.low, strict=True),
                *list(zip(figure.x, series.high, strict=True))[::-1],
            ]
            canvas.shape([(across(x), down(y)) for x, y in edges if y is not None], (colour, 0.18))
        canvas.line(points, colour, 1.6)
        for x, y in points if len(points) <= 15 else points[-1:]:
            canvas.shape(corners(x, y, index), colour)
        ends += [(y, names[index], colour) for _, y in points[-1:]]
    free = 0.0
    for y, name, colour in sorted(ends):  # each name sits at its line's end, below the one before
        free = max(y, free + SIZE * LEADING)
        canvas.text(right + 5, free, name, colour=colour)
    return canvas


@draw.register
def _histograms(figure: Histograms) -> Canvas:
    rows = figure.rows
    low = min(0, *(row.start for row in rows))
    high = max(0, *(row.start + row.width * len(row.shares) for row in rows))
    means = Series("", tuple(row.mean for row in rows))
    layout = Bars(title=figure.title, labels=figure.labels, groups=figure.groups, series=(means,))
    canvas, edges = Canvas(), (0.0, 0.0)
    for column, place, mean in grid(canvas, layout, 1, padding=12):
        row, edges, floor = (
            rows[place.position],
            (column.left + GAP, column.right - 44),
            place.bottom - 3,
        )
        bounds = row.start + row.width * np.arange(len(row.shares) + 1)
        zero, centre, *xs = np.interp([0, mean, *bounds], (low, high), edges)
        tops = floor - np.array(row.shares) / max(row.shares) * (place.bottom - place.top - 6)
        positive = bounds[1:] + bounds[:-1] > 0
        for side, colour in ((positive, POSITIVE), (~positive, NEGATIVE)):
            bins = np.flatnonzero(side).tolist()
            if steps := [(xs[at + end], tops[at]) for at in bins for end in (0, 1)]:
                canvas.shape([(steps[0][0], floor), *steps, (steps[-1][0], floor)], colour)
        canvas.line([(zero, place.top), (zero, place.bottom)], QUIET)
        canvas.line([(centre, place.top + 3), (centre, floor)], INK, 1.4)
        canvas.text(
            column.right - 2, place.middle, format_number(row.positive, "0%"), "right", SMALL
        )
    for tick in round_ticks(low, high, 8):
        if low <= tick <= high:
            x = float(np.interp(tick, (low, high), edges))
            canvas.text(x, canvas.height, format_number(tick, "plain"), "center", SMALL, QUIET)
    canvas.height += GAP
    return canvas


@draw.register
def _traces(figure: Traces) -> Canvas:
    canvas, width, height = Canvas(), WIDTH / 2, 96
    for index, (label, chains) in enumerate(zip(figure.labels, figure.chains, strict=True)):
        left, top, values = index % 2 * width, index // 2 * height, np.array(chains, float)
        canvas.text(left + 1, top + 8, wrap(show(label), width - 2 * GAP, SIZE, 1))
        ticks = round_ticks(values.min(), values.max(), 2)
        span, frame = (ticks[0], ticks[-1]), (top + height - 12, top + 24)
        texts = [format_number(tick, "plain") for tick in span]
        start = left + max(34, *(text_width(text, SMALL) + 6 for text in texts))
        for text, y in zip(texts, frame, strict=True):
            canvas.line([(start, y), (left + width - GAP, y)])
            canvas.text(start - 4, y, text, "right", SMALL, QUIET)
        xs = np.linspace(start, left + width - GAP, values.shape[1]).round(1)
        for chain, colour in zip(np.interp(values, span, frame).round(1), cycle(COLOURS)):
            canvas.line(list(zip(xs, chain, strict=True)), colour, 0.5)
        canvas.height = top + height
    return canvas

"""Drawing stacked bars, profiles, trees and dendrograms."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np

from konomi.core.figures import Bars, Dendrogram, Diagram, Profiles, Series, Stacks
from konomi.core.messages import show
from konomi.core.numbers import format_number
from konomi.report.canvas import INK, LEADING, QUIET, RULE, SIZE, SMALL, WIDTH, Canvas
from konomi.report.drawing import COLOURS, GAP, corners, grid, round_ticks
from konomi.report.font import text_width, wrap

PALE = ("#56b4e9", "#e69f00", "#8fd3bd", "#e3b5cf", "#f0e442", "#b8c0cc", "#a9d8f4", "#f2b98c")


def shade(value: float) -> Any:
    """Light enough for dark text, from orange at -1 to blue at 1."""
    return matplotlib.colormaps["Oranges" if value < 0 else "Blues"](
        0.06 + 0.46 * min(abs(value), 1)
    )


def stack_colours(figure: Stacks) -> list[Any]:
    count = len(figure.series)
    if not figure.against:
        return [PALE[at % len(PALE)] for at in range(count)]
    sides = (
        (at + 0.5 - figure.against) / max(count - figure.against - 0.5, 0.5) for at in range(count)
    )
    return [shade(side) if side else RULE for side in sides]


def _legend(
    canvas: Canvas, series: Sequence[Series], colours: Sequence[Any], marks: bool = False
) -> None:
    x, y = 0.0, canvas.height + 8
    for at, (own, colour) in enumerate(zip(series, colours, strict=False)):
        text = wrap(show(own.name), 300, SMALL, 1)[0]
        if x + 18 + text_width(text, SMALL) > WIDTH:
            x, y = 0, y + 15
        canvas.shape(
            corners(x + 6, y, at)
            if marks
            else [(x + 1, y - 5), (x + 12, y - 5), (x + 12, y + 5), (x + 1, y + 5)],
            colour,
        )
        canvas.text(x + 16, y, text, size=SMALL)
        x += 28 + text_width(text, SMALL)
    canvas.height = y + 12


def draw_stacks(figure: Stacks) -> Canvas:
    canvas, colours = Canvas(), stack_colours(figure)
    _legend(canvas, figure.series, colours)
    shares = np.nan_to_num(np.array([own.values for own in figure.series], float).T)
    starts = -shares @ (figure.against - np.arange(shares.shape[1])).clip(0, 1)
    edges = starts[:, None] + np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    rows = Bars(
        title=figure.title, labels=figure.labels, series=(Series("", (0.0,) * len(shares)),)
    )
    for column, row, _ in grid(canvas, rows, 1, padding=9):
        zero, *xs = np.interp(
            [0, *edges[row.position]], (edges.min(), edges.max()), (column.left, column.right - 2)
        )
        for at, share in enumerate(shares[row.position]):
            canvas.box(
                xs[at], row.middle - 8, max(xs[at + 1] - 0.8, xs[at]), row.middle + 8, colours[at]
            )
            if xs[at + 1] - xs[at] > text_width(text := format_number(share, "0%"), SMALL) + 3:
                canvas.text((xs[at] + xs[at + 1]) / 2, row.middle, text, "center", SMALL)
        for ends in (
            ((row.top, row.middle - 8), (row.middle + 8, row.bottom)) if figure.against else ()
        ):
            canvas.line([(zero, y) for y in ends], INK, 0.8)
    return canvas


def draw_profiles(figure: Profiles) -> Canvas:
    canvas, colours = Canvas(), [COLOURS[at % len(COLOURS)] for at in range(len(figure.series))]
    _legend(canvas, figure.series, colours, marks=True)
    sides = [
        [wrap(show(label), 170, SIZE, 2) for label in own]
        for own in (figure.labels, figure.opposites)
    ]
    left, room = (
        GAP + 4 + max(text_width(line, SIZE) for lines in side for line in lines) for side in sides
    )
    edges, ys = (left, WIDTH - room), canvas.height + 32 + 30 * np.arange(len(figure.labels))
    for tick in (t for t in round_ticks(*figure.ends, 8) if figure.ends[0] <= t <= figure.ends[1]):
        x = float(np.interp(tick, figure.ends, edges))
        canvas.line([(x, ys[0] - 14), (x, ys[-1] + 10)])
        canvas.text(x, ys[0] - 22, format_number(tick, "plain"), "center", SMALL, QUIET)
    for y, low, high in zip(ys, *sides, strict=True):
        canvas.line([(edges[0], y), (edges[1], y)])
        canvas.text(edges[0] - GAP, y, low, "right")
        canvas.text(edges[1] + GAP, y, high)
    for at, own in enumerate(figure.series):
        points = [
            (float(np.interp(v, figure.ends, edges)), y)
            for v, y in zip(own.values, ys, strict=True)
            if v is not None
        ]
        canvas.line(points, colours[at], 1.6)
        for x, y in points:
            canvas.shape(corners(x, y, at), colours[at])
    canvas.height = ys[-1] + 20
    return canvas


def draw_diagram(figure: Diagram) -> Canvas:
    canvas, boxes = Canvas(), figure.boxes
    step = min((WIDTH + 24) / (max(box.column for box in boxes) + 1), 230)
    width = step - 26
    texts = [
        (
            wrap(show(box.label), width - 8, SMALL + 0.5, 3),
            wrap(show(box.detail), width - 8, SMALL, 2),
        )
        for box in boxes
    ]
    heights = [(len(label) + len(detail)) * SMALL * LEADING + 8 for label, detail in texts]
    pitch = max(heights) + 7
    places = [(box.column * step + 1, (box.row + 0.5) * pitch) for box in boxes]
    for first, second, weight in figure.links:
        (x0, y0), (x1, y1), part = places[first], places[second], np.linspace(0, 1, 14)
        path = zip(
            x0 + width + (x1 - x0 - width) * part,
            y0 + (y1 - y0) * part**2 * (3 - 2 * part),
            strict=True,
        )
        canvas.line(list(path), "#9aa3b0", 0.8 + 3.5 * weight, behind=True)
    for box, (x, y), (label, detail), height in zip(boxes, places, texts, heights, strict=True):
        canvas.box(x, y - height / 2, x + width, y + height / 2, shade(box.shade))
        canvas.text(
            x + width / 2, y - len(detail) * SMALL * LEADING / 2, label, "center", SMALL + 0.5
        )
        canvas.text(x + width / 2, y + len(label) * SMALL * LEADING / 2, detail, "center", SMALL)
    canvas.height = max(y for _, y in places) + pitch / 2
    return canvas


def draw_dendrogram(figure: Dendrogram) -> Canvas:
    canvas, labels = Canvas(), [wrap(show(label), 180, SIZE, 1)[0] for label in figure.labels]
    left, pitch = (
        max(text_width(label, SIZE) for label in labels) + 22,
        24 if len(labels) < 12 else 15,
    )
    joins, bottom = np.array(figure.joins, float), len(labels) * pitch + 6
    scale = (0, max(joins[:, 1].max(), 1e-12)), (left, WIDTH - 24)
    for tick in (t for t in round_ticks(*scale[0], 6) if t <= scale[0][1]):
        x = float(np.interp(tick, *scale))
        canvas.line([(x, 0), (x, bottom)], RULE, 0.4)
        canvas.text(x, bottom + 9, format_number(tick, "plain"), "center", SMALL, QUIET)
    for row, (label, own) in enumerate(zip(labels, figure.classes, strict=True)):
        canvas.text(left - 16, (row + 0.6) * pitch, label, "right")
        canvas.shape(corners(left - 7, (row + 0.6) * pitch, own), COLOURS[own % len(COLOURS)])
    for rows, heights in joins:
        owners = {figure.classes[int(row)] for row in rows}
        colour = (
            COLOURS[owners.pop() % len(COLOURS)]
            if len(owners) == 1 and heights.max() <= figure.cut
            else INK
        )
        canvas.line(
            list(zip(np.interp(heights, *scale), (rows + 0.6) * pitch, strict=True)), colour, 1.1
        )
    for y in range(0, bottom - 4, 8):
        canvas.line([(float(np.interp(figure.cut, *scale)), y + end) for end in (0, 4)], QUIET, 0.9)
    canvas.height = bottom + 20
    return canvas

"""Figures in the terms of Office's own charts, for workbooks and decks alike."""

from typing import Literal, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from konomi.core.arrays import Floats
from konomi.core.figures import (
    Bars,
    Figure,
    HeatMap,
    Lines,
    Map,
    Marks,
    Profiles,
    Stacks,
    Values,
    values_of,
)
from konomi.core.messages import Label, printable, show
from konomi.report import maps
from konomi.report.diagrams import stack_colours
from konomi.report.drawing import COLOURS, round_ticks
from konomi.report.font import text_width

MOST_BARS, MOST_SERIES, MOST_ROWS = 80, 6, 40
WIDTH, HEIGHT, LABEL_SIZE = 760, 330, 11  # of the plot, in points
MARKERS = {
    "point": "circle",
    "square": "square",
    "cloud": "circle",
    "ideal": "diamond",
    "anti_ideal": "x",
    "spot": "star",
}
SIDES = {"right": (1, 0), "left": (-1, 0), "above": (0, 1), "below": (0, -1)}


class Trace(NamedTuple):
    name: str
    y: Values
    colour: str
    x: Values = ()
    errors: tuple[Values, Values] | None = None  # below and above
    labels: tuple[tuple[str, str], ...] = ()  # each point's text, and its side
    marker: str | None = None
    size: int = 7
    line: float = 0  # its width
    arrow: bool = False
    in_legend: bool = True


class Chart(NamedTuple):
    kind: Literal["bars", "stacks", "lines", "scatter"]
    traces: list[Trace]
    number_format: str
    categories: tuple[str, ...] = ()
    titles: tuple[str, str] = ("", "")
    bounds: tuple[tuple[float, float, float], ...] = ()  # of x and y: the ends, and the step
    width: float = WIDTH


def text_of(label: Label) -> str:
    return printable(show(label))


def number_format(style: str) -> str:
    if style[-1:] in ("%", "f"):
        digits = "0." + "0" * int(style[:-1]) if int(style[:-1]) else "0"
        return digits + "%" if style.endswith("%") else "#,##" + digits
    return '[<0.001]"<0.001";0.000' if style == "p" else "General"


def row_names(figure: Bars | HeatMap) -> tuple[str, ...]:
    owners = [f"{text_of(group)}: " for group in figure.groups] or [""] * len(figure.labels)
    return tuple(owner + text_of(label) for owner, label in zip(owners, figure.labels, strict=True))


def chart_of(figure: Figure) -> Chart | None:
    """None for what Office cannot draw well."""
    style = number_format(figure.style)
    if isinstance(figure, Map):
        return None if figure.surface else _scatter(figure)
    if not isinstance(figure, Bars | Stacks | Lines | Profiles):
        return None
    traces = []
    for at, own in enumerate(figure.series):
        values = np.array(own.values, float)
        errors = (
            (
                values_of(values - np.array(own.low, float)),
                values_of(np.array(own.high, float) - values),
            )
            if own.low
            else None
        )
        traces.append(
            Trace(text_of(own.name), own.values, COLOURS[at % len(COLOURS)], errors=errors)
        )
    if isinstance(figure, Bars):
        many = (
            len(traces) > MOST_SERIES
            or len(figure.labels) > MOST_ROWS
            or len(traces) * len(figure.labels) > MOST_BARS
        )
        return None if many else Chart("bars", traces, style, row_names(figure))
    if isinstance(figure, Stacks):
        traces = [
            own._replace(colour=to_hex(colour))
            for own, colour in zip(traces, stack_colours(figure), strict=True)
        ]
        return Chart("stacks", traces, style, tuple(map(text_of, figure.labels)))
    traces = [
        own._replace(
            line=2, marker=("circle", "diamond", "triangle")[at % 3] if len(own.y) <= 30 else None
        )
        for at, own in enumerate(traces)
    ]
    if isinstance(figure, Profiles):
        pairs = (
            " – ".join(filter(None, map(text_of, own)))
            for own in zip(figure.labels, figure.opposites, strict=True)
        )
        return Chart("lines", traces, "General", tuple(pairs))
    heights = np.array(
        [
            value
            for own in figure.series
            for part in (own.values, own.low, own.high)
            for value in part
        ],
        float,
    )
    bounds = (
        tuple(
            _span(np.nanmin(own), np.nanmax(own), 7) for own in (np.array(figure.x, float), heights)
        )
        if np.isfinite(heights).any()
        else ()
    )
    return Chart(
        "scatter",
        [own._replace(x=values_of(figure.x)) for own in traces],
        style,
        titles=(text_of(figure.x_label), ""),
        bounds=bounds,
    )


def _span(low: float, high: float, most: int) -> tuple[float, float, float]:
    ticks = round_ticks(low, high if high > low else low + 1, most)
    return float(ticks[0]), float(ticks[-1]), float(ticks[1] - ticks[0])


def _scatter(figure: Map) -> Chart:
    rims = [(layer, rim) for layer in figure.layers for rim in maps.outline(layer)]
    points = np.vstack(
        [
            *map(maps.places_of, figure.layers),
            *(rim for _, rim in rims),
            *[np.zeros((1, 2))] * figure.equal,
        ]
    )
    low, high = points.min(axis=0), points.max(axis=0)
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    bounds, width = (_span(low[0], high[0], 8), _span(low[1], high[1], 6)), float(WIDTH)
    if figure.equal:  # the plot's shape follows from its bounds, so that both axes have one scale
        step = _span(0, max((high - low) / [2, 1]), 10)[2]
        low, high = np.floor(low / step), np.ceil(high / step)
        across, up = (high - low).clip(min=1)
        wanted = np.array(
            [max(across, np.ceil(1.4 * up)), max(up, np.ceil(across * HEIGHT / WIDTH))]
        )
        low -= (wanted - [across, up]) // 2
        x, y = (
            (float(start * step), float((start + count) * step), step)
            for start, count in zip(low, wanted, strict=True)
        )
        bounds, width = (x, y), float(HEIGHT * wanted[0] / wanted[1])
    scale, taken = (
        np.array([width, HEIGHT]) / [end - start for start, end, _ in bounds],
        list[Floats](),
    )
    traces = [own for layer in figure.layers for own in _traces(layer, scale, taken)]
    for layer, rim in rims:
        xs, ys = map(values_of, np.vstack([rim, rim[:1]]).T)
        traces.append(Trace("95%", ys, maps.colour_of(layer), xs, line=0.5, in_legend=False))
    # LibreOffice loses a series that is shorter than a later one.
    traces.sort(key=lambda own: -len(own.x))
    return Chart(
        "scatter",
        traces,
        "General",
        width=width,
        titles=(text_of(figure.x_label), text_of(figure.y_label)),
        bounds=bounds,
    )


def _traces(layer: Marks, scale: Floats, taken: list[Floats]) -> list[Trace]:
    places, name, colour = maps.places_of(layer), text_of(layer.name), maps.colour_of(layer)
    labels = tuple(
        (text, _free_side(text, place * scale, taken))
        for text, place in zip(map(text_of, layer.labels), places, strict=False)
    )
    if layer.kind not in maps.FROM_ORIGIN:
        size = 3 if layer.kind == "cloud" else 8
        return [
            Trace(
                name,
                layer.y,
                colour,
                layer.x,
                None,
                labels,
                MARKERS.get(layer.kind),
                size,
                2 * (layer.kind == "line"),
                in_legend=bool(name),
            )
        ]
    return [
        Trace(
            name,
            (0, y),
            colour,
            (0, x),
            labels=(("", ""), *labels[at : at + 1]),
            line=2.25 if layer.kind == "arrow" else 0.75,
            arrow=True,
            in_legend=bool(name) and not at,
        )
        for at, (x, y) in enumerate(places.tolist())
    ]


def _free_side(text: str, place: Floats, taken: list[Floats]) -> str:
    """The side of a point on which its label covers least of those before it."""
    half = np.array([text_width(text, LABEL_SIZE) / 2 + 4, LABEL_SIZE * 0.65])
    boxes = {
        side: place + np.multiply(way, half + 3) + [-half, half] for side, way in SIDES.items()
    }
    order = (
        ("right", "above", "below", "left")
        if place[0] >= 0
        else ("left", "above", "below", "right")
    )
    side = min(
        order,
        key=lambda own: sum(
            (np.minimum(boxes[own][1], other[1]) - np.maximum(boxes[own][0], other[0]))
            .clip(min=0)
            .prod()
            for other in taken
        ),
    )
    taken += [boxes[side], place + np.array([[-4, -4], [4, 4]])]
    return side

"""Drawing maps and scatter plots, with labels placed so that none overlaps another."""

import math
from dataclasses import dataclass
from typing import Any

import contourpy
import matplotlib
import numpy as np

from konomi.core.arrays import Floats
from konomi.core.figures import Map, Marks, Surface
from konomi.core.messages import show
from konomi.core.numbers import format_number
from konomi.report.canvas import INK, LEADING, QUIET, RULE, SIZE, SMALL, WIDTH, Canvas
from konomi.report.drawing import COLOURS, GAP, round_ticks
from konomi.report.font import text_width, wrap

TALLEST, SHORTEST, SCATTER_HEIGHT, MARGIN = 560, 330, 260, 34
LABEL_WIDTH, CROWDED = 130, 25
TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
REACHES = (6, 13, 22, 33, 47, 64, 85, 110, 140, 180, 230, 300)
FROM_ORIGIN = ("arrow", "ray")


def _circle(corners: int, phase: float = 0.0) -> Floats:
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False) + phase
    return np.column_stack([np.sin(turns), -np.cos(turns)])


_STAR = _circle(10) * np.tile([7.0, 3.0], 5)[:, None]
_CROSS = _circle(12) * np.tile([1.6, 5.8, 5.8], 4)[:, None]
SHAPES: dict[str, Any] = {
    "point": 4.2 * _circle(16),
    "square": 4.6 * _circle(4, np.pi / 4),
    "cloud": 1.7 * _circle(6),
    "ideal": 5 * _circle(4),
    "anti_ideal": _CROSS,
    "spot": _STAR,
}


def places_of(layer: Marks) -> Floats:
    return np.array([layer.x, layer.y], float).T


def outline(layer: Marks) -> list[Floats]:
    """Each ellipse as a polygon."""
    shapes = [
        (place, np.array(own, float))
        for place, own in zip(places_of(layer), layer.ellipses, strict=False)
    ]
    return [
        place + _circle(40) @ own[[[0, 1], [1, 2]]]
        for place, own in shapes
        if np.isfinite(own).all()
    ]


@dataclass(frozen=True)
class _Frame:
    low: Floats  # of x and y
    high: Floats
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, figure: Map, top: float) -> "_Frame":
        parts = [places_of(layer) for layer in figure.layers]
        parts += [np.zeros((1, 2))] * figure.equal
        if figure.surface:
            parts.append(np.array([figure.surface.x, figure.surface.y], float).T)
        points = np.vstack(parts)
        reach = np.ptp(points, axis=0).max()  # one vast ellipse is cut off, and spoils nothing else
        rims = [
            rim
            for layer in figure.layers
            for rim in outline(layer)
            if np.ptp(rim, axis=0).max() < 1.5 * reach
        ]
        points = np.vstack([points, *rims])
        centre, span = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
        span = np.where(span > 1e-12 * np.abs(centre), span, span.max() or 1)
        left, right, height = 46.0, WIDTH - 4.0, float(SCATTER_HEIGHT)
        scale = np.array([right - left - 2 * GAP, height - 2 * GAP]) / span
        if figure.equal:
            scale = np.full(
                2, min((right - left - 4 * MARGIN) / span[0], (TALLEST - 2 * MARGIN) / span[1])
            )
            crowded = sum(len(layer.labels) for layer in figure.layers) > CROWDED
            height = max(span[1] * scale[1] + 2 * MARGIN, TALLEST if crowded else SHORTEST)
        half = np.array([right - left, height]) / 2 / scale
        return cls(centre - half, centre + half, left, top, right, top + height)

    def place(self, points: Floats) -> Floats:
        part = ((points - self.low) / (self.high - self.low)).clip(0, 1)
        return np.array([self.left, self.bottom]) + part * [
            self.right - self.left,
            self.top - self.bottom,
        ]


def _path(points: Any) -> list[tuple[float, float]]:
    return list(map(tuple, np.round(points, 2).tolist()))


def _axes(canvas: Canvas, frame: _Frame, figure: Map) -> None:
    ticks = [round_ticks(frame.low[axis], frame.high[axis], 8 - 3 * axis) for axis in (0, 1)]
    if figure.equal:
        step = ticks[0][1] - ticks[0][0]
        ticks[1] = list(step * np.arange(np.floor(frame.low[1] / step), frame.high[1] / step))
    for axis in (0, 1):
        for tick in (tick for tick in ticks[axis] if frame.low[axis] <= tick <= frame.high[axis]):
            (x, y), text = (
                frame.place(np.full(2, tick)),
                format_number(
                    float(f"{tick:.10g}") if abs(tick) > 1e-9 * np.ptp(ticks[axis]) else 0.0,
                    "plain",
                ),
            )
            colour, width = (QUIET, 0.7) if text == "0" else (RULE, 0.4)
            if axis:
                canvas.line([(frame.left, y), (frame.right, y)], colour, width)
                if y < frame.bottom - 6:
                    canvas.text(
                        frame.left - 4,
                        y,
                        text,
                        "right",
                        min(SMALL, 40 / text_width(text, 1)),
                        QUIET,
                    )
            else:
                canvas.line([(x, frame.top), (x, frame.bottom)], colour, width)
                if x + text_width(text, SMALL) / 2 < WIDTH:
                    canvas.text(x, frame.bottom + 9, text, "center", SMALL, QUIET)
    corners = [
        (frame.left, frame.top),
        (frame.right, frame.top),
        (frame.right, frame.bottom),
        (frame.left, frame.bottom),
    ]
    canvas.line([*corners, corners[0]], RULE, 0.8)
    canvas.text(frame.left, frame.top - 13, "↑ " + wrap(show(figure.y_label), 580, SIZE, 1)[0])
    canvas.text(
        frame.right, frame.bottom + 26, wrap(show(figure.x_label), 580, SIZE, 1)[0] + " →", "right"
    )


def _shade(level: int, count: int) -> Any:
    return matplotlib.colormaps["Greens"](0.1 + 0.5 * level / max(count - 1, 1))


def _surface(canvas: Canvas, frame: _Frame, surface: Surface) -> None:
    contours = contourpy.contour_generator(
        np.array(surface.x),
        np.array(surface.y),
        np.ma.masked_invalid(surface.values),
        fill_type="OuterOffset",
    )
    for number, level in enumerate(surface.levels):
        found: Any = contours.filled(level or 0.0, np.inf)
        for points, offsets in zip(*found, strict=True):
            # Returning to the first corner after each hole lets one polygon have several.
            rings = (np.vstack([ring, points[:1]]) for ring in np.split(points, offsets[1:-1]))
            canvas.shape(
                _path(frame.place(np.vstack(list(rings)))), _shade(number, len(surface.levels))
            )


def _arrow(canvas: Canvas, start: Floats, end: Floats, colour: str, heavy: bool) -> None:
    length, head = math.dist(start, end), 10 if heavy else 5
    along = (end - start) / max(length, 1e-9) * min(head, length)
    across = along[::-1] * [0.4, -0.4]
    canvas.line(_path([start, end - along / 2]), colour, 2.2 if heavy else 0.6)
    canvas.shape(_path([end, end - along + across, end - along - across]), colour)


def colour_of(layer: Marks) -> str:
    return QUIET if layer.colour < 0 else COLOURS[layer.colour % len(COLOURS)]


def _marks(canvas: Canvas, layer: Marks, places: Floats, origin: Floats) -> None:
    colour = colour_of(layer)
    if layer.kind == "line":
        canvas.line(_path(places), colour, 1.6)
    for place in places if layer.kind != "line" else ():
        if layer.kind in FROM_ORIGIN:
            _arrow(canvas, origin, place, colour, layer.kind == "arrow")
        else:
            canvas.shape(
                _path(place + SHAPES[layer.kind]), (colour, 0.5 if layer.kind == "cloud" else 1)
            )


def _legend(canvas: Canvas, figure: Map, left: float, y: float) -> float:
    entries: list[tuple[str, Any]] = [
        (show(layer.name), layer) for layer in figure.layers if layer.name and layer.x
    ]
    entries = entries if len(entries) > 1 else []
    if surface := figure.surface:
        entries += [
            (format_number(level or 0, "0%") + "+", _shade(n, len(surface.levels)))
            for n, level in enumerate(surface.levels)
        ]
    x = left
    for name, own in entries:
        text = wrap(name, 260, SMALL, 1)[0]
        if x + 22 + text_width(text, SMALL) > WIDTH:
            x, y = left, y + 16
        if isinstance(own, Marks):
            ends = np.array([[x, y], [x + 15, y]])
            _marks(
                canvas,
                own,
                ends if own.kind == "line" else ends[1:] - [7 * (own.kind not in FROM_ORIGIN), 0],
                ends[0],
            )
        else:
            canvas.box(x + 2, y - 5, x + 15, y + 5, own)
        canvas.text(x + 19, y, text, size=SMALL)
        x += 32 + text_width(text, SMALL)
    return y + GAP if entries else y - GAP


def _labels(canvas: Canvas, frame: _Frame, figure: Map, origin: Floats) -> None:
    """Each label takes the nearest free spot, with a leader line if that is not beside its mark."""
    wanted = [
        (show(label), frame.place(place), layer)
        for layer in figure.layers
        for label, place in zip(layer.labels, places_of(layer), strict=False)
        if label != ""
    ]
    size = SMALL if len(wanted) > CROWDED else SIZE
    solid = [frame.place(places_of(layer)) for layer in figure.layers if layer.labels]
    boxes = np.hstack([np.vstack([np.zeros((0, 2)), *solid])] * 2) + np.array([-4, -4, 4, 4])
    shafts = [
        origin + part * (place - origin)
        for _, place, layer in wanted
        if layer.kind in FROM_ORIGIN
        for part in np.linspace(0.1, 1, 24)
    ]
    soft = np.array(shafts).reshape(-1, 2)
    rays = np.column_stack([np.cos(TURNS), np.sin(TURNS)])
    reach, toward = np.repeat(REACHES, len(rays)), np.tile(rays, (len(REACHES), 1))
    for text, place, layer in wanted:
        lines = wrap(text, LABEL_WIDTH, size, 2)
        half = (
            np.array(
                [max(text_width(line, size) for line in lines) + 3, len(lines) * size * LEADING + 1]
            )
            / 2
        )
        centres = (
            place
            + toward * reach[:, None]
            + half * (toward / np.abs(toward).max(axis=1, keepdims=True))
        )
        low, high = centres - half, centres + half
        clash = (
            ((low[:, None] < boxes[:, 2:]) & (high[:, None] > boxes[:, :2])).all(axis=2).any(axis=1)
        )
        clash |= (low < [frame.left, frame.top]).any(axis=1) | (
            high > [frame.right, frame.bottom]
        ).any(axis=1)
        crossed = ((low[:, None] < soft) & (high[:, None] > soft)).all(axis=2).sum(axis=1)
        outward = (place - origin) / max(math.dist(place, origin), 1)
        cost = (
            reach
            + 5 * np.minimum(crossed, 4)
            - toward @ outward * (4 if layer.kind in FROM_ORIGIN else 1)
            + np.abs(toward.prod(axis=1))
        )
        if clash.all():
            continue
        best = int(np.where(clash, np.inf, cost).argmin())
        boxes = np.vstack([boxes, [*low[best], *high[best]]])
        if reach[best] > REACHES[0]:
            canvas.line(
                _path([place + 4 * toward[best], place.clip(low[best], high[best])]), QUIET, 0.4
            )
        x, y = centres[best]
        canvas.text(
            x,
            y,
            lines,
            "center",
            size,
            INK if layer.colour == 0 or figure.surface else colour_of(layer),
        )


def draw_map(figure: Map) -> Canvas:
    canvas, frame = Canvas(), _Frame.around(figure, top=24)
    origin = frame.place(np.zeros(2))
    if figure.surface:
        _surface(canvas, frame, figure.surface)
    _axes(canvas, frame, figure)
    for layer in figure.layers[::-1]:  # the first is the most important, and lies on top
        for rim in map(frame.place, outline(layer)):
            canvas.shape(_path(rim), (colour_of(layer), 0.14))
        _marks(canvas, layer, frame.place(places_of(layer)), origin)
    _labels(canvas, frame, figure, origin)
    canvas.height = _legend(canvas, figure, frame.left, frame.bottom + 46)
    return canvas

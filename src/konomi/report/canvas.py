"""A sheet measured in points from its top left corner, exported through matplotlib.

Figures place every label themselves, from the font's own widths, so that none can overlap.
"""

import io
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import matplotlib
from matplotlib import font_manager
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from konomi.report import font

WIDTH = 660
SIZE, SMALL = 10.5, 9.0
LEADING = 1.3
INK, QUIET, RULE = "#1c2430", "#566070", "#d5d9e0"

Point = tuple[float, float]
Format = Literal["inline", "svg", "png"]

_settings_lock = threading.Lock()  # matplotlib's settings are global while they are borrowed


@cache
def _register_font() -> None:
    font_manager.fontManager.addfont(font.FILE)


class Canvas:
    def __init__(self) -> None:
        self.height = 0.0
        self._shapes: list[tuple[Sequence[Point], Any]] = []
        self._lines: list[tuple[Sequence[Point], str, float]] = []
        self._underlines: list[tuple[Sequence[Point], str, float]] = []
        self._texts: list[dict[str, Any]] = []

    def shape(self, corners: Sequence[Point], colour: Any) -> None:
        self._shapes.append((corners, colour))

    def box(self, left: float, top: float, right: float, bottom: float, colour: Any) -> None:
        self.shape([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def line(
        self, points: Sequence[Point], colour: str = RULE, width: float = 0.6, behind: bool = False
    ) -> None:
        (self._underlines if behind else self._lines).append((points, colour, width))

    def text(
        self,
        x: float,
        middle: float,
        lines: str | Sequence[str],
        align: str = "left",
        size: float = SIZE,
        colour: str = INK,
    ) -> None:
        """Lines of text, centred vertically on `middle`."""
        lines = [lines] if isinstance(lines, str) else lines
        for index, line in enumerate(lines):
            baseline = middle + (index - (len(lines) - 1) / 2) * size * LEADING + 0.36 * size
            self._texts.append(
                {"x": x, "y": baseline, "text": line, "ha": align, "size": size, "color": colour}
            )

    def export(self, kind: Format) -> bytes:
        """'inline' is SVG with real text, for a page that embeds the font. 'svg' needs no font."""
        _register_font()
        settings: dict[Any, Any] = {
            **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
            "font.family": [font.FAMILY, "DejaVu Sans"],
            "text.parse_math": False,  # $74.99 is a price
            "svg.fonttype": "none" if kind == "inline" else "path",
            "svg.hashsalt": "konomi",
        }
        buffer = io.BytesIO()
        with _settings_lock, matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing|Matplotlib currently does not support"
            )
            if kind == "png":
                self._figure().savefig(
                    buffer, format="png", dpi=min(160, 72 * 30_000 / self.height)
                )
            else:
                unstamped = dict.fromkeys(("Date", "Creator", "Format", "Type"))
                self._figure().savefig(buffer, format="svg", metadata=unstamped)
        return buffer.getvalue()

    def _figure(self) -> Figure:
        figure = Figure((WIDTH / 72, self.height / 72))
        points = Affine2D().scale(1 / WIDTH, -1 / self.height).translate(0, 1) + figure.transFigure
        if self._shapes:
            corners, colours = zip(*self._shapes, strict=True)
            figure.add_artist(
                PolyCollection(corners, facecolors=colours, linewidths=0, transform=points)
            )
        for lines, layer in filter(lambda own: own[0], ((self._underlines, 0), (self._lines, 2))):
            paths, colours, widths = zip(*lines, strict=True)
            figure.add_artist(
                LineCollection(
                    paths, colors=colours, linewidths=widths, transform=points, zorder=layer
                )
            )
        for text in self._texts:
            figure.add_artist(Text(**text, transform=points))
        return figure

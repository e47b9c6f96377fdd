"""A map's axes: their names, shares and directions, and the tables and figures that use them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import HeatMap, Map, MarkKind, Marks, Series, Surface, values_of
from konomi.core.messages import Label, Message, say
from konomi.core.options import NAMES, RANGE, whole_number
from konomi.core.result import Contents, Note, View, finding
from konomi.core.tags import stored

MOST_LABELS, MOST_MARKS, MOST_SHADED, NAMING = 60, 1500, 120, 3
MOST_MEANINGS = 8
Dimensions = Annotated[int, whole_number(1, 20)]
AxisNames = Annotated[Sequence[str], NAMES]
AxisNumbers = Annotated[Sequence[int], RANGE]


def flips(flip: Sequence[int], count: int) -> Floats:
    if max(flip, default=0) > count:
        raise KonomiError("map.no_axis", "flip", count=count)
    return np.where(np.isin(np.arange(count) + 1, flip), -1.0, 1.0)


@stored("axes")
@dataclass(frozen=True)
class Axes:
    """`shown` is the pair that figures draw. A map of one axis is drawn on a line."""

    word: str  # component, factor or dimension
    shares: tuple[float, ...]
    names: tuple[str, ...] = ()
    shown: tuple[int, ...] = (0, 1)

    @classmethod
    def of(
        cls, word: str, shares: Iterable[float], names: Sequence[str], shown: Sequence[int]
    ) -> "Axes":
        parts = tuple(map(float, shares))
        if len(names) > len(parts):
            raise KonomiError("map.no_axis", "names", count=len(parts))
        if shown and (len(shown) != 2 or max(shown) > len(parts)):
            raise KonomiError("map.bad_axes", "axes", count=len(parts))
        return cls(word, parts, tuple(names), tuple(number - 1 for number in shown) or (0, 1))

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def columns(self) -> list[str]:
        return [f"{self.word}_{number + 1}" for number in range(len(self))]

    def name(self, index: int) -> Label:
        return (
            self.names[index]
            if index < len(self.names)
            else say(f"map.{self.word}", number=index + 1)
        )

    def label(self, index: int) -> Label:
        return (
            say("map.axis", name=self.name(index), share=self.shares[index])
            if index < len(self)
            else ""
        )

    def table(self, keys: dict[str, Any], values: Floats, **more: Any) -> pd.DataFrame:
        return pd.DataFrame({**keys, **dict(zip(self.columns, values.T, strict=True)), **more})

    def view(self, title: Message, caption: Message | None = None, place: Any = "report") -> View:
        headings = {column: self.name(index) for index, column in enumerate(self.columns)}
        return View(title, caption, place, headings, dict.fromkeys(headings, "3f"))

    def flat(self, places: Floats) -> Floats:
        return np.pad(places, ((0, 0), (0, 1)))[:, list(self.shown)]

    def marks(
        self, kind: MarkKind, name: Label, places: Floats, labels: Sequence[Label] = (), **more: Any
    ) -> Marks:
        """Too many to label become a cloud, of evenly spaced rows if need be."""
        if len(places) > MOST_LABELS:
            return Marks.at(
                "cloud",
                name,
                self.flat(places[:: -(-len(places) // MOST_MARKS)]),
                colour=more.get("colour", 0),
            )
        return Marks.at(kind, name, self.flat(places), labels, **more)

    def figure(
        self,
        title: Message,
        caption: Message | None,
        layers: Iterable[Marks],
        surface: Surface | None = None,
    ) -> Map:
        x, y = map(self.label, self.shown)
        return Map(
            title=title,
            caption=caption,
            x_label=x,
            y_label=y,
            layers=tuple(layers),
            surface=surface,
        )

    def strongest(self, loadings: Floats, least: float) -> list[tuple[list[int], list[int]]]:
        """For each axis, the items at its positive end and at its negative end, strongest first."""

        def end(column: Floats) -> list[int]:
            return [
                int(at) for at in np.argsort(-column, kind="stable")[:NAMING] if column[at] > least
            ]

        return [(end(column), end(-column)) for column in loadings.T]

    def add_loadings(
        self,
        contents: Contents,
        items: Sequence[str],
        loadings: Floats,
        caption: Message,
        **more: Any,
    ) -> None:
        """The table, its shaded matrix with like items together, its plot, and the naming table."""
        title = say("map.loadings")
        contents.add_table(
            "loadings",
            self.table({"item": items}, loadings, **more),
            self.view(title, caption, "summary"),
        )
        order = np.lexsort([-np.abs(loadings).max(axis=1), np.abs(loadings).argmax(axis=1)])[
            :MOST_SHADED
        ]
        series = (
            Series(self.name(index), values_of(column[order]))
            for index, column in enumerate(loadings.T[:16])
        )
        contents.figures["loadings"] = HeatMap(
            title=title,
            caption=caption,
            labels=tuple(items[at] for at in order),
            series=(*series,),
            reach=1.0,
        )
        contents.figures["loading_plot"] = self.figure(
            say("map.loading_plot"), None, [self.marks("ray", "", loadings, items)]
        )
        rows = [
            (index + 1, side, rank, items[at], loadings[at, index])
            for index, ends in enumerate(self.strongest(loadings, 0))
            for side, end in zip(("positive", "negative"), ends, strict=True)
            for rank, at in enumerate(end, 1)
        ]
        table = pd.DataFrame(rows, columns=["axis", "end", "rank", "item", "loading"])
        contents.add_table("naming", table, View(say("map.naming"), say("map.naming_caption")))

    def meanings(
        self, items: Sequence[str], loadings: Floats, least: float, clear: Bools
    ) -> list[Note]:
        """What lies at the ends of each `clear` axis, and which axes are not to be read."""
        found = []
        for index, ends in enumerate(self.strongest(loadings, least)):
            high, low = ([items[at] for at in end] for end in ends)
            kind = (
                "both_ends"
                if high and low
                else "high_end"
                if high
                else "low_end"
                if low
                else "no_end"
            )
            if clear[index]:
                found.append(finding(f"map.{kind}", axis=self.label(index), high=high, low=low))
        return [*found[:MOST_MEANINGS], *self.unclear(clear)]

    def unclear(self, clear: Bools) -> list[Note]:
        """Nothing if no axis is clear, since the verdict then says so."""
        names = [self.name(index) for index in range(len(self)) if not clear[index]]
        return [finding("map.unclear_axes", names=names)] if 0 < len(names) < len(self) else []

"""`mds`: a map on which similar things stand close together."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Lines, Map, Marks, Series, values_of
from konomi.core.messages import say
from konomi.core.options import (
    COLUMNS,
    DEFAULT_SEED,
    FLAG,
    Jobs,
    Seed,
    one_of,
    whole_number,
)
from konomi.core.parallel import each
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.data.distances import Distance, Distances
from konomi.data.measures import numbers_of, row_labels
from konomi.data.table import Table
from konomi.maps import stress
from konomi.maps.axes import MOST_MARKS, Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.layout_chance import OBJECTS_A_DIMENSION, describe_layout, judge_layout
from konomi.maps.proximities import Proximities, Similarities, read_proximities
from konomi.maps.result import MapResult, filled_numbers, map_fields
from konomi.maps.stress import Configuration
from konomi.numerics.scaling import INTERVAL, ORDINAL, RATIO, Scaling

CLASSICAL, METRIC = "classical", "metric"
FEW_OBJECTS, MANY_OBJECTS, USUAL_STARTS, COMPARED = 60, 400, 20, 5
KNOTS, FEWEST_STEPS, SAME_STRESS = 200, 8, 1e-4
GRADES = ((0.05, "good"), (0.1, "fair"), (0.2, "rough"), (np.inf, "poor"))
Starts = Annotated[int | None, whole_number(1, 10_000)]


@stored("distance_placer")
@dataclass(frozen=True, eq=False)
class DistancePlacer:
    """A new row gives its proximity to each old one, or its attributes.

    `knots` turn those into distances.
    """

    names: tuple[str, ...]
    places: Floats
    knots: Floats
    top: float | None
    distances: Distances | None

    def place(self, table: Table) -> tuple[list[str], Floats]:
        if self.distances:
            given = self.distances.to(filled_numbers(table, self.distances.names))
        else:
            given = numbers_of(
                table, [table.column(name, "products") for name in self.names], "products"
            )
            given = given if self.top is None else self.top - given
        (data, fitted), slope = self.knots, self.knots[1, -1] / max(self.knots[0, -1], 1e-300)
        wanted = np.interp(given, data, fitted) + slope * (given - data[-1]).clip(min=0)
        if (few := (~np.isnan(wanted)).sum(axis=1) <= self.places.shape[1]).any():
            raise KonomiError(
                "mds.few_neighbours",
                "products",
                place=table.place(int(few.argmax())),
                least=self.places.shape[1] + 1,
            )
        return row_labels(table)[1], np.array([self._nearest_fit(row) for row in wanted])

    def _nearest_fit(self, wanted: Floats) -> Floats:
        known, size = self.places[~np.isnan(wanted)], np.abs(self.places).max()
        wanted, known = wanted[~np.isnan(wanted)] / size, known / size

        def objective(place: Floats) -> tuple[float, Floats]:
            distances = np.linalg.norm(place - known, axis=1).clip(min=1e-12)
            return float(np.square(distances - wanted).sum()), 2 * (1 - wanted / distances) @ (
                place - known
            )

        starts = known[np.argsort(wanted)[:4]] * 0.99 + 0.001
        return (
            size
            * min(
                (stress.descend(objective, start, 1e-14) for start in starts),
                key=lambda found: found[1],
            )[0]
        )


def check_dimensions(objects: int, dimensions: int) -> None:
    if objects < dimensions + 1 or objects < 3:
        raise KonomiError(
            "map.few_objects",
            "dimensions",
            count=objects,
            dimensions=dimensions,
            least=max(dimensions + 1, 3),
        )


def _best(
    scaling: Scaling, dimensions: int, starts: int, seed: int, classical: bool = False
) -> tuple[Configuration, int]:
    """The first start is the classical solution. Also returns how many starts reached the best."""
    first = stress.classical(scaling.data[0], dimensions)[0]
    if classical:
        return Configuration(first, stress.stress_of(scaling, first)), 1

    # An object's random start follows from its distances, and not from its row or its name.
    far = squareform(np.nan_to_num(scaling.data[0]), checks=False).sum(axis=0)
    place = np.argsort(np.argsort((far / far.max()).round(10), kind="stable"))

    def from_start(number: int) -> Configuration:
        noise = np.random.default_rng([seed, number]).standard_normal(first.shape)
        return stress.fit_from(scaling, noise[place] if number else first)

    found = each(from_start, range(starts))
    best = min(found, key=lambda own: round(own.stress, 6))
    return best, sum(own.stress < best.stress + SAME_STRESS for own in found)


def _has_collapsed(scaling: Scaling, best: Configuration) -> bool:
    """Tight clusters let order alone fit perfectly, with each cluster on one point."""
    if best.stress >= 0.002:
        return False
    distances = pdist(best.places)
    steps = len(np.unique((distances / distances.max()).round(2)))
    return steps < min(FEWEST_STEPS, len(np.unique(scaling.data)))


def check_direction(found: Proximities, dimensions: int) -> None:
    """With no diagonal to tell by, similarities show themselves by mapping far better the other
    way round.
    """
    count = len(found.names)
    if found.sure or not 5 <= count <= MANY_OBJECTS:
        return
    values = found.pooled([]).values

    def stresses(level: str) -> list[float]:
        """As given, and the other way round."""
        starts = 3 if count <= FEW_OBJECTS else 1
        return [
            _best(Scaling(data, level), dimensions, starts, 0)[0].stress
            for data in (values, np.nanmax(values) - values)
        ]

    plain, reverse = stresses(ORDINAL)
    if found.top is not None:  # similarities were declared, so only a plain contradiction counts
        if count >= 8 and plain > 0.15 and reverse < plain / 2:
            raise KonomiError("mds.look_different", "similarities")
    elif reverse <= plain + 0.005:
        # Order alone fits a few objects either way round. A straight line tells them apart.
        straight_plain, straight_reverse = stresses(INTERVAL)
        clearly_less = 0.75 if count > 5 else 0.6
        by_line = straight_reverse + 0.02 < clearly_less * (straight_plain + 0.02)
        by_order = count >= 8 and plain > 0.1 and reverse < 0.6 * plain
        if by_line or by_order:
            raise KonomiError("format.which_way", "similarities")


@analysis
def mds(
    table: Table,
    *,
    level: Annotated[str | None, one_of(ORDINAL, INTERVAL, RATIO, METRIC, CLASSICAL)] = None,
    dimensions: Dimensions = 2,
    similarities: Similarities = None,
    ties: Annotated[str, one_of("primary", "secondary")] = "primary",
    symmetrise: Annotated[bool, FLAG] = False,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    distance: Distance = None,
    standardise: Annotated[bool | None, FLAG] = None,
    starts: Starts = None,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> MapResult:
    """Classical, metric or Kruskal's non-metric scaling."""
    contents = Contents()
    given = read_proximities(
        table, columns, similarities, symmetrise, distance, standardise, contents.notes
    )
    found = given.pooled(contents.notes)
    count = len(found.names)
    check_dimensions(count, dimensions)
    found.require_links()
    check_direction(found, dimensions)
    is_chosen, enough = level is not None, count > OBJECTS_A_DIMENSION * dimensions
    level = (
        RATIO
        if level == METRIC
        else level
        or (
            RATIO
            if found.distances
            else ORDINAL
            if enough
            else INTERVAL
            if found.top is not None
            else RATIO
        )
    )
    if level == CLASSICAL and (np.isnan(found.values).any() or found.weights is not None):
        raise KonomiError("mds.classical_needs_all", "level")
    scaling = Scaling(
        found.values,
        RATIO if level == CLASSICAL else level,
        found.weights,
        keep_ties=ties == "secondary",
    )
    starts = (
        1
        if level == CLASSICAL
        else starts or (USUAL_STARTS if count <= FEW_OBJECTS else 4 if count <= MANY_OBJECTS else 1)
    )
    best, reached = _best(scaling, dimensions, starts, seed, level == CLASSICAL)
    has_collapsed = level == ORDINAL and _has_collapsed(scaling, best)
    if has_collapsed and not is_chosen:
        level, scaling = INTERVAL, replace(scaling, level=INTERVAL)
        best, reached = _best(scaling, dimensions, starts, seed)

    places = stress.on_principal_axes(best.places)[0] * flips(flip, dimensions)
    if level != CLASSICAL:  # into the units of the dissimilarities
        places *= np.sqrt(
            np.nansum(found.values**2) / scaling.dot(*[pdist(places)[None]] * 2)[0, 0]
        )
    distances, spread = pdist(places)[None], (places**2).sum(axis=0)
    r_squared = stress.explained(scaling, distances)[0]
    own_axes = Axes.of("dimension", spread / spread.sum(), names, axes)
    grade = next(name for limit, name in GRADES if best.stress < limit)
    layout = judge_layout(given, dimensions, seed)
    if layout.clear_axes:
        fit = {"stress": best.stress, "r_squared": r_squared}
        contents.notes.append(finding(f"mds.{grade}", count=count, dimensions=dimensions, **fit))
    contents.notes += describe_layout(own_axes, given, places, layout)
    contents.figures["map"] = own_axes.figure(
        say("mds.map"), say("mds.map_caption"), [own_axes.marks("point", "", places, found.names)]
    )
    misfit = squareform(
        (scaling.mass * (distances - scaling.fit(distances)) ** 2)[0], checks=False
    ).sum(axis=0)
    coordinates = own_axes.table(
        {"name": found.names}, places, stress_share=misfit / max(misfit.sum(), 1e-300)
    )
    contents.add_table(
        "coordinates", coordinates, own_axes.view(say("mds.coordinates"), place="summary")
    )
    knots = _add_shepard(contents, scaling, distances, found)
    if count <= MANY_OBJECTS:
        _add_dimensions(contents, scaling, best, level == CLASSICAL, seed)
    contents.notes.append(reading(f"mds.{level}", starts=starts, ties=say(f"mds.{ties}")))
    if level == ORDINAL and (has_collapsed or not enough):
        contents.notes.append(caution("mds.degenerate"))
    if not best.converged:
        contents.notes.append(caution("map.not_converged"))
    stats = {
        "objects": count,
        "dimensions": dimensions,
        "stress": best.stress,
        "r_squared": r_squared,
        "starts": starts,
        "reached_best": reached,
        **layout.verdict,
    }
    if level == CLASSICAL:
        _, sizes, whole = stress.classical(found.values[0], dimensions)
        stats["variance_explained"] = min(sizes.clip(min=0).sum() / whole, 1)
    placer = DistancePlacer(tuple(found.names), places, knots, found.top, found.distances)
    return MapResult(
        title=say("mds.title"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own_axes, found.names, places, placer),
    )


def _add_shepard(
    contents: Contents, scaling: Scaling, distances: Floats, found: Proximities
) -> Floats:
    """Returns points along the fitted line."""
    known = np.flatnonzero(scaling.mass[0])
    known = known[:: -(-len(known) // MOST_MARKS)]
    data, own, fitted = (
        values[0, known] for values in (scaling.data, distances, scaling.fit(distances))
    )
    line = np.column_stack([data, fitted])[np.lexsort([fitted, data])]
    line = line[np.unique(np.linspace(0, len(line) - 1, KNOTS).astype(int))]

    def as_given(points: Floats) -> Floats:
        return points if found.top is None else points * [-1, 1] + [found.top, 0]

    layers = (
        Marks.at("line", "", as_given(line), colour=1),
        Marks.at("cloud", "", as_given(np.column_stack([data, own]))),
    )
    x_label = say("mds.dissimilarity" if found.top is None else "mds.similarity")
    contents.figures["shepard"] = Map(
        title=say("mds.shepard"),
        caption=say("mds.shepard_caption"),
        x_label=x_label,
        y_label=say("mds.distance"),
        layers=layers,
        equal=False,
    )
    means = pd.Series(fitted).groupby(data).mean()
    knots = np.array([means.index, means])
    return knots if knots[0, 0] == 0 else np.hstack([np.zeros((2, 1)), knots])


def _add_dimensions(
    contents: Contents, scaling: Scaling, best: Configuration, classical: bool, seed: int
) -> None:
    count, chosen = best.places.shape
    rows: list[dict[str, Any]] = []
    for size in range(1, min(max(COMPARED, chosen), count - 1) + 1):
        own = (
            best
            if size == chosen
            else _best(scaling, size, 4 if count <= FEW_OBJECTS else 1, seed, classical)[0]
        )
        rows.append(
            {
                "dimensions": size,
                "stress": own.stress,
                "r_squared": stress.explained(scaling, pdist(own.places)[None])[0],
            }
        )
    table, title = pd.DataFrame(rows), say("mds.by_dimensions")
    contents.add_table(
        "dimensions", table, View(title, say("mds.by_dimensions_caption"), "summary")
    )
    contents.figures["dimensions"] = Lines(
        title=title,
        x=values_of(table["dimensions"]),
        x_label=say("column.dimensions"),
        series=(Series(title, values_of(table["stress"])),),
        marked=chosen,
        style="3f",
    )

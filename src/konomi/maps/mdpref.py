"""`mdpref`: products as points, and each judge as the direction in which they like them more."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Marks
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, FLAG, Seed, one_of
from konomi.core.parallel import heed_stop
from konomi.core.result import Contents, caution, finding, reading
from konomi.core.tags import stored
from konomi.data.measures import numbers_of, row_labels
from konomi.data.table import Table
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.favourites import add_favourite
from konomi.maps.mds import check_dimensions
from konomi.maps.open_space import add_open_space, arrows_to
from konomi.maps.preferences import JudgesIn, Preferences, Response, read_preferences
from konomi.maps.prefmap import Model
from konomi.maps.properties import Fitted, standardised
from konomi.maps.result import MapResult, map_fields
from konomi.numerics import rotation as rotations
from konomi.numerics.scaling import INTERVAL, ORDINAL, Scaling

MOST_STEPS, TOLERANCE, MANY_CELLS = 5000, 1e-9, 20_000


@stored("judge_placer")
@dataclass(frozen=True, eq=False)
class JudgePlacer:
    """A new product is a row with a column for each judge, who rated it on their old scale."""

    judges: tuple[str, ...]
    given: Floats
    scaled: Floats
    vectors: Floats

    def place(self, table: Table) -> tuple[list[str], Floats]:
        ratings, places = (
            numbers_of(table, [table.column(name, "products") for name in self.judges], "products"),
            [],
        )
        for judge, (given, scaled) in enumerate(zip(self.given, self.scaled, strict=True)):
            order = np.argsort(given)[: np.count_nonzero(~np.isnan(given))]
            ratings[:, judge] = np.interp(ratings[:, judge], given[order], scaled[order])
        for row, own in enumerate(ratings):
            if (known := ~np.isnan(own)).sum() <= self.vectors.shape[1]:
                raise KonomiError(
                    "mds.few_neighbours",
                    "products",
                    place=table.place(row),
                    least=self.vectors.shape[1] + 1,
                )
            places.append(np.linalg.lstsq(self.vectors[known], own[known])[0])
        return row_labels(table)[1], np.array(places)


def _components(rows: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """The products' scores, of variance 1, and the judges' correlations with them."""
    places = np.linalg.eigh(rows.T @ rows)[1][:, : -dimensions - 1 : -1] * np.sqrt(rows.shape[1])
    return places, rows @ places / rows.shape[1]


def scaled_rows(values: Floats, level: str, dimensions: int) -> tuple[Floats, bool]:
    """Alternate components and each judge's best transform, starting from the ratings as they are.

    Ties stay tied, and an empty cell takes the map's own value.
    """
    scaling, whole = Scaling(values, level), Scaling(np.zeros_like(values), level)
    rows, before = standardised(whole, standardised(scaling, np.nan_to_num(values))), 0.0
    tolerance = TOLERANCE * max(values.size / MANY_CELLS, 1) ** 3
    for _ in range(MOST_STEPS if level == ORDINAL or np.isnan(values).any() else 0):
        heed_stop()
        places, vectors = _components(rows, dimensions)
        if (share := (vectors**2).sum() / len(rows)) - before < min(tolerance, 1e-6):
            break
        rescaled, before = standardised(whole, scaling.fit(vectors @ places.T)), share
        rows = np.where(rescaled.any(axis=1, keepdims=True), rescaled, rows)
    else:
        return rows, before == 0
    return rows, True


def add_properties(
    contents: Contents,
    table: Table,
    columns: list[str],
    found: Preferences,
    axes: Axes,
    places: Floats,
    monotone: bool,
    model: str | None,
    is_told: bool,
) -> list[Any]:
    """Returns their layers of the map. A map of chance has no findings on them."""
    if not columns:
        return []
    if found.in_rows:
        raise KonomiError("map.properties_need_rows", "properties")
    values = numbers_of(table, columns, "properties").T
    if (flat := ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))).any():
        raise KonomiError("choice.same_for_all", "properties", name=columns[int(flat.argmax())])
    fitted = Fitted.of(axes, places, columns, values, monotone, model)
    fitted.add_to(contents, "properties")
    contents.notes += fitted.findings(found.products) if is_told else []
    return fitted.layers(are_judges=False)


def add_products(
    contents: Contents, names: list[str], axes: Axes, places: Floats, firsts: Floats
) -> Marks:
    table = axes.table({"product": names}, places, first_choice=firsts)
    contents.add_table("coordinates", table, axes.view(say("mds.coordinates"), place="summary"))
    return axes.marks("point", say("map.products_word"), places, names)


@analysis
def mdpref(
    table: Table,
    *,
    judges: JudgesIn = None,
    response: Response = None,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    properties: Annotated[tuple[str, ...], COLUMNS] = (),
    model: Model = None,
    monotone: Annotated[bool | None, FLAG] = None,
    dimensions: Dimensions = 2,
    rotation: Annotated[
        str, one_of(rotations.NO_ROTATION, rotations.VARIMAX)
    ] = rotations.NO_ROTATION,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Multidimensional preference analysis of ratings or ranks."""
    contents, extra = Contents(), table.columns_named(properties, "properties")
    found = read_preferences(table, columns, judges, response, contents.notes, extra)
    check_dimensions(len(found.products), dimensions)
    # Among a few products, order alone lets almost any answers fit.
    are_few = len(found.products) <= 2 * dimensions + 1
    monotone = not are_few if monotone is None else monotone
    plain, converged = scaled_rows(found.values, INTERVAL, dimensions)
    if (rank := np.linalg.matrix_rank(plain.T @ plain, hermitian=True, rtol=1e-10)) < dimensions:
        raise KonomiError("map.many_axes", "dimensions", count=dimensions, most=rank)
    rows, converged = (
        scaled_rows(found.values, ORDINAL, dimensions) if monotone else (plain, converged)
    )
    before, (places, vectors) = (
        (_components(plain, dimensions)[1] ** 2).sum() / len(rows),
        _components(rows, dimensions),
    )
    turn = rotations.rotation(vectors, rotation) * flips(flip, dimensions)
    places, vectors = places @ turn, vectors @ turn
    own_axes = Axes.of("dimension", (vectors**2).mean(axis=0), names, axes)
    after = sum(own_axes.shares)

    beats_chance, firsts = add_favourite(contents, found, seed)
    if beats_chance:
        sentence = "map.mdpref_monotone" if monotone else "map.mdpref_metric"
        contents.notes.append(finding(sentence, dimensions=dimensions, before=before, after=after))
    layers = [add_products(contents, found.products, own_axes, places, firsts)]
    layers += add_properties(
        contents, table, extra, found, own_axes, places, monotone, model, beats_chance
    )
    layers.append(
        own_axes.marks(
            "ray",
            say("map.judges_word"),
            arrows_to(vectors, places),
            found.judges if len(rows) <= 20 else (),
            colour=2,
        )
    )
    contents.figures["map"] = own_axes.figure(
        say("map.mdpref_map"), say("map.mdpref_caption"), layers
    )
    contents.add_table(
        "judges",
        own_axes.table({"name": found.judges}, vectors, r_squared=(vectors**2).sum(axis=1)),
        own_axes.view(say("map.judges"), place="appendix"),
    )
    contents.notes += [
        reading(f"map.{rotation}_rotation"),
        *[caution("map.not_converged")] * (not converged),
    ]
    if monotone and are_few:
        contents.notes.append(caution("map.few_for_monotone"))
    stats = {
        "respondents": len(rows),
        "products": len(places),
        "dimensions": dimensions,
        "variance_explained": after,
        "variance_as_rated": before,
        "beats_chance": beats_chance,
    }
    panel = found.panel(places, is_curved=False)
    stats |= add_open_space(contents, own_axes, found.products, panel, beats_chance, seed)
    placer = (
        JudgePlacer(tuple(found.judges), found.values, rows, vectors) if found.sign > 0 else None
    )
    return MapResult(
        title=say("map.mdpref_title"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own_axes, found.products, places, placer),
    )

"""`positioning`: where products stand in people's minds, and which way preference points."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Marks
from konomi.core.messages import Label, say
from konomi.core.options import COLUMN, COLUMNS, DEFAULT_SEED, FLAG, Seed
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.data import cells
from konomi.data.codebook import Kind, Topic
from konomi.data.grids import SIDES, by_product
from konomi.data.headings import all_usually_called, usually_called
from konomi.data.measures import is_number, read_measures
from konomi.data.preference import preference_scores
from konomi.data.table import Table
from konomi.data.values import Levels
from konomi.maps import image_findings
from konomi.maps.axes import Axes, AxisNames, AxisNumbers
from konomi.maps.correlations import Missing, of_measures
from konomi.maps.image_ratings import Ratings, Vector
from konomi.maps.open_space import add_open_space, arrows_to
from konomi.maps.pca import Count, Rotation, Solution, components_of
from konomi.maps.preference_drivers import add_drivers
from konomi.maps.result import MapResult, map_fields
from konomi.maps.tastes import Panel
from konomi.numerics.inference import SIGNIFICANCE, differ_p
from konomi.numerics.rotation import NO_ROTATION
from konomi.numerics.row_means import FEWEST_QUOTED

MOST_PRODUCTS, MOST_GROUPS = 500, 12


@analysis
def positioning(
    table: Table,
    *,
    product: Annotated[str | None, COLUMN] = None,
    preference: Annotated[str | None, COLUMN] = None,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    components: Count = None,
    rotation: Rotation = NO_ROTATION,
    standardised: Annotated[bool, FLAG] = False,
    by: Annotated[str | None, COLUMN] = None,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    missing: Missing = None,
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Map products from ratings on several items, with a row for each respondent and product."""
    contents, counting = Contents(), Contents()
    if product in SIDES or (product is None and not usually_called(table.columns, "names.product")):
        table, preference = by_product(table, columns, product, preference)
        product, columns = None, ()
    product, liked, by = (
        table.find(product, "product") or usually_called(table.columns, "names.product"),
        table.find(preference, "preference") or _usual_preference(table),
        table.find(by, "by"),
    )
    if product is None:
        raise KonomiError("positioning.needs_product", "product", names=table.columns)
    cells.require_filled(table, product, "product")
    person = cells.levels(table, table.codebook.respondent) if table.codebook.respondent else None
    taken = {
        product,
        liked,
        by,
        *(() if columns or person is None else _about_people(table, person, contents.notes)),
    }
    found = of_measures(
        read_measures(table, columns, contents.notes, taken), missing, contents.notes
    )
    solution = components_of(
        found, counting, components, rotation, standardised, (names, flip, axes), seed
    )
    assert found.measures is not None
    rows = found.measures.rows
    products = cells.levels(table.keeping(rows), product)
    if not 2 <= len(products.names) <= MOST_PRODUCTS:
        raise KonomiError(
            "positioning.product_count", "product", count=len(products.names), limit=MOST_PRODUCTS
        )
    if person:
        cells.require_filled(table, str(table.codebook.respondent), "respondent")
    else:
        contents.notes.append(caution("positioning.no_respondent"))
    wanted, how_read = np.full(rows.sum(), np.nan), list[Note]()
    if liked:
        people = person.codes.astype(np.intp) if person else np.zeros(len(table), np.intp)
        wanted = preference_scores(table, [liked], "preference", how_read, people)[rows, 0]
    ratings = Ratings(
        solution.scores,
        products,
        person.codes[rows] if person else np.arange(rows.sum()),
        found.measures.weights,
        wanted,
    )
    contents.notes.append(reading("positioning.read", product=product, items=found.names))

    if liked and not components:
        least = image_findings.axes_needed(solution, ratings)
        if least > len(solution.axes):
            counting = Contents()
            solution = components_of(
                found, counting, least, rotation, standardised, (names, flip, axes), seed
            )
            ratings = replace(ratings, scores=solution.scores)
    vector = ratings.vector(contents.notes)
    if vector and not axes and len(solution.axes) > 2:
        shown = image_findings.axes_to_draw(ratings, vector)
        solution = replace(solution, axes=replace(solution.axes, shown=shown))
        if shown != (0, 1):
            first, second = map(solution.axes.name, shown)
            contents.notes.append(reading("positioning.drawn", first=first, second=second))
    places = _add_map(contents, solution, ratings, vector)
    panel = ratings.panel(person.names, places) if vector and person else None
    if panel and len(panel.names) == len(panel.liking):  # nobody compared two products
        panel = None
    stats: dict[str, Any] = {
        "respondents": len(np.unique(ratings.person)),
        "rows": len(wanted),
        "products": len(places),
        "items": len(found.names),
        "components": len(solution.axes),
        "variance_explained": sum(solution.axes.shares),
        "clear_axes": solution.clear_count,
        **_add_findings(contents, solution, ratings, vector, panel),
    }
    if vector:
        contents.notes += how_read
        stats["r_squared"] = vector.r_squared
        if np.isnan(wanted).any():
            contents.notes.append(
                caution("positioning.no_preference_rows", count=np.isnan(wanted).sum())
            )
    else:
        contents.notes.append(
            caution("positioning.flat_preference" if liked else "positioning.no_preference")
        )
    solution.add_loadings(contents)
    if by:
        _add_groups(contents, solution.axes, ratings, cells.levels(table.keeping(rows), by), by)
    if panel:
        stats |= add_open_space(
            contents, solution.axes, products.names, panel, stats["beats_chance"], seed
        )
    contents.extend(counting)
    assert solution.placer is not None
    fields = map_fields(
        solution.axes, products.names, places, replace(solution.placer, product=product)
    )
    return MapResult(
        title=say("positioning.title"),
        stats=stats,
        **contents.fields(table.notes),
        **fields,
    )


def _usual_preference(table: Table) -> str | None:
    """A column whose name speaks of liking or of ranks, and whose values bear that out."""
    for column in all_usually_called(table.columns, "names.preference", "names.only_rank"):
        # Words in an unknown order may well be ratings, and reading them asks for that order.
        if is_number(table, column) or Topic.KIND in table.variable(column).doubts:
            return column
    named_ranks = all_usually_called(table.columns, "names.rank")
    return next((name for name in named_ranks if table.variable(name).kind is Kind.RANK), None)


def _about_people(table: Table, person: Levels, notes: list[Note]) -> list[str]:
    """Columns that never change from one of a person's rows to the next, such as age."""
    order = np.argsort(person.codes, kind="stable")
    same = np.diff(person.codes[order]) == 0
    before, after = order[:-1][same][:5000], order[1:][same][:5000]
    steady = [
        c
        for c in table.columns
        if c != table.codebook.respondent
        and same.any()
        and table[c]
        .take(before)
        .reset_index(drop=True)
        .equals(table[c].take(after).reset_index(drop=True))
    ]
    if steady:
        notes.append(reading("choice.people_variables", columns=steady))
    return steady


def _arrow(
    axes: Axes, vector: Vector | None, places: Floats, name: Label, colour: int
) -> list[Marks]:
    if vector is None or not vector.slopes.values.any():
        return []
    direction = vector.slopes.values[None] / np.linalg.norm(vector.slopes.values)
    return [axes.marks("arrow", name, arrows_to(direction, places), [name], colour=colour)]


def _position_table(axes: Axes, ratings: Ratings) -> tuple[pd.DataFrame, Marks]:
    means, errors, people, ellipses = ratings.positions(list(axes.shown))
    known, seen = ratings.keeping(~np.isnan(ratings.preference)), people > 0
    mass, count = np.bincount(known.product.codes, known.weights, len(means)), len(means)
    liking = np.bincount(known.product.codes, known.weights * known.preference, count) / np.where(
        mass, mass, np.nan
    )
    more = {f"{column}_std_error": own for column, own in zip(axes.columns, errors.T, strict=True)}
    table = axes.table(
        {"product": ratings.product.names, "respondents": people}, means, preference=liking, **more
    )[seen]
    rims = tuple(own for own, flag in zip(ellipses, seen, strict=True) if flag)
    return table, axes.marks(
        "point", say("map.products_word"), means[seen], list(table["product"]), ellipses=rims
    )


def _position_view(axes: Axes, title: Any, place: str) -> View:
    view, errors = axes.view(title, place=place), [f"{column}_std_error" for column in axes.columns]
    return replace(
        view,
        headings={**view.headings, **dict.fromkeys(errors, say("column.std_error"))},
        hidden=tuple(errors),
    )


def _vector_table(vector: Vector) -> pd.DataFrame:
    found = vector.slopes.each()
    return pd.DataFrame({"axis": np.arange(len(found.estimate)) + 1, **found._asdict()})


def _add_map(
    contents: Contents, solution: Solution, ratings: Ratings, vector: Vector | None
) -> Floats:
    axes, (table, marks), items = (
        solution.axes,
        _position_table(solution.axes, ratings),
        solution.correlations.names,
    )
    places, title = table[axes.columns].to_numpy(), say("positioning.map")
    # Each arrow points to where its item's rating rises, also when the axes correlate.
    rises = solution.loadings / np.sqrt(
        np.average(ratings.scores**2, axis=0, weights=ratings.weights)
    )
    rises *= np.linalg.norm(solution.loadings, axis=1, keepdims=True) / np.linalg.norm(
        rises, axis=1, keepdims=True
    ).clip(min=1e-12)
    strongest = np.sort(np.argsort(-np.linalg.norm(axes.flat(rises), axis=1), kind="stable")[:20])
    rays = axes.marks(
        "ray",
        say("map.items_word"),
        arrows_to(rises[strongest], places) * 0.85,
        [items[at] for at in strongest],
        colour=-1,
    )
    layers = [marks, *_arrow(axes, vector, places, say("column.preference"), 1), rays]
    contents.figures["map"] = axes.figure(title, say("positioning.map_caption"), layers)
    contents.add_table(
        "positions", table, _position_view(axes, say("positioning.positions"), "summary")
    )
    if vector:
        contents.add_table(
            "preference_vector",
            _vector_table(vector),
            View(say("positioning.vector"), say("positioning.vector_caption"), "summary"),
        )
    return np.asarray(places)


def _add_findings(
    contents: Contents,
    solution: Solution,
    ratings: Ratings,
    vector: Vector | None,
    panel: Panel | None,
) -> dict[str, bool]:
    """The verdict is on preference where there is any, and otherwise on the products' images."""
    axes, names, means = solution.axes, ratings.product.names, ratings.mean_scores()
    p_value = vector.slopes.wald_p(np.eye(len(axes))) if vector else np.nan
    if p_value < SIGNIFICANCE:
        p_value = max(p_value, ratings.within_people_p(ratings.scores))
    points = p_value < SIGNIFICANCE
    splits = panel is not None and panel.follows_map_p() < image_findings.RARELY
    # Where the verdict on preference is no, the images are a second try.
    level = image_findings.RARELY if vector and not (points or splits) else SIGNIFICANCE
    differ = image_findings.products_differ(means, len(names), level)
    differ = differ or image_findings.any_item_differs(solution, ratings)
    drawn_share = sum(axes.shares[at] for at in axes.shown if at < len(axes))
    on_images = (
        image_findings.closest_finding(means, names, drawn_share)
        if differ
        else finding("positioning.alike")
    )
    if vector is None:
        contents.notes.append(on_images)
        return {"beats_chance": differ, "products_differ": differ}
    later = Contents()
    drivers = add_drivers(later, solution, ratings)
    if points:
        contents.notes += image_findings.direction_findings(
            solution, ratings, vector, means if differ else None, drivers
        )
    else:
        sentence = "points_apart" if splits else "points_nowhere"
        contents.notes.append(finding(f"positioning.{sentence}", p=p_value))
        later.notes.clear()
    contents.notes.append(on_images)
    contents.extend(later)
    return {"beats_chance": bool(points or splits), "products_differ": differ}


def _add_groups(
    contents: Contents, axes: Axes, ratings: Ratings, groups: Levels, column: str
) -> None:
    if len(groups.names) > MOST_GROUPS:
        raise KonomiError("market.many_groups", "by", name=column, limit=MOST_GROUPS)
    positions, vectors, compared = {}, dict[str, Vector](), []
    for code, name in enumerate(groups.names):
        own = ratings.keeping(groups.codes == code)
        positions[name], marks = _position_table(axes, own)
        if vector := own.vector([]):
            vectors[name] = vector
            if own.person.max() + 1 >= FEWEST_QUOTED:
                compared.append(vector.slopes)
        layers = [
            marks,
            *_arrow(
                axes, vector, positions[name][axes.columns].to_numpy(), say("column.preference"), 1
            ),
        ]
        contents.figures[f"map_{code + 1}"] = axes.figure(
            say("positioning.group_map", name=column, level=name), None, layers
        )

    def stacked(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts, names=["group"]).reset_index(0).reset_index(drop=True)

    if positions:
        contents.add_table(
            "group_positions",
            stacked(positions),
            _position_view(axes, say("positioning.group_positions", name=column), "report"),
        )
    if vectors:
        contents.add_table(
            "group_vectors",
            stacked({name: _vector_table(own) for name, own in vectors.items()}),
            View(say("positioning.group_vectors", name=column)),
        )
    if len(compared) > 1:
        p_value = differ_p(compared, np.eye(len(axes)))
        contents.notes.append(
            finding(
                "positioning.groups_differ"
                if p_value < SIGNIFICANCE
                else "positioning.groups_alike",
                name=column,
                p=p_value,
            )
        )

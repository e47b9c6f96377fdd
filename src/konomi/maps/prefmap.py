"""`prefmap`: properties or judges, fitted onto a saved map."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, FILE, FLAG, Seed, one_of
from konomi.core.result import Contents, Note, Result, caution, finding, reading
from konomi.data import cells
from konomi.data.measures import is_number, row_labels
from konomi.data.sources import open_table
from konomi.data.table import Table
from konomi.maps.open_space import add_open_space
from konomi.maps.preferences import Response, read_preferences
from konomi.maps.properties import ANTI_IDEAL, IDEAL, VECTOR, Fitted
from konomi.maps.result import MapResult, map_fields, map_of
from konomi.numerics.inference import SIGNIFICANCE

Model = Annotated[str | None, one_of("vector", "ideal-point")]


@analysis
def prefmap(
    fit: Result,
    *,
    properties: Annotated[Any, FILE] = None,
    preferences: Annotated[Any, FILE] = None,
    columns: Annotated[Sequence[str], COLUMNS] = (),
    response: Response = None,
    model: Model = None,
    monotone: Annotated[bool, FLAG] = False,
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """PROFIT for products' properties, and PREFMAP for people's preferences."""
    known, contents = map_of(fit), Contents()
    if properties is None and preferences is None:
        raise KonomiError("map.nothing_to_fit", "properties")
    names, axes, stats = list(known.points["name"]), known.axes, dict[str, Any]()
    layers, later = [axes.marks("point", say("map.products_word"), known.places, names)], Contents()
    level = SIGNIFICANCE / ((properties is not None) + (preferences is not None))
    stats["beats_chance"], findings = False, list[Note]()
    for kind, source in (("properties", properties), ("judges", preferences)):
        if source is None:
            continue
        table = open_table(source)
        own = set(map(fold, names))
        matches = {
            c: len(own & set(map(fold, cells.levels(table, c).names)))
            for c in table.columns
            if c == table.columns[0] or not is_number(table, c)
        }
        in_rows = len(own & set(map(fold, table.columns))) > max(
            len(own & set(map(fold, row_labels(table)[1]))), *matches.values()
        )
        table = table if in_rows else _named_by(table, max(matches, key=matches.__getitem__))
        answer = response if kind == "judges" else "rating"
        found = read_preferences(
            table, columns, "rows" if in_rows else "columns", answer, contents.notes
        )
        rows = [
            names.index(pick(name, names, "map.not_on_map", kind.replace("judges", "preferences")))
            for name in found.products
        ]
        if len(rows) < len(names):
            contents.notes.append(caution("map.some_products", count=len(rows), whole=len(names)))
        fitted = Fitted.of(axes, known.places[rows], found.judges, found.values, monotone, model)
        fitted.add_to(contents, kind)
        layers += fitted.layers(kind == "judges")
        contents.notes += table.notes
        stats |= {"r_squared": fitted.table["r_squared"].mean()}
        if kind == "properties":
            findings = fitted.findings(found.products, level)
            stats["beats_chance"] = bool((fitted.table["fit_adjusted_p_value"] < level).any())
            continue
        is_curved = model != VECTOR and len(rows) > len(axes) + 2
        panel = found.panel(known.places[rows], is_curved=is_curved)
        follows_map = panel.follows_map_p() < level
        counts = {key: int((fitted.kinds == key).sum()) for key in (VECTOR, IDEAL, ANTI_IDEAL)}
        sentence = (
            "judges_off_map"
            if not follows_map
            else "judges_fit_as_asked"
            if model
            else "judges_fit"
        )
        note = finding(f"map.{sentence}", r_squared=stats["r_squared"], **counts)
        findings.insert(0 if follows_map or not stats["beats_chance"] else len(findings), note)
        # Products that nobody rated are rivals too.
        panel = replace(
            panel, places=np.asarray(known.places), product=np.take(rows, panel.product)
        )
        stats |= add_open_space(later, axes, names, panel, follows_map, seed)
        stats["respondents"] = len(found.judges)
        stats["beats_chance"] |= follows_map
    if preferences is None and not stats["beats_chance"]:
        findings.insert(0, finding("map.no_property"))
    contents.notes += findings
    title = say("map.prefmap_title")
    contents.figures["map"] = axes.figure(title, say("map.fits_map_caption"), layers)
    contents.notes += [
        reading("choice.predicted_with", title=fit.title),
        reading("map.monotone_fits" if monotone else "map.linear_fits"),
    ]
    contents.extend(later)
    return MapResult(
        title=title,
        stats=stats,
        **contents.fields(),
        **map_fields(axes, names, known.places, known.placer),
    )


def _named_by(table: Table, column: str) -> Table:
    """Products may be named by numbers, as wavelengths are."""
    if row_labels(table)[0] or (not table.from_file and table.rows.dtype.kind != "i"):
        return table
    return replace(table, codebook=replace(table.codebook, respondent=column))

"""`semantic_differential`: the image of each concept, between pairs of opposite words."""

import re
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.figures import Profiles, Series, values_of
from konomi.core.messages import EVERYONE, say
from konomi.core.options import COLUMN, COLUMNS, DEFAULT_SEED, SPAN, Seed
from konomi.core.result import Contents, Result, View, caution, finding
from konomi.data import cells
from konomi.data.detect.vocabulary import pattern
from konomi.data.grids import SIDES, by_product
from konomi.data.headings import usually_called
from konomi.data.table import Table
from konomi.data.values import Levels
from konomi.maps import extraction
from konomi.maps.correlations import of_measures
from konomi.maps.factors import factors_of
from konomi.maps.pca import Count, Rotation
from konomi.numerics.rotation import VARIMAX
from konomi.numerics.uncertainty import sums_by
from konomi.scales.images import Images
from konomi.scales.items import read_items

MOST_CONCEPTS, MOST_DRAWN = 200, 8
_VERSUS = pattern("headings.versus").pattern
_BETWEEN = (rf"\s+(?:{_VERSUS}|[-–—/|])\s+", r"\s*[⇔↔|―—–/:：]+\s*", "[-－_・]")


def poles(name: str) -> tuple[str, str]:
    """`cold - warm` has its low end on the left."""
    halves = next(
        (
            own
            for own in (re.split(mark, name) for mark in _BETWEEN)
            if len(own) == 2 and not own[1].isdecimal()
        ),
        ("", name),
    )
    return halves[0], halves[1]


@analysis
def semantic_differential(
    table: Table,
    *,
    concept: Annotated[str | None, COLUMN] = None,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    scale: Annotated[tuple[float, ...], SPAN] = (),
    factors: Count = None,
    rotation: Rotation = VARIMAX,
    seed: Seed = DEFAULT_SEED,
) -> Result:
    """Profiles, factors, and Osgood's distances between concepts."""
    contents, later = Contents(), Contents()
    if concept in SIDES or (concept is None and not usually_called(table.columns, "names.concept")):
        long = by_product(table, columns, concept, None)[0]
        table, concept, columns = long, None, columns if long is table else ()
    concept = table.find(concept, "concept") or usually_called(table.columns, "names.concept")
    found, (low, high) = read_items(table, columns, scale, [concept], contents.notes)
    if concept:
        cells.require_filled(table, concept, "concept")
    groups = (
        cells.levels(table.keeping(found.rows), concept)
        if concept
        else Levels(np.zeros(len(found.labels), int), [EVERYONE])
    )
    if len(groups.names) > MOST_CONCEPTS:
        raise KonomiError(
            "sample.many_levels",
            "concept",
            column=concept,
            count=len(groups.names),
            limit=MOST_CONCEPTS,
        )
    mass = sums_by(~np.isnan(found.values) * found.weights[:, None], groups.codes)
    means = sums_by(np.nan_to_num(found.values) * found.weights[:, None], groups.codes) / np.where(
        mass, mass, np.nan
    )
    ends, title = (
        [poles(table.grid_part(name)[1] or name) for name in found.names],
        say("likert.profiles"),
    )
    series = tuple(map(Series, groups.names[:MOST_DRAWN], map(values_of, means)))
    contents.figures["profiles"] = Profiles(
        title=title,
        labels=tuple(own[0] for own in ends),
        opposites=tuple(own[1] for own in ends),
        series=series,
        ends=(low, high),
    )
    long_means = pd.DataFrame(
        {
            "item": np.repeat(found.names, len(means)),
            "concept": groups.names * len(ends),
            "mean": means.T.ravel(),
        }
    )
    contents.add_table(
        "profiles",
        long_means,
        View(title, place="summary", styles={"mean": "2f"}, across="concept", cells=("mean",)),
    )
    images = Images(found, groups, means, (low, high))
    beats_chance = images.add_findings(contents.notes, ends, MOST_DRAWN)
    stats: dict[str, Any] = {"rows": len(found.labels), "items": len(ends), "objects": len(means)}
    stats["beats_chance"] = beats_chance
    if len(means) > 1:
        first, second = np.take(groups.names, np.triu_indices(len(means), 1))
        distances = pd.DataFrame(
            {
                "concept": first,
                "with": second,
                "distance": pdist(means[:, ~np.isnan(means).any(axis=0)]),
            }
        ).sort_values("distance", kind="stable", ignore_index=True)
        contents.add_table(
            "distances",
            distances,
            View(say("likert.distances"), say("likert.distances_caption"), "summary"),
        )
        nearest = distances[["concept", "with"]].to_numpy()[:2].tolist()
        if beats_chance and len(nearest) > 1 and images.is_nearer(*nearest):
            contents.notes.append(
                finding("likert.nearest", pair=nearest[0], distance=distances["distance"][0])
            )
    try:
        correlations = of_measures(found, None, later.notes)
        solution = factors_of(
            correlations, later, factors, extraction.MINRES, rotation, ((), (), ()), seed
        )[0]
    except KonomiError as error:
        if factors:
            raise
        contents.notes.append(caution("likert.no_factors", reason=error.message))
    else:
        assert correlations.measures
        axes, used = solution.axes, correlations.measures
        codes = groups.codes[used.rows[found.rows]].astype(np.intp)
        present, codes = np.unique(codes, return_inverse=True)
        places, names = (
            sums_by(solution.scores * used.weights[:, None], codes)
            / np.bincount(codes, used.weights)[:, None],
            [groups.names[at] for at in present],
        )
        if len(names) > 1:
            contents.figures["map"] = axes.figure(
                say("likert.concept_map"), None, [axes.marks("point", "", places, names)]
            )
            contents.add_table(
                "positions",
                axes.table({"concept": names}, places),
                axes.view(say("likert.concept_map")),
            )
        solution.add_loadings(contents)
        contents.extend(later)
        stats |= {"factors": len(axes), "variance_explained": sum(axes.shares)}
    return Result(
        title=say("likert.differential_title"), stats=stats, **contents.fields(table.notes)
    )

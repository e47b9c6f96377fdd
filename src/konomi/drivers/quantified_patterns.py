"""Hayashi's quantification III and IV, which have no target."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import null_space
from scipy.spatial.distance import squareform

from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import DEFAULT_SEED, FLAG, Seed
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.data import cells
from konomi.data.measures import repeated_people, row_labels, row_weights, usable_columns
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.drivers.linear_model import Columns
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.categories import (
    CategoryPlacer,
    axes_of,
    pattern_findings,
    read_categories,
    variable_numbers,
)
from konomi.maps.category_chance import Answers, count_for_ticks, count_for_variables
from konomi.maps.inertia import indicators, inertia_of
from konomi.maps.layout_chance import describe_layout, judge_layout
from konomi.maps.mds import check_dimensions, check_direction
from konomi.maps.proximities import read_proximities
from konomi.maps.result import MapResult, map_fields
from konomi.numerics.rotation import directions


@analysis
def quantification_3(
    table: Table,
    *,
    columns: Columns = (),
    ticks: Annotated[bool | None, FLAG] = None,
    dimensions: Dimensions = 2,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Patterns of answers. Both sets of scores have variance 1."""
    contents, later = Contents(), Contents()
    weights, labels = row_weights(table), np.array(row_labels(table)[1])
    used = usable_columns(table, columns, (), contents.notes, numbers_only=False)
    if ticks is None:
        ticks = bool(used) and all(cells.is_yes_or_no(table, column) for column in used)
    if ticks:
        contents.notes += reading_notes(table, used, scored=False)
        marks = sparse.csr_array(
            np.column_stack([cells.flags(table, column, "columns") == 1 for column in used]).astype(
                float
            )
        )
        keys = pd.DataFrame({"item": used})
    else:
        variables = read_categories(table, used, contents.notes)
        marks = indicators(list(variables.values()))
        keys = pd.DataFrame(
            [(name, level) for name, own in variables.items() for level in own.names],
            columns=["item", "level"],
        )
    rows, seen = (marks.sum(axis=1) > 0) & (weights > 0), weights @ marks > 0
    if not (rows.all() and seen.all()):
        contents.notes.append(
            caution("correspondence.empty", names=[*keys["item"][~seen], *labels[~rows]])
        )
    if not rows.any():
        raise KonomiError("correspondence.no_association")
    marks, keys = marks[rows][:, seen], keys[seen].reset_index(drop=True)
    whole = inertia_of(sparse.diags_array(weights[rows]) @ marks)
    own, inertia = axes_of(
        whole,
        whole.eigenvalues / max(whole.eigenvalues.sum(), 1e-300),
        (dimensions, names, flip, axes),
        later,
    )
    scaled = inertia.standard / np.sqrt(inertia.eigenvalues)
    scores, called = (
        marks @ scaled / marks.sum(axis=1)[:, None],
        [": ".join(row) for row in keys.to_numpy()],
    )
    placer = None
    if not ticks and seen.all():
        placer = CategoryPlacer(
            {name: tuple(found.names) for name, found in variables.items()}, scaled
        )
    answers = Answers(marks, weights[rows], repeated_people(table.keeping(rows)))
    clear_count = (
        count_for_ticks(answers, seed)
        if ticks
        else count_for_variables(answers, variable_numbers(variables)[seen], seed)
    )
    if clear_count:
        r = np.sqrt(inertia.eigenvalues[0])
        contents.notes.append(finding("hayashi.third", count=len(own), share=sum(own.shares), r=r))
    contents.notes += pattern_findings(
        own, answers, inertia, clear_count, called, inertia.standard, 0.5
    )
    contents.notes.append(
        reading("hayashi.ticks" if ticks else "hayashi.categories", count=rows.sum())
    )
    for name, title, points, places, more in (
        (
            "category_scores",
            say("hayashi.category_scores"),
            called,
            inertia.standard,
            {**{str(key): own for key, own in keys.items()}, "rows": marks.sum(axis=0).astype(int)},
        ),
        ("scores", say("groups.scores"), labels[rows].tolist(), scores, {"name": labels[rows]}),
    ):
        contents.add_table(
            name,
            own.table(more, places),
            own.view(title, place="appendix" if name == "scores" else "summary"),
        )
        contents.figures[name] = own.figure(title, None, [own.marks("point", "", places, points)])
    contents.extend(later)
    stats = {"rows": rows.sum(), "variance_explained": sum(own.shares)}
    stats |= {"beats_chance": clear_count > 0, "clear_axes": clear_count}
    return MapResult(
        title=say("hayashi.title_3"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own, labels[rows], scores, placer),
    )


@analysis
def quantification_4(
    table: Table,
    *,
    similarities: Annotated[bool | None, FLAG] = None,
    dimensions: Dimensions = 2,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Positions that keep things of high affinity close, from a matrix that need not be
    symmetric.
    """
    contents = Contents()
    try:
        given = read_proximities(
            table, (), similarities is not False, True, None, None, contents.notes
        )
    except KonomiError as error:
        if similarities or error.message.id != "mds.not_a_matrix":
            raise
        given = read_proximities(table, (), None, True, None, None, contents.notes)
    found = given.pooled(contents.notes)
    check_dimensions(len(found.names), dimensions)
    found.require_links()
    check_direction(found, dimensions)
    if np.isnan(found.values).any():
        raise KonomiError("hayashi.needs_all")
    affinity, basis = (
        2 * squareform((found.top or 0) - found.values[0], checks=False),
        null_space(np.ones((1, len(found.names)))),
    )
    values, vectors = (
        own[..., ::-1]
        for own in np.linalg.eigh(basis.T @ (affinity - np.diag(affinity.sum(axis=1))) @ basis)
    )
    places = basis @ vectors[:, :dimensions]
    places *= directions(places) * flips(flip, dimensions)
    # Adding a constant to every affinity shifts every eigenvalue, so shares count from the least.
    shares = (values - values[-1]) / max((values - values[-1]).sum(), 1e-300)
    own = Axes.of("dimension", shares[:dimensions], names, axes)
    layout = judge_layout(given, dimensions, seed)
    contents.notes += describe_layout(own, given, places, layout)
    contents.figures["map"] = own.figure(
        say("mds.map"), None, [own.marks("point", "", places, found.names)]
    )
    contents.add_table(
        "coordinates",
        own.table({"name": found.names}, places),
        own.view(say("mds.coordinates"), place="summary"),
    )
    sizes = pd.DataFrame(
        {"axis": np.arange(len(values)) + 1, "eigenvalue": values, "variance_explained": shares}
    )
    contents.add_table("eigenvalues", sizes, View(say("map.eigenvalues"), place="summary"))
    stats = {
        "objects": len(places),
        "dimensions": dimensions,
        "variance_explained": sum(own.shares),
        **layout.verdict,
    }
    return MapResult(
        title=say("hayashi.title_4"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own, found.names, places, None),
    )

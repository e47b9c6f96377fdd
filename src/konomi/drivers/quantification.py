"""Hayashi's four methods of quantification, in the form that Japanese textbooks print."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import null_space
from scipy.spatial.distance import squareform

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import DEFAULT_SEED, FLAG, Seed
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.drivers import discriminant
from konomi.drivers.regression import Columns, Target, Weight, add_rows, fit_stats, fitted_line
from konomi.drivers.selection import correlations
from konomi.drivers.terms import Terms, design_of, scatter_of
from konomi.io import cells
from konomi.io.measures import row_labels, row_weights, usable_columns
from konomi.io.predictors import Sample, read_sample, require_number
from konomi.io.scoring import ScoringResult
from konomi.io.table import Table
from konomi.io.values import truth
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.correspondence import CategoryPlacer, axes_of, read_categories
from konomi.maps.inertia import indicators, inertia_of
from konomi.maps.mds import check_dimensions, check_direction, describe_layout
from konomi.maps.proximities import read_proximities
from konomi.maps.result import MapResult, map_fields
from konomi.numerics.rotation import directions

MOST_DRAWN = 80


def _add_categories(
    contents: Contents,
    sample: Sample,
    terms: Terms,
    slopes: Floats,
    aims: Floats,
    axes: Axes | None,
) -> None:
    """Category scores average zero over the cases.

    `slopes` and `aims` have a column for each axis.
    """
    scores, parts, weights = [], [], sample.weights
    for at, own in enumerate(sample.variables):
        found = np.zeros((len(own.levels), slopes.shape[1]))
        for column in terms.spans.get((at,), ()):
            found[own.levels.index(terms.columns[column][1])] = slopes[column]
        scores.append(found - np.average(found[own.codes], 0, weights))
        parts.append(scores[-1][own.codes])
    keys = {
        "item": [own.name for own in sample.variables for _ in own.levels],
        "level": [level for own in sample.variables for level in own.levels],
        "rows": np.concatenate([np.bincount(own.codes) for own in sample.variables]),
    }
    title, every, items = say("hayashi.category_scores"), np.vstack(scores), []
    table = (
        axes.table(keys, every)
        if axes and len(axes) > 1
        else pd.DataFrame({**keys, "category_score": every[:, 0]})
    )
    contents.add_table(
        "category_scores",
        table,
        axes.view(title, place="summary")
        if axes and len(axes) > 1
        else View(title, place="summary"),
    )
    for axis in range(slopes.shape[1]):
        matrix = correlations(
            scatter_of(np.column_stack([*(own[:, axis] for own in parts), aims[:, axis]]), weights)
        )
        precision = np.linalg.inv(matrix + 1e-12 * np.eye(len(matrix)))
        partial = -precision[-1, :-1] / np.sqrt(precision[-1, -1] * precision.diagonal()[:-1])
        ranges = [np.ptp(own[:, axis]) for own in scores]
        items.append(
            pd.DataFrame(
                {
                    "axis": axis + 1,
                    "item": [own.name for own in sample.variables],
                    "range": ranges,
                    "partial_correlation": partial,
                    "correlation": matrix[-1, :-1],
                }
            )
        )
    contents.add_table(
        "items",
        pd.concat(items, ignore_index=True),
        View(
            say("hayashi.items"),
            say("hayashi.items_caption"),
            "summary",
            hidden=("axis",) * (len(items) == 1),
        ),
    )
    for at in np.argsort(-items[0]["range"].to_numpy(), kind="stable")[:3]:
        own, first = sample.variables[at], scores[at][:, 0]
        facts = {"range": np.ptp(first), "partial": items[0]["partial_correlation"][at]}
        contents.notes.append(
            finding(
                "hayashi.item",
                name=own.name,
                high=own.levels[first.argmax()],
                low=own.levels[first.argmin()],
                **facts,
            )
        )
    series = tuple(
        Series(axes.name(at) if axes else title, values_of(own[:MOST_DRAWN]))
        for at, own in enumerate(every.T[:3])
    )
    contents.figures["category_scores"] = Bars(
        title=title,
        labels=(*table["level"][:MOST_DRAWN],),
        groups=(*table["item"][:MOST_DRAWN],),
        series=series,
    )


@analysis
def quantification_1(
    table: Table, *, target: Target, columns: Columns = (), weight: Weight = None
) -> ScoringResult:
    """A number, from categories."""
    contents = Contents()
    sample = read_sample(table, [target], columns, None, weight, contents.notes)
    y, (terms, x) = require_number(sample), design_of(sample, (), (), contents.notes)
    fit, found, scorer = fitted_line(sample, terms, x, contents.notes)
    stats = fit_stats(sample, fit, found) | {
        "multiple_correlation": np.sqrt(max(fit.r_squared, 0)),
        "constant": np.average(y[:, 0], weights=sample.weights),
    }
    contents.notes.append(
        finding(
            "hayashi.first",
            target=sample.targets[0].name,
            r=stats["multiple_correlation"],
            share=fit.r_squared,
            constant=stats["constant"],
            p=stats["p_value"],
        )
    )
    _add_categories(contents, sample, terms, fit.values[:-1, None], y, None)
    add_rows(contents, sample, fit)
    return ScoringResult(
        title=say("hayashi.title_1"),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.codebook.notes),
    )


@analysis
def quantification_2(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    priors: discriminant.Priors = "equal",
    weight: Weight = None,
    seed: Seed = DEFAULT_SEED,
) -> ScoringResult:
    """A group, from categories."""
    contents = Contents()
    sample, terms, x = discriminant.read_groups(table, target, columns, None, weight, contents)
    groups = sample.targets[0]
    found = discriminant.canonical(x, groups.codes, sample.weights)
    axes = Axes.of("dimension", found.ratios / max(found.ratios.sum(), 1e-300), (), ())
    ends = {
        "high": groups.levels[found.centroids[:, 0].argmax()],
        "low": groups.levels[found.centroids[:, 0].argmin()],
    }
    contents.notes.append(
        finding("hayashi.second", target=groups.name, ratio=found.ratios[0], **ends)
    )
    _add_categories(contents, sample, terms, found.vectors, found.centroids[groups.codes], axes)
    contents.add_table(
        "correlation_ratios",
        pd.DataFrame({"axis": np.arange(len(axes)) + 1, "correlation_ratio": found.ratios}),
        View(say("column.correlation_ratio")),
    )
    scorer, stats = discriminant.add_classification(
        contents, sample, terms, x, discriminant.LINEAR, priors, seed
    )
    discriminant.add_canonical_map(contents, sample, found, axes)
    stats = sample.counts | {"correlation_ratio": found.ratios[0]} | stats
    return ScoringResult(
        title=say("hayashi.title_2"),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.codebook.notes),
    )


@analysis
def quantification_3(
    table: Table,
    *,
    columns: Columns = (),
    ticks: Annotated[bool | None, FLAG] = None,
    weight: Weight = None,
    dimensions: Dimensions = 2,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
) -> MapResult:
    """Patterns of answers. Both sets of scores have variance 1."""
    contents, later, weight = Contents(), Contents(), table.find(weight, "weight")
    weights, labels = row_weights(table, weight), np.array(row_labels(table)[1])
    used = usable_columns(table, columns, {weight}, contents.notes, numbers_only=False)
    if ticks is None:
        ticks = bool(used) and all(
            truth(name) >= 0 for column in used for name in cells.levels(table, column).names
        )
    if ticks:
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
    contents.notes.append(
        finding(
            "hayashi.third",
            count=len(own),
            share=sum(own.shares),
            r=np.sqrt(inertia.eigenvalues[0]),
        )
    )
    contents.notes += [
        Note("finding", text) for text in own.meanings(called, inertia.standard, 0.5)
    ]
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
    return MapResult(
        title=say("hayashi.title_3"),
        stats=stats,
        **contents.fields(table.codebook.notes),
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
) -> MapResult:
    """Positions that keep things of high affinity close, from a matrix that need not be
    symmetric.
    """
    contents = Contents()
    try:
        found = read_proximities(
            table, (), None, similarities is not False, True, None, None, contents.notes
        )
    except KonomiError as error:
        if similarities or error.message.id != "mds.not_a_matrix":
            raise
        found = read_proximities(table, (), None, None, True, None, None, contents.notes)
    found = found.pooled(contents.notes)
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
    contents.notes += describe_layout(own, found.names, places)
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
    }
    return MapResult(
        title=say("hayashi.title_4"),
        stats=stats,
        **contents.fields(table.codebook.notes),
        **map_fields(own, found.names, places, None),
    )

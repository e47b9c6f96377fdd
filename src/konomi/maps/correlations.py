"""The correlations behind components and factors, and how many axes they support."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Lines, Series, values_of
from konomi.core.messages import say
from konomi.core.options import one_of
from konomi.core.parallel import each, heed_stop
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.data.measures import Measures, read_measures
from konomi.data.table import Table
from konomi.maps import parallel_analysis
from konomi.maps.square import read_square

MOST_ITEMS, MOST_DRAWN = 2000, 20
ENOUGH_VARIANCE, MOST_DROPPED = 0.8, 0.25
USUAL_SIZE = 100  # stands in for the sample behind a matrix, if none is given
Missing = Annotated[str | None, one_of("drop", "estimate")]


@dataclass(frozen=True, eq=False)
class Correlations:
    names: list[str]
    covariance: Floats
    mean: Floats
    size: float | None  # the effective number of rows, if it is known
    measures: Measures | None  # with no empty cells; None for a matrix given as such
    is_estimated: bool = False  # whether empty cells were filled in

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def matrix(self) -> Floats:
        return self.covariance / np.outer(self.deviations, self.deviations)

    def by_chance(self, seed: int) -> Floats:
        """Parallel analysis: the 95th percentile of each eigenvalue when nothing correlates."""
        found, items = self.measures, len(self.names)
        if (
            found
            and not self.is_estimated
            and parallel_analysis.affordable_draws(*found.values.shape)
        ):
            columns = found.values - self.mean
            columns /= np.sqrt(np.average(columns**2, axis=0, weights=found.weights))
            draws = parallel_analysis.of_scrambled_tables(
                columns, found.weights, found.people, seed
            )
        else:
            draws = parallel_analysis.of_normal_tables(items, self.size or USUAL_SIZE, seed)
        return np.asarray(parallel_analysis.chance_limit(draws))

    def clear_count(self, limits: Floats) -> int:
        return parallel_analysis.leading_count(np.linalg.eigvalsh(self.matrix)[::-1], limits)


def of_measures(measures: Measures, missing: str | None, notes: list[Note]) -> Correlations:
    """Rows with gaps are dropped, unless that would lose many: their cells are then estimated."""
    measures = measures.varying(notes)
    if len(measures.names) > MOST_ITEMS:
        raise KonomiError("map.many_items", "columns", count=len(measures.names), limit=MOST_ITEMS)
    gaps = np.isnan(measures.values).any(axis=1)
    known = 1.0
    if gaps.any() and (missing == "estimate" or (missing is None and gaps.mean() > MOST_DROPPED)):
        measures = measures.keeping(~np.all(np.isnan(measures.values), axis=1))
        empty = np.isnan(measures.values)
        notes.append(caution("map.estimated", count=empty.sum(), rows=empty.any(axis=1).sum()))
        known = 1 - empty.mean()
        values, mean, covariance = _expected(measures)
        measures = replace(measures, values=values)
    else:
        measures = (
            measures.complete(notes, least=3).varying(notes)
            if gaps.any()
            else measures.complete(notes, least=3)
        )
        mean, covariance = _moments(measures.values, measures.weights)
    rows = len(measures.values)
    centred = measures.values if measures.people is None else measures.values - mean
    size = parallel_analysis.effective_rows(centred, measures.weights, measures.people) * known**2
    return Correlations(
        measures.names, covariance * rows / (rows - 1), mean, size, measures, bool(known < 1)
    )


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = weights @ values / weights.sum()

    def of_rows(first: int) -> Floats:
        some = slice(first, first + 8192)
        centred = (values[some] - mean) * np.sqrt(weights[some] / weights.sum())[:, None]
        return centred.T @ centred

    return mean, np.sum(each(of_rows, range(0, len(values), 8192)), axis=0)


def _expected(measures: Measures) -> tuple[Floats, Floats, Floats]:
    """The EM algorithm for a normal table: the filled cells, the mean and the covariance."""
    weights, empty = measures.weights, np.isnan(measures.values)
    together = (~empty).T.astype(float) @ ~empty
    if together.min() < 3:
        first, second = (
            measures.names[at] for at in np.unravel_index(together.argmin(), together.shape)
        )
        raise KonomiError("map.never_together", "columns", first=first, second=second)
    centre, scale = np.nanmean(measures.values, axis=0), np.nanstd(measures.values, axis=0)
    values, counts = np.nan_to_num((measures.values - centre) / scale), empty.sum(axis=1)
    mean: Floats = np.zeros(len(scale))
    covariance: Floats = np.eye(len(scale))
    pieces = [
        rows
        for count in np.unique(counts[counts > 0])
        for rows in np.array_split(
            np.flatnonzero(counts == count), 1 + (counts == count).sum() * count**2 // 2**21
        )
    ]
    for _ in range(300):
        precision, doubt = (
            np.linalg.inv(covariance + 1e-6 * np.eye(len(scale))),
            np.zeros(covariance.size),
        )
        pulls = np.where(empty, 0, values - mean) @ precision
        for rows in pieces:
            heed_stop()
            gaps = np.nonzero(empty[rows])[1].reshape(len(rows), -1)
            unknown = np.linalg.inv(precision[gaps[..., None], gaps[:, None]])
            values[rows[:, None], gaps] = (
                mean[gaps] - (unknown @ pulls[rows[:, None], gaps, None])[..., 0]
            )
            cells = gaps[..., None] * len(scale) + gaps[:, None]
            doubt += np.bincount(
                cells.ravel(), (weights[rows, None, None] * unknown).ravel(), len(doubt)
            )
        before, (mean, covariance) = covariance, _moments(values, weights)
        covariance = covariance + doubt.reshape(covariance.shape) / weights.sum()
        if np.abs(covariance - before).max() < 1e-6:
            break
    return values * scale + centre, mean * scale + centre, covariance * np.outer(scale, scale)


def read_correlations(
    table: Table,
    columns: Sequence[str],
    missing: str | None,
    size: int | None,
    notes: list[Note],
    taken: Collection[str | None] = (),
) -> Correlations:
    square = read_square(table)
    if (
        square is None
        or not np.allclose(np.nan_to_num(square.values.diagonal(), nan=1), 1)
        or np.nanmax(np.abs(square.values)) > 1 + 1e-9
    ):
        if size is not None or (
            square is not None and square.asymmetry() is None and len(square.names) > 3
        ):
            raise KonomiError("map.not_correlations", "sample_size")
        return of_measures(read_measures(table, columns, notes, taken), missing, notes)
    square.require_symmetry("data", "map.asymmetric_correlations")
    chosen = [square.names.index(name) for name in table.columns_named(columns, "columns")] or list(
        range(len(square.names))
    )
    matrix, names = square.mirrored()[np.ix_(chosen, chosen)], [square.names[at] for at in chosen]
    np.fill_diagonal(matrix, 1)
    if np.isnan(matrix).any():
        first, second = (names[at] for at in np.argwhere(np.isnan(matrix))[0])
        raise KonomiError("map.no_correlation", first=first, second=second)
    if np.linalg.eigvalsh(matrix)[0] < -0.005 * len(names) ** 0.5:  # more than rounding explains
        raise KonomiError("map.impossible_correlations")
    notes.append(reading("map.read_correlations", count=len(names)))
    if size is None:
        notes.append(caution("map.assumed_size", size=USUAL_SIZE))
    return Correlations(names, matrix, np.zeros(len(names)), size, None)


def add_eigenvalues(
    contents: Contents, correlations: Correlations, values: Floats, seed: int
) -> tuple[int, int]:
    """The table, the scree plot and the usual rules.

    Returns the number of axes that stand out, and the number to keep.
    """
    shares, chance = values / values.sum(), correlations.by_chance(seed)
    own = np.linalg.eigvalsh(correlations.matrix)[::-1]
    rules = {
        "over_one": int((own > 1 + 1e-9).sum()),
        "enough": int((shares.cumsum() < ENOUGH_VARIANCE - 1e-12).sum() + 1),
    }
    table = pd.DataFrame(
        {
            "axis": np.arange(len(values)) + 1,
            "eigenvalue": values,
            "variance_explained": shares,
            "cumulative": shares.cumsum(),
        }
    )
    series = [Series(say("column.eigenvalue"), values_of(values[:MOST_DRAWN]))]
    count, is_sized = correlations.clear_count(chance), correlations.size is not None
    if is_sized and np.allclose(values, own[: len(values)]):
        table["by_chance"] = chance[: len(values)]
        series.append(Series(say("column.by_chance"), values_of(table["by_chance"][:MOST_DRAWN])))
    if count:
        contents.notes.append(
            finding("map.parallel" if is_sized else "map.rules", count=count, **rules)
        )
    else:
        contents.notes.append(finding("map.no_structure" if is_sized else "map.no_structure_yet"))
    contents.add_table(
        "eigenvalues",
        table,
        View(say("map.eigenvalues"), say("map.eigenvalues_caption"), "summary"),
    )
    contents.figures["scree"] = Lines(
        title=say("map.scree"),
        x=values_of(table["axis"][:MOST_DRAWN]),
        x_label=say("column.axis"),
        series=(*series,),
        style="plain",
    )
    return count, count if is_sized else rules["over_one"]

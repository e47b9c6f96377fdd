"""How far apart things are: from a matrix, a list of pairs, or a table of attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, fold
from konomi.core.options import FLAG
from konomi.core.result import Note, caution, reading
from konomi.data import cells
from konomi.data.detect.vocabulary import is_called
from konomi.data.distances import Distances
from konomi.data.measures import is_number, read_measures, row_weights
from konomi.data.table import Table
from konomi.data.values import label, levels_of
from konomi.maps.correlations import MOST_ITEMS, Correlations, of_measures
from konomi.maps.square import Square, read_square
from konomi.maps.stacked import read_stacked

MOST_OBJECTS, MOST_CELLS = 5000, 30_000_000
Similarities = Annotated[bool | None, FLAG]


@dataclass(frozen=True, eq=False)
class Proximities:
    """Dissimilarities by subject and pair, in SciPy's order of pairs, with NaN where there is
    none.
    """

    names: list[str]
    subjects: list[str]
    values: Floats
    weights: Floats | None = None
    top: float | None = None  # the similarity of a thing with itself, if similarities were given
    sure: bool = True  # of which way round the values are
    distances: Distances | None = None
    attributes: Correlations | None = None  # of the columns that the distances came from

    def pooled(self, notes: list[Note]) -> "Proximities":
        if len(self.subjects) == 1:
            return self
        notes.append(reading("mds.averaged", count=len(self.subjects)))
        mass = ~np.isnan(self.values) * (1.0 if self.weights is None else self.weights)
        total = mass.sum(axis=0, keepdims=True)
        values = (np.nan_to_num(self.values) * mass).sum(axis=0) / np.where(total, total, np.nan)
        return replace(
            self,
            subjects=[""],
            values=values,
            weights=None if np.ptp(total[total > 0]) == 0 else total,
        )

    def require_links(self) -> None:
        known = 1.0 - np.all(np.isnan(self.values), axis=0)
        group = (
            connected_components(squareform(known), directed=False)[1]
            if not known.all()
            else np.zeros(1, int)
        )
        if group.any():
            raise KonomiError(
                "mds.unconnected",
                names=np.array(self.names)[group != np.bincount(group).argmax()].tolist(),
            )
        if np.nanmax(self.values) == np.nanmin(self.values):
            raise KonomiError("mds.all_equal")


def _matrices(table: Table) -> dict[str, Square] | None:
    """Each subject's matrix, or the only one."""
    if stacked := read_stacked(table):
        return stacked
    square = read_square(table)
    return {"": square} if square else None


def _pairs(
    table: Table, weight: str | None
) -> tuple[dict[str, Square], dict[str, Floats], str] | None:
    """Two columns that name the things, one of values, and perhaps the subject before them."""
    columns = [column for column in table.columns if column != weight]
    if len(columns) not in (3, 4) or not is_number(table, columns[-1]):
        return None
    first, second = (
        {fold(name) for name in cells.levels(table, column).names} for column in columns[-3:-1]
    )
    count = len(first | second)
    named = not is_number(table, columns[-2]) or len(table) >= count * (count - 1) / 2
    if (
        2 * len(first & second) < count - 2
        or count < 3
        or not named
        or count > MOST_OBJECTS
        or (is_number(table, columns[-2]) and table.frame.duplicated(columns[:-1]).any())
    ):
        return None
    for column in columns[:-1]:
        cells.require_filled(table, column, "data")
    things = levels_of(
        pd.concat([table[column].map(label) for column in columns[-3:-1]], ignore_index=True)
    )
    subjects = (
        cells.levels(table, columns[0])
        if len(columns) == 4
        else levels_of(pd.Series([""] * len(table)))
    )
    if len(subjects.names) * count**2 > MOST_CELLS:
        raise KonomiError("mds.too_large", count=count, limit=MOST_OBJECTS, cells=MOST_CELLS)
    cell = (subjects.codes, *things.codes.reshape(2, -1))
    if (twice := pd.DataFrame(np.transpose(cell)).duplicated().to_numpy()).any():
        raise KonomiError("mds.pair_twice", place=table.place(cells.first(twice)))
    values, weights = np.full(
        (2, len(subjects.names), len(things.names), len(things.names)), np.nan
    )
    values[cell] = cells.numbers(table, columns[-1], "data")
    weights[cell] = row_weights(table)
    squares = {
        name: Square(things.names, own) for name, own in zip(subjects.names, values, strict=True)
    }
    return squares, dict(zip(subjects.names, weights, strict=True)) if weight else {}, columns[-1]


def _look_similar(squares: Sequence[Square]) -> bool | None:
    """By the diagonal: a thing is most similar, or least different, to itself."""
    own = np.concatenate([square.values.diagonal() for square in squares])
    others = np.concatenate(
        [square.values[~np.eye(len(square.names), dtype=bool)] for square in squares]
    )
    if np.isnan(own).all() or np.isnan(others).all():
        return None
    return bool(np.nanmean(own) > np.nanmean(others))


def read_proximities(
    table: Table,
    columns: Sequence[str],
    similarities: bool | None,
    symmetrise: bool,
    distance: str | None,
    standardise: bool | None,
    notes: list[Note],
) -> Proximities:
    weight, weights, heading = table.weight, dict[str, Floats](), ""
    squares = None if columns or distance else _matrices(table)
    if squares is None and not (columns or distance) and (listed := _pairs(table, weight)):
        squares, weights, heading = listed
    if weight and not weights:
        raise KonomiError("mds.weights_need_pairs", "weight")
    if squares is None:
        if similarities:
            raise KonomiError("mds.not_a_matrix", "similarities")
        measures = (
            read_measures(table, columns, notes).complete(notes, least=3).varying(notes, least=1)
        )
        if len(measures.labels) > MOST_OBJECTS:
            raise KonomiError(
                "mds.too_large", count=len(measures.labels), limit=MOST_OBJECTS, cells=MOST_CELLS
            )
        distances = Distances.of(measures, distance, standardise, notes)
        attributes = (
            of_measures(measures, None, []) if 1 < len(measures.names) <= MOST_ITEMS else None
        )
        return Proximities(
            measures.labels,
            [""],
            distances.among()[None],
            distances=distances,
            attributes=attributes,
        )

    names = list(dict.fromkeys(name for square in squares.values() for name in square.names))
    if len(names) > MOST_OBJECTS:
        raise KonomiError("mds.too_large", count=len(names), limit=MOST_OBJECTS, cells=MOST_CELLS)
    similar = _look_similar(list(squares.values()))
    similar = True if similar is None and is_called("names.similarity", heading) else similar
    zero_diagonal = similar is False and not any(
        np.nan_to_num(own.values.diagonal()).any() for own in squares.values()
    )
    if similar and not similarities:
        raise KonomiError("mds.look_similar", "similarities")
    if similar is False and similarities and not zero_diagonal:
        raise KonomiError("mds.look_different", "similarities")
    rows = []
    for square in squares.values():
        if not symmetrise and not square.is_one_sided():
            square.require_symmetry("symmetrise", "mds.asymmetric")
        full, at = (
            np.full((len(names), len(names)), np.nan),
            [names.index(n) for n in square.names] if square.names != names else range(len(names)),
        )
        full[np.ix_(at, at)] = (
            square.mirrored_half() if square.is_one_sided() else square.mirrored()
        )
        rows.append(squareform(full, checks=False))
    values, top = np.array(rows), None
    mass = (
        np.array(
            [squareform(Square(names, own).mirrored(), checks=False) for own in weights.values()]
        )
        if weights
        else None
    )
    values = values if mass is None else np.where(mass > 0, values, np.nan)
    if np.isnan(values).all():
        raise KonomiError("mds.all_equal")
    if similarities:
        top = float(max(np.nanmax(own.values) for own in squares.values()))
        values = top - values
    elif np.nanmin(values) < 0:
        raise KonomiError("mds.negative", "similarities", value=np.nanmin(values))
    notes.append(
        reading(
            "mds.read_similarities" if similarities else "mds.read_dissimilarities",
            count=len(names),
            top=top or 0,
        )
    )
    if np.isnan(values).any():
        notes.append(caution("mds.missing_pairs", count=np.isnan(values).sum()))
    if symmetrise:
        notes.append(reading("mds.symmetrised"))
    # People fill the diagonal of similarities with zeros too.
    sure = similarities is not None and not (similarities and zero_diagonal)
    return Proximities(
        names, list(squares), values, None if mass is None else np.nan_to_num(mass), top, sure
    )

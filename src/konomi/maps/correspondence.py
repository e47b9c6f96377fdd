"""`correspondence`: which categories go together, from a table of counts or from raw answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import NO_ANSWER, say
from konomi.core.options import COLUMN, COLUMNS, FLAG, NAMES
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.io import cells
from konomi.io.measures import (
    effective_base,
    is_number,
    read_measures,
    row_labels,
    row_weights,
    usable_columns,
)
from konomi.io.table import Table
from konomi.io.values import Levels
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.inertia import Inertia, indicators, inertia_of
from konomi.maps.result import LinearPlacer, MapResult, map_fields
from konomi.numerics.inference import SIGNIFICANCE, chi_square_p

MOST_CATEGORIES, MOST_PAIRS, MOST_BARS = 3000, 4, 10
TOTALS = ("total", "sum", "net", "all", "合計", "総計", "計", "全体")
AxisOptions = tuple[
    int, Sequence[str], Sequence[int], Sequence[int]
]  # dimensions, names, flip, axes


@stored("category_placer")
@dataclass(frozen=True, eq=False)
class CategoryPlacer:
    levels: dict[str, tuple[str, ...]]
    standard: Floats

    def place(self, table: Table) -> tuple[list[str], Floats]:
        variables = []
        for name, known in self.levels.items():
            found = with_no_answer(cells.levels(table, table.column(name, "products")))
            codes = (
                known.index(pick(level, known, "choice.no_level", "products", attribute=name))
                for level in found.names
            )
            variables.append(found.renumbered(codes, list(known)))
        return row_labels(table)[1], indicators(variables) @ self.standard / len(variables)


def with_no_answer(found: Levels) -> Levels:
    empty = found.codes < 0
    return (
        Levels(np.where(empty, np.int32(len(found.names)), found.codes), [*found.names, NO_ANSWER])
        if empty.any()
        else found
    )


def axes_of(
    inertia: Inertia, shares: Floats, options: AxisOptions, contents: Contents
) -> tuple[Axes, Inertia]:
    dimensions, names, flip, shown = options
    if not len(inertia.eigenvalues):
        raise KonomiError("correspondence.no_association")
    if dimensions > max(len(inertia.eigenvalues), 2):
        raise KonomiError(
            "map.many_axes", "dimensions", count=dimensions, most=len(inertia.eigenvalues)
        )
    count, values = min(max(dimensions, *shown, 0), len(inertia.eigenvalues)), inertia.eigenvalues
    table = pd.DataFrame(
        {
            "axis": np.arange(len(values)) + 1,
            "eigenvalue": values,
            "correlation": np.sqrt(values),
            "variance_explained": shares,
            "cumulative": shares.cumsum(),
        }
    )
    title = say("map.eigenvalues")
    contents.add_table(
        "eigenvalues", table, View(title, place="summary", styles={"eigenvalue": "5f"})
    )
    labels = tuple(say("map.dimension", number=n) for n in table["axis"][:MOST_BARS])
    contents.figures["shares"] = Bars(
        title=say("correspondence.shares"),
        labels=labels,
        series=(Series(title, values_of(shares[:MOST_BARS])),),
        style="0%",
    )
    return Axes.of("dimension", shares[:count], names, shown), inertia._replace(
        eigenvalues=values[:count], standard=inertia.standard[:, :count] * flips(flip, count)
    )


def _points(
    axes: Axes,
    keys: dict[str, Any],
    places: Floats,
    squares: Floats,
    masses: Floats,
    inertia: Inertia,
    active: Any,
) -> pd.DataFrame:
    """`squares` are the squared distances from the centre, over all axes."""
    share = masses * (places**2).sum(axis=1) / inertia.eigenvalues.sum()
    quality = (places**2).sum(axis=1) / np.where(squares > 1e-14, squares, np.nan)
    return axes.table(
        keys,
        places,
        mass=np.where(active, masses, np.nan),
        quality=quality,
        inertia_share=np.where(active, share, np.nan),
        supplementary=~active,
    )


def _simple(
    counts: pd.DataFrame,
    base: float | None,
    extra: Sequence[str],
    options: AxisOptions,
    contents: Contents,
) -> tuple[dict[str, Any], dict[str, Any]]:
    every = [*counts.index, *counts.columns]
    passive = {
        pick(name, dict.fromkeys(every), "correspondence.no_point", "supplementary")
        for name in extra
    }
    for _ in range(2):
        active = counts.loc[~counts.index.isin(passive), ~counts.columns.isin(passive)]
        rows, columns = (
            counts[active.columns].sum(axis=1) > 0,
            counts.loc[~counts.index.isin(passive)].sum() > 0,
        )
        if empty := [*counts.index[~rows], *counts.columns[~columns]]:
            contents.notes.append(caution("correspondence.empty", names=empty))
            counts = counts.loc[rows, columns]
    if min(active.shape) < 2 or max(active.shape[1], 0) > MOST_CATEGORIES:
        raise KonomiError(
            "correspondence.bad_size",
            "columns",
            rows=active.shape[0],
            columns=active.shape[1],
            limit=MOST_CATEGORIES,
        )
    values, on_rows, on_columns = (
        counts.to_numpy(),
        ~counts.index.isin(passive),
        ~counts.columns.isin(passive),
    )
    whole, later = inertia_of(active.to_numpy()), Contents()
    axes, inertia = axes_of(
        whole, whole.eigenvalues / max(whole.eigenvalues.sum(), 1e-300), options, later
    )
    total, tables, layers = active.to_numpy().sum(), {}, []
    row_masses = values[:, on_columns].sum(axis=1) / total
    row_places = values[:, on_columns] / (row_masses * total)[:, None] @ inertia.standard
    sides: dict[str, tuple[Any, ...]] = {
        "rows": (
            counts.index,
            values[:, on_columns],
            inertia.standard,
            inertia.masses,
            on_rows,
            "point",
            0,
        ),
        "columns": (
            counts.columns,
            values[on_rows].T,
            row_places[on_rows] / np.sqrt(inertia.eigenvalues),
            row_masses[on_rows],
            on_columns,
            "square",
            1,
        ),
    }
    for side, (names, own, standard, centre, on, shape, colour) in sides.items():
        profiles = own / own.sum(axis=1, keepdims=True)
        places = profiles @ standard
        tables[side] = _points(
            axes,
            {"name": list(names)},
            places,
            ((profiles - centre) ** 2 / centre).sum(axis=1),
            own.sum(axis=1) / total,
            inertia,
            on,
        )
        layers.append(
            axes.marks(
                shape, say(f"correspondence.{side}"), places[on], list(names[on]), colour=colour
            )
        )
        if not on.all():
            layers.append(
                axes.marks(
                    "ideal",
                    say(f"correspondence.supplementary_{side}"),
                    places[~on],
                    list(names[~on]),
                    colour=2 + colour,
                )
            )
        contents.add_table(
            side,
            tables[side],
            axes.view(
                say(f"correspondence.{side}"), say("correspondence.points_caption"), "summary"
            ),
        )
    contents.figures["map"] = axes.figure(
        say("correspondence.map"), say("correspondence.map_caption"), layers
    )

    expected = np.outer(row_masses[on_rows], inertia.masses)
    surplus = (active.to_numpy() / total - expected) / np.sqrt(expected)
    strongest = (
        np.unravel_index(at, surplus.shape)
        for at in np.argsort(-surplus.ravel(), kind="stable")[:MOST_PAIRS]
        if surplus.flat[at] > 0
    )
    pairs = [
        say(
            "correspondence.pair",
            row=active.index[r],
            column=active.columns[c],
            times=active.iat[r, c] / total / expected[r, c],
        )
        for r, c in strongest
    ]
    contents.notes += [
        finding("correspondence.pairs", pairs=pairs),
        finding("correspondence.shows", dimensions=len(axes), share=sum(axes.shares)),
    ]
    contents.notes += [
        Note("finding", text)
        for text in axes.meanings(
            list(active.columns), inertia.standard * np.sqrt(inertia.masses)[:, None], 0.2
        )
    ]
    stats = {
        "rows": active.shape[0],
        "columns": active.shape[1],
        "inertia": whole.eigenvalues.sum(),
        "variance_explained": sum(axes.shares),
    }
    if base:
        statistic, df = base * stats["inertia"], (active.shape[0] - 1) * (active.shape[1] - 1)
        stats |= {"chi_square": statistic, "df": df, "p_value": chi_square_p(statistic, df)}
        contents.notes += [caution("correspondence.chance", p=stats["p_value"])] * bool(
            stats["p_value"] >= SIGNIFICANCE
        )
    contents.extend(later)
    placer = LinearPlacer(
        tuple(active.columns), np.zeros(active.shape[1]), inertia.standard, as_profiles=True
    )
    return stats, map_fields(axes, list(counts.index), row_places, placer)


def read_categories(table: Table, columns: Sequence[str], notes: list[Note]) -> dict[str, Levels]:
    found = {column: with_no_answer(cells.levels(table, column)) for column in columns}
    if constant := [column for column, own in found.items() if len(own.names) < 2]:
        notes.append(caution("measures.constant", columns=constant))
    found = {column: own for column, own in found.items() if column not in constant}
    if len(found) < 2:
        raise KonomiError("measures.few_columns", "columns", count=len(found), least=2)
    if (count := sum(len(own.names) for own in found.values())) > MOST_CATEGORIES:
        raise KonomiError(
            "correspondence.many_categories", "columns", count=count, limit=MOST_CATEGORIES
        )
    return found


def _multiple(
    table: Table,
    variables: dict[str, Levels],
    extra: Sequence[str],
    weights: Floats,
    options: AxisOptions,
    contents: Contents,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of the indicator matrix.

    Adjusted shares are Greenacre's, which leave out each variable's tie with itself.
    """
    marks, count, later = indicators(list(variables.values())), len(variables), Contents()
    whole = inertia_of(sparse.diags_array(weights) @ marks)
    values, categories = whole.eigenvalues, marks.shape[1]
    shared = (values**2).sum() - (categories - count) / count**2
    shares = (
        (count / (count - 1)) * (values - 1 / count).clip(min=0) ** 2 / shared
        if shared > 1e-12
        else values / values.sum()
    )
    axes, inertia = axes_of(whole, shares, options, later)
    scores, share = marks @ inertia.standard / count, weights / weights.sum()
    passive = {column: with_no_answer(cells.levels(table, column)) for column in extra}
    every = variables | passive
    members = indicators(list(every.values()))
    masses = share @ members
    places = (
        (members.T @ (scores * share[:, None])) / masses[:, None] / np.sqrt(inertia.eigenvalues)
    )
    owners, levels = (
        [name for name, own in every.items() for _ in own.names],
        [level for own in every.values() for level in own.names],
    )
    active = np.arange(len(masses)) < categories
    points = _points(
        axes,
        {"variable": owners, "level": levels},
        places,
        1 / masses - 1,
        masses / count,
        inertia,
        active,
    )
    contents.add_table(
        "categories",
        points,
        axes.view(
            say("correspondence.categories"), say("correspondence.points_caption"), "summary"
        ),
    )
    labels = [
        f"{owner}: {level}"
        if levels.count(level) > 1 or len(level) < 2 or level.isdecimal()
        else level
        for owner, level in zip(owners, levels, strict=True)
    ]
    layers = [
        axes.marks("point", say("correspondence.categories"), places[active], labels[:categories])
    ]
    layers += [
        axes.marks(
            "ideal", say("column.supplementary"), places[~active], labels[categories:], colour=2
        )
    ] * bool(passive)
    contents.figures["map"] = axes.figure(
        say("correspondence.map"), say("correspondence.multiple_caption"), layers
    )
    contents.notes.append(
        finding("correspondence.shows", dimensions=len(axes), share=sum(axes.shares))
    )
    contents.notes += [
        Note("finding", text)
        for text in axes.meanings(
            labels[:categories], inertia.standard * np.sqrt(inertia.masses)[:, None], 0.1
        )
    ]
    contents.notes.append(
        reading(
            "correspondence.multiple",
            columns=list(variables),
        )
    )
    names = row_labels(table)[1]
    later.add_table(
        "scores",
        axes.table({"name": names}, scores),
        axes.view(say("correspondence.scores"), place="appendix"),
    )
    contents.extend(later)
    stats = {"rows": len(scores), "columns": count, "variance_explained": sum(axes.shares)}
    placer = CategoryPlacer(
        {name: tuple(own.names) for name, own in variables.items()}, inertia.standard
    )
    return stats, map_fields(axes, names, scores, placer)


@analysis
def correspondence(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    multiple: Annotated[bool | None, FLAG] = None,
    supplementary: Annotated[tuple[str, ...], NAMES] = (),
    weight: Annotated[str | None, COLUMN] = None,
    dimensions: Dimensions = 2,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
) -> MapResult:
    """Simple correspondence analysis of a table or of two variables, and multiple of more."""
    contents, options, weight = (
        Contents(),
        (dimensions, names, flip, axes),
        table.find(weight, "weight"),
    )
    labelled_by, labels = row_labels(table)
    free = [table.column(name, "columns") for name in columns] or [
        c for c in table.columns if c not in (labelled_by, weight)
    ]
    named = not all(map(str.isdecimal, labels)) and not table.codebook.respondent
    if (
        not multiple
        and all(is_number(table, column) for column in free)
        and (named or (multiple is False and len(free) > 2))
    ):
        measures = read_measures(table, columns, contents.notes)
        if (wrong := ~(measures.values >= 0)).any():
            row, at = np.argwhere(wrong)[0]
            raise KonomiError(
                "correspondence.bad_count", place=table.place(row, measures.names[at])
            )
        if totals := [name for name in (*measures.names, *measures.labels) if fold(name) in TOTALS]:
            contents.notes.append(caution("correspondence.totals", names=totals))
        counts = pd.DataFrame(measures.values, measures.labels, measures.names).drop(
            index=totals, columns=totals, errors="ignore"
        )
        base = counts.to_numpy().sum() if not (measures.values % 1).any() else None
        contents.notes.append(
            reading("correspondence.read_table", rows=len(counts), columns=counts.shape[1])
        )
        stats, fields = _simple(counts, base, supplementary, options, contents)
    else:
        weights = row_weights(table, weight)
        table, weights = table.keeping(weights > 0), weights[weights > 0]
        passive = [c for c in table.columns if fold(c) in map(fold, supplementary)]
        variables = read_categories(
            table,
            usable_columns(table, columns, {weight, *passive}, contents.notes, numbers_only=False),
            contents.notes,
        )
        if len(variables) == 2 and not (multiple or passive):
            (first, rows), (second, others) = variables.items()
            counts = pd.DataFrame(
                (
                    indicators([rows]).T @ (sparse.diags_array(weights) @ indicators([others]))
                ).toarray(),
                rows.names,
                others.names,
            )
            contents.notes.append(reading("correspondence.read_pair", first=first, second=second))
            stats, fields = _simple(
                counts, effective_base(weights), supplementary, options, contents
            )
        else:
            stats, fields = _multiple(
                table,
                variables,
                [table.column(n, "supplementary") for n in supplementary],
                weights,
                options,
                contents,
            )
    return MapResult(
        title=say("correspondence.title"),
        stats=stats,
        **contents.fields(table.codebook.notes),
        **fields,
    )

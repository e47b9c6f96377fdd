"""Categorical answers on a map: multiple correspondence analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError, pick
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import NO_ANSWER, say
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.data import cells
from konomi.data.measures import effective_base, repeated_people, row_labels
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.data.values import Levels
from konomi.maps.axes import Axes, flips
from konomi.maps.category_chance import Answers, clear_axes, count_for_variables
from konomi.maps.inertia import Inertia, indicators, inertia_of
from konomi.maps.result import map_fields
from konomi.numerics.inference import SIGNIFICANCE

MOST_CATEGORIES, MOST_PAIRS, MOST_BARS = 3000, 4, 10
# Dimensions, names, flip, axes.
AxisOptions = tuple[int, Sequence[str], Sequence[int], Sequence[int]]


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


def points_table(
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


def read_categories(table: Table, columns: Sequence[str], notes: list[Note]) -> dict[str, Levels]:
    found = {column: with_no_answer(cells.levels(table, column)) for column in columns}
    notes += reading_notes(table, columns, scored=False)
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


def variable_numbers(variables: dict[str, Levels]) -> Ints:
    """For each category, the number of its variable."""
    return np.arange(len(variables)).repeat([len(own.names) for own in variables.values()])


def pattern_findings(
    axes: Axes,
    answers: Answers,
    inertia: Inertia,
    clear_count: int,
    labels: Sequence[str],
    loadings: Floats,
    least: float,
) -> list[Note]:
    """What the axes that stand out mean, or that none does."""
    if not clear_count:
        return [finding("correspondence.no_pattern")]
    clear = clear_axes(answers, inertia, clear_count)
    if not clear.any():
        return [finding("correspondence.rare_axes")]
    # A category is named if its people's mean score is clearly off the centre.
    sizes = answers.people_in_each()[0] * effective_base(answers.weights) / len(answers.weights)
    distances = np.abs(inertia.standard) * np.sqrt(np.outer(sizes, inertia.eigenvalues))
    is_off = distances > min(-ndtri(SIGNIFICANCE / 2 / len(sizes)), distances.max(axis=0).min() / 2)
    named = loadings * (is_off & answers.are_quotable()[:, None])
    return axes.meanings(labels, named, least, clear)


def multiple_analysis(
    table: Table,
    variables: dict[str, Levels],
    extra: Sequence[str],
    weights: Floats,
    options: AxisOptions,
    contents: Contents,
    seed: int,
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
    points = points_table(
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
    if passive:
        layers.append(
            axes.marks(
                "ideal", say("column.supplementary"), places[~active], labels[categories:], colour=2
            )
        )
    contents.figures["map"] = axes.figure(
        say("correspondence.map"), say("correspondence.multiple_caption"), layers
    )
    answers = Answers(marks, weights, repeated_people(table))
    clear_count = count_for_variables(answers, variable_numbers(variables), seed)
    if clear_count:
        contents.notes.append(
            finding("correspondence.shows", dimensions=len(axes), share=sum(axes.shares))
        )
    loadings = inertia.standard * np.sqrt(inertia.masses)[:, None]
    contents.notes += pattern_findings(
        axes, answers, inertia, clear_count, labels[:categories], loadings, 0.1
    )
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
    stats |= {"beats_chance": clear_count > 0, "clear_axes": clear_count}
    placer = CategoryPlacer(
        {name: tuple(own.names) for name, own in variables.items()}, inertia.standard
    )
    return stats, map_fields(axes, names, scores, placer)

"""`correspondence`: which categories go together, from a table of counts or from raw answers."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, FLAG, NAMES, Seed
from konomi.core.result import Contents, Note, caution, finding, reading
from konomi.data.headings import run_of
from konomi.data.measures import (
    effective_base,
    is_number,
    read_measures,
    repeated_people,
    row_labels,
    row_weights,
    usable_columns,
)
from konomi.data.table import Table
from konomi.data.values import Levels
from konomi.maps import table_chance
from konomi.maps.axes import AxisNames, AxisNumbers, Dimensions
from konomi.maps.categories import (
    MOST_CATEGORIES,
    MOST_PAIRS,
    AxisOptions,
    axes_of,
    multiple_analysis,
    points_table,
    read_categories,
)
from konomi.maps.inertia import indicators, inertia_of
from konomi.maps.margins import Body, without_margins
from konomi.maps.result import LinearPlacer, MapResult, map_fields
from konomi.maps.table_chance import Evidence
from konomi.numerics.chance import Association, is_plain
from konomi.numerics.row_means import FEWEST_QUOTED

MOST_INDICATORS = 2e7
Test = Callable[[pd.DataFrame], Evidence]  # of the rows and columns that shape the map


def _test_of_table(body: Body, seed: int) -> Test:
    def test(active: pd.DataFrame) -> Evidence:
        if body.holds_counts:
            return table_chance.of_counts(active.to_numpy(), seed)
        if body.counts is None:
            return table_chance.without_base(active.to_numpy(), seed)
        counts = body.counts.loc[
            body.counts.index.isin(active.index), body.counts.columns.isin(active.columns)
        ]
        return table_chance.of_counts(counts.to_numpy(), seed)

    return test


def _test_of_answers(
    rows: Levels, columns: Levels, weights: Floats, people: Ints | None, seed: int
) -> Test:
    def test(active: pd.DataFrame) -> Evidence:
        counts = active.to_numpy()
        if is_plain(weights, people):
            return table_chance.of_counts(counts.round(), seed)
        used = np.isin(rows.names, active.index)[rows.codes]
        used &= np.isin(columns.names, active.columns)[columns.codes]
        own_people = None if people is None else np.unique_inverse(people[used])[1]
        size, p_value = effective_base(weights[used], own_people), None
        if used.sum() * sum(counts.shape) <= MOST_INDICATORS:
            first, second = (indicators([own])[used].toarray() for own in (rows, columns))
            found = Association(first, second, weights[used], own_people)
            size, p_value = found.effective_rows(), found.p_value()
        return table_chance.of_counts(counts * size / counts.sum(), seed, p_value)

    return test


def _pairs(active: pd.DataFrame, evidence: Evidence) -> list[Note]:
    """The clear cells that exceed what is expected by most."""
    shares = active.to_numpy() / active.to_numpy().sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    clear = evidence.clear_cells() & (shares > expected)
    if evidence.p_value is not None:
        by_row, by_column = evidence.counts.sum(axis=1), evidence.counts.sum(axis=0)
        clear &= np.minimum.outer(by_row, by_column) >= FEWEST_QUOTED
    surplus = np.where(clear, (shares - expected) / np.sqrt(expected), 0)
    strongest = np.argsort(-surplus.ravel(), kind="stable")[: min(MOST_PAIRS, clear.sum())]
    pairs = [
        say(
            "correspondence.pair",
            row=active.index[r],
            column=active.columns[c],
            times=shares[r, c] / expected[r, c],
        )
        for r, c in zip(*np.unravel_index(strongest, surplus.shape), strict=True)
    ]
    return [finding("correspondence.pairs" if pairs else "correspondence.no_pair", pairs=pairs)]


def _supplementary_columns(table: Table, supplementary: Sequence[str]) -> list[str]:
    """The columns that the names cover. Any other name may be a category, and is checked later."""
    texts = {column: column for column in table.columns}
    questions = {fold(question): columns for question, columns in table.grids.items()}
    covered = []
    for name in supplementary:
        matching = [column for column in table.columns if fold(column) == fold(name)]
        # A category such as 20-29 is no range of columns.
        run = run_of(name, texts) if re.search(r"[^\W\d]", name) else []
        covered += matching or questions.get(fold(name)) or run
    return covered


def _simple(
    counts: pd.DataFrame,
    test: Test,
    are_counts: bool,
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
        tables[side] = points_table(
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

    evidence = test(active)
    if evidence.axes:
        contents.notes += [
            *_pairs(active, evidence),
            finding("correspondence.shows", dimensions=len(axes), share=sum(axes.shares)),
            *axes.meanings(
                list(active.columns),
                inertia.standard * np.sqrt(inertia.masses)[:, None],
                0.2,
                np.arange(len(axes)) < evidence.axes,
            ),
        ]
    elif evidence.p_value is None:
        contents.notes.append(finding("correspondence.needs_base"))
    else:
        contents.notes.append(finding("correspondence.chance", p=evidence.p_value))
    stats = {
        "rows": active.shape[0],
        "columns": active.shape[1],
        "inertia": whole.eigenvalues.sum(),
        "variance_explained": sum(axes.shares),
        "beats_chance": evidence.axes > 0,
        "clear_axes": evidence.axes,
    }
    if evidence.p_value is None:
        contents.notes.append(reading("correspondence.no_base", size=table_chance.SMALL_BASE))
    else:
        stats["p_value"] = evidence.p_value
        if are_counts:
            df = (active.shape[0] - 1) * (active.shape[1] - 1)
            stats |= {"chi_square": evidence.counts.sum() * stats["inertia"], "df": df}
    contents.extend(later)
    placer = LinearPlacer(
        tuple(active.columns), np.zeros(active.shape[1]), inertia.standard, as_profiles=True
    )
    return stats, map_fields(axes, list(counts.index), row_places, placer)


@analysis
def correspondence(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    multiple: Annotated[bool | None, FLAG] = None,
    supplementary: Annotated[tuple[str, ...], NAMES] = (),
    dimensions: Dimensions = 2,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Simple correspondence analysis of a table or of two variables, and multiple of more."""
    contents, options = Contents(), (dimensions, names, flip, axes)
    labelled_by, labels = row_labels(table)
    free = table.columns_named(columns, "columns") or [
        c for c in table.columns if c not in (labelled_by, *table.codebook.metadata)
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
        whole_table = pd.DataFrame(measures.values, measures.labels, measures.names)
        body = without_margins(whole_table, supplementary, contents.notes)
        counts, test = body.cells, _test_of_table(body, seed)
        contents.notes.append(
            reading("correspondence.read_table", rows=len(counts), columns=counts.shape[1])
        )
        if body.holds_counts and counts.to_numpy().max() <= 100:
            contents.notes.append(reading("correspondence.as_counts"))
        stats, fields = _simple(counts, test, body.holds_counts, supplementary, options, contents)
    else:
        weights = row_weights(table)
        table, weights = table.keeping(weights > 0), weights[weights > 0]
        passive = _supplementary_columns(table, supplementary)
        variables = read_categories(
            table,
            usable_columns(table, columns, passive, contents.notes, numbers_only=False),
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
            test = _test_of_answers(rows, others, weights, repeated_people(table), seed)
            stats, fields = _simple(counts, test, True, supplementary, options, contents)
        else:
            stats, fields = multiple_analysis(
                table,
                variables,
                table.columns_named(supplementary, "supplementary"),
                weights,
                options,
                contents,
                seed,
            )
    # A row that the reader was unsure of may since have been left out as a total.
    has_totals = any(note.message.id == "correspondence.totals" for note in contents.notes)
    how_read = [n for n in table.notes if not has_totals or n.message.id != "format.maybe_summary"]
    return MapResult(
        title=say("correspondence.title"),
        stats=stats,
        **contents.fields(how_read),
        **fields,
    )

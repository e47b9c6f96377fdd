"""`crosstab`: how groups answered, and where they differ."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import ASSIGNMENTS, COLUMNS, DEFAULT_SEED, Seed
from konomi.core.parallel import each
from konomi.core.result import Contents, Note, Result, View, caution, finding, reading
from konomi.data.measures import effective_base, repeated_people, row_weights
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.drivers.banner import Banner, Comparison, tabulated
from konomi.drivers.contingency import Independence
from konomi.drivers.differences import MeanTest
from konomi.drivers.questions import Question, declared_sets, read_questions
from konomi.drivers.raking import Margins, raked
from konomi.drivers.table_findings import (
    MOST_FIGURES,
    Judged,
    commonest_answers,
    differences,
    shares_figure,
    worth_showing,
)
from konomi.drivers.verdict import adjusted

MOST_GROUPS, SMALL_BASE, FEW_TESTS = 300, 30, 20


def _joined(parts: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: np.concatenate(
                [
                    np.asarray(own[name], object if isinstance(own[name], list) else None)
                    for own in parts
                ]
            )
            for name in parts[0]
        }
    ).infer_objects()


@analysis
def crosstab(
    table: Table,
    *,
    rows: Annotated[tuple[str, ...], COLUMNS] = (),
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    multiple: Annotated[tuple[str, ...], ASSIGNMENTS] = (),
    categorical: Annotated[tuple[str, ...], COLUMNS] = (),
    margins: Margins = (),
    seed: Seed = DEFAULT_SEED,
) -> Result:
    """Questions down the side, by a banner of groups. With no banner, the totals alone."""
    contents, later = Contents(), Contents()
    weights, notes = row_weights(table), contents.notes
    if not weights.all():
        notes.append(caution("measures.zero_weight", count=(weights == 0).sum()))
    table, weights = (
        (table, weights) if weights.all() else (table.keeping(weights > 0), weights[weights > 0])
    )
    weights = raked(table, margins, weights, later) if margins else weights
    sets, codes = declared_sets(table, multiple), table.columns_named(categorical, "categorical")
    across = read_questions(table, columns, sets, codes, (), "columns", notes) if columns else []
    if (groups := sum(len(own.levels) for own in across)) > MOST_GROUPS:
        raise KonomiError("tables.many_groups", "columns", count=groups, limit=MOST_GROUPS)
    taken = {column for own in across for column in sets.get(own.name, [own.name])}
    down = [
        own for own in read_questions(table, rows, sets, codes, taken, "rows", notes) if own.levels
    ]
    if not down:
        raise KonomiError("measures.few_columns", "rows", count=0, least=1)
    people, mass = repeated_people(table), weights if table.weight or margins else None
    banner, thorough = Banner.of(across, len(table), people), len(down) * len(across) <= FEW_TESTS
    found = each(lambda question: tabulated(question, banner, mass, people, seed, thorough), down)

    cells = _joined([own.cells for own in found])
    unseen = ("banner", "effective_base", "row_share", "expected", "adjusted_residual")
    contents.add_table(
        "cells",
        cells,
        View(
            say("tables.cells"),
            say("tables.cells_caption"),
            "summary",
            styles={"count": "0f"},
            hidden=unseen,
            split_by="variable",
            across="group",
            cells=("share", "count"),
            mark="mark",
            base="base",
        ),
    )
    in_doubt = [question for question in down if question.blank_may_be_none]
    everyone = [
        tabulated(q.with_blanks_as_none(), banner, mass, people, seed, False).cells
        for q in in_doubt
    ]
    if everyone:
        view = replace(
            contents.views["cells"],
            title=say("codebook.of_everyone"),
            caption=say("codebook.of_everyone_caption"),
            mark=None,
        )
        contents.add_table("cells_of_everyone", _joined(everyone), view)
    if means := [own.means for own in found if own.means]:
        contents.add_table(
            "means",
            _joined(means),
            View(say("tables.means"), styles={"mean": "2f"}, across="group", cells=("mean",)),
        )
    stats: dict[str, Any] = {"rows": len(table)} | (
        {} if mass is None else {"effective_base": effective_base(weights)}
    )
    if across:
        stats |= _add_tests(contents, [one for own in found for one in own.comparisons])
    else:
        notes += commonest_answers(cells, down)
        _add_figures(contents, [(question, "") for question in down])
    _add_both_bases(contents, [question.name for question in in_doubt])
    if unanswered := [own.name for own in (*down, *across) if own.codes.min() < 0]:
        notes.append(reading("tables.unanswered", columns=unanswered))
    notes += _small_bases(cells, banner, weights)
    if people is not None:
        notes.append(reading("tables.repeated"))
    averaged = [question.name for question in down if question.numbers is not None]
    used = [
        column
        for question in (*down, *across)
        for column in sets.get(question.name, [question.name])
    ]
    notes += reading_notes(table, averaged)
    notes += reading_notes(
        table, [column for column in used if column not in averaged], scored=False
    )
    contents.extend(later)
    return Result(title=say("tables.title"), stats=stats, **contents.fields(table.notes))


def _add_both_bases(contents: Contents, questions: list[str]) -> None:
    """The commonest option's share of everyone, beside its share of those who ticked anything."""
    for name in questions[:MOST_FIGURES]:
        ticked, everyone = (
            table[(table["variable"] == name) & (table["banner"] == "")]
            .nlargest(1, "share")
            .iloc[0]
            for table in (contents.tables["cells"], contents.tables["cells_of_everyone"])
        )
        contents.notes.append(
            finding(
                "codebook.both_bases",
                name=name,
                level=ticked["level"],
                of_all=everyone["share"],
                everyone=everyone["base"],
                of_some=ticked["share"],
                some=ticked["base"],
            )
        )


def _add_tests(contents: Contents, comparisons: list[Comparison]) -> dict[str, Any]:
    """The tests of answers and of means are one family."""
    keys = ["variable", "banner"]
    tests = pd.DataFrame(
        [(one.question.name, one.banner, *one.answers) for one in comparisons],
        columns=[*keys, *Independence._fields],
    )
    mean_p_values = [one.mean.p_value if one.mean else np.nan for one in comparisons]
    every_p = adjusted([*tests["p_value"], *mean_p_values])
    of_answers, of_means = np.split(every_p, 2)
    contents.add_table(
        "tests",
        tests.assign(adjusted_p_value=of_answers),
        View(say("tables.tests"), say("tables.tests_caption"), "summary"),
    )
    judged = list(map(Judged, comparisons, of_answers, of_means))
    if mean_tests := [
        (one.question.name, one.banner, *one.mean, adjusted_p)
        for one, _, adjusted_p in judged
        if one.mean
    ]:
        contents.add_table(
            "mean_tests",
            pd.DataFrame(mean_tests, columns=[*keys, *MeanTest._fields, "adjusted_p_value"]),
            View(say("tables.mean_tests"), place="summary"),
        )
    ranked = sorted(judged, key=lambda one: one.rank)
    contents.notes += differences(ranked, int(np.isfinite(every_p).sum()))
    shown = [one.comparison for one in worth_showing(ranked)]
    _add_figures(contents, [(one.question, one.banner) for one in shown])
    stats = {name: tests[name][0] for name in Independence._fields[1:]} if len(tests) == 1 else {}
    return stats | {"beats_chance": ranked[0].clear_tests > 0}


def _add_figures(contents: Contents, pairs: list[tuple[Question, str]]) -> None:
    for number, (question, banner) in enumerate(pairs[:MOST_FIGURES], 1):
        figure = shares_figure(contents.tables["cells"], question, banner)
        contents.figures[f"shares_{number}"] = figure


def _small_bases(cells: pd.DataFrame, banner: Banner, weights: Floats) -> list[Note]:
    """Groups that are small throughout; and apart from them, questions that few answered."""
    sums, squares = (np.bincount(banner.cell, weights**power) @ banner.members for power in (1, 2))
    sizes = np.minimum(sums**2 / squares.clip(min=1e-300), banner.people)
    small = [name for name, size in zip(banner.names, sizes, strict=False) if 0 < size < SMALL_BASE]
    notes = [caution("tables.small_bases", groups=small, limit=SMALL_BASE)] if small else []
    is_thin = (cells["base"] > 0) & (cells["effective_base"] < SMALL_BASE)
    if thin := list(cells["variable"][is_thin & ~cells["group"].isin(small)].unique()):
        notes.append(caution("tables.few_answered", names=thin, limit=SMALL_BASE))
    return notes

"""`crosstab`: how groups answered, and where they differ."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series, Stacks, values_of
from konomi.core.messages import say
from konomi.core.options import ASSIGNMENTS, COLUMNS, DEFAULT_SEED, Seed
from konomi.core.parallel import each
from konomi.core.result import Contents, Result, View, caution, finding, reading
from konomi.data.measures import effective_base, repeated_people, row_weights
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.drivers.banner import Banner, tabulated
from konomi.drivers.contingency import Independence
from konomi.drivers.questions import Question, declared_sets, read_questions
from konomi.drivers.raking import Margins, raked
from konomi.numerics.inference import SIGNIFICANCE, holm

MOST_GROUPS, MOST_FIGURES, MOST_STACKED, SMALL_BASE, FEW_TESTS = 300, 8, 8, 30, 20
MARKS = np.array(["▼▼", "▼", "", "▲", "▲▲"])
LIMITS = (-2.576, -1.96, 1.96, 2.576)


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
    banner, people, mass = (
        Banner.of(across, len(table)),
        repeated_people(table),
        weights if table.weight or margins else None,
    )
    found = each(
        lambda own: tabulated(
            own, banner, mass, people, seed, len(down) * len(across) <= FEW_TESTS
        ),
        down,
    )

    cells = _joined([own[0] for own in found])
    cells["mark"] = MARKS[np.searchsorted(LIMITS, cells["adjusted_residual"].fillna(0))]
    cells.loc[cells["expected"] < 1, "mark"] = ""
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
        tabulated(q.with_blanks_as_none(), banner, mass, people, seed, False)[0] for q in in_doubt
    ]
    if everyone:
        view = replace(
            contents.views["cells"],
            title=say("codebook.of_everyone"),
            caption=say("codebook.of_everyone_caption"),
            mark=None,
        )
        contents.add_table("cells_of_everyone", _joined(everyone), view)
    if means := [own[2] for own in found if own[2]]:
        contents.add_table(
            "means",
            _joined(means),
            View(say("tables.means"), styles={"mean": "2f"}, across="group", cells=("mean",)),
        )
    stats: dict[str, Any] = {"rows": len(table)} | (
        {} if mass is None else {"effective_base": effective_base(weights)}
    )
    pairs = [
        (own.name, other.name, *test)
        for own, part in zip(down, found, strict=True)
        for other, test in zip(across, part[1], strict=True)
    ]
    tests = pd.DataFrame(pairs, columns=["variable", "banner", *Independence._fields])
    if pairs:
        tests["adjusted_p_value"] = holm(tests["p_value"].fillna(1).to_numpy())
        contents.add_table(
            "tests", tests, View(say("tables.tests"), say("tables.tests_caption"), "summary")
        )
        stats |= (
            {name: tests[name][0] for name in Independence._fields[1:]} if len(pairs) == 1 else {}
        )
    _add_findings(contents, cells, tests, {own.name: own for own in down})
    _add_both_bases(contents, [question.name for question in in_doubt])
    if unanswered := [own.name for own in (*down, *across) if own.codes.min() < 0]:
        notes.append(reading("tables.unanswered", columns=unanswered))
    if small := list(cells["group"][cells["effective_base"] < SMALL_BASE].unique()):
        notes.append(caution("tables.small_bases", groups=small, limit=SMALL_BASE))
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


def _add_findings(
    contents: Contents, cells: pd.DataFrame, tests: pd.DataFrame, questions: dict[str, Question]
) -> None:
    """The strongest clear differences, each with its picture."""
    if tests.empty:
        drawn = [(name, "") for name in questions]
        for name in [n for n in questions if not questions[n].blank_may_be_none][:MOST_FIGURES]:
            top = cells[cells["variable"] == name].nlargest(1, "share").iloc[0]
            contents.notes.append(
                finding(
                    "tables.commonest",
                    name=name,
                    level=top["level"],
                    share=top["share"],
                    base=top["base"],
                )
            )
    else:
        tests = tests.assign(clear=tests["adjusted_p_value"] < SIGNIFICANCE).sort_values(
            ["clear", "cramers_v"], ascending=False, kind="stable"
        )
        drawn = list(zip(tests["variable"], tests["banner"], strict=True))
        for test in tests[:MOST_FIGURES].to_dict("records"):
            if not test["clear"]:
                kind = "untestable" if np.isnan(test["p_value"]) else "alike"
                contents.notes.append(
                    finding(
                        f"tables.{kind}",
                        name=test["variable"],
                        banner=test["banner"],
                        p=test["adjusted_p_value"],
                    )
                )
                continue
            own = cells[
                (cells["variable"] == test["variable"]) & cells["banner"].isin(["", test["banner"]])
            ]
            telling = own["adjusted_residual"].round(9) * np.where(own["count"] < 5, 0.1, 1)
            top = own.iloc[int(telling.argmax())]
            usual = own["share"][(own["level"] == top["level"]) & (own["banner"] == "")].iloc[0]
            facts = {
                "group": top["group"],
                "level": top["level"],
                "share": top["share"],
                "usual": usual,
            }
            contents.notes.append(
                finding(
                    "tables.differs",
                    name=test["variable"],
                    banner=test["banner"],
                    v=test["cramers_v"],
                    p=test["p_value"],
                    **facts,
                )
            )
        if len(tests) > 1:
            contents.notes.append(
                finding("tables.clear_count", count=tests["clear"].sum(), whole=len(tests))
            )
    for number, (name, other) in enumerate(drawn[:MOST_FIGURES], 1):
        own, levels = (
            cells[(cells["variable"] == name) & cells["banner"].isin(["", other])],
            questions[name].levels,
        )
        shares, groups = (
            own["share"].to_numpy().reshape(len(levels), -1)[:40, :24],
            tuple(own["group"].unique()[:24]),
        )
        if questions[name].is_best_first:  # a diverging bar has its low side on the left
            levels, shares = levels[::-1], shares[::-1]
        title = say("tables.by" if other else "word.verbatim", text=name, banner=other)
        if questions[name].multiple or len(levels) > MOST_STACKED or not other:
            series = tuple(map(Series, groups, map(values_of, shares.T)))
            contents.figures[f"shares_{number}"] = Bars(
                title=title, labels=tuple(levels[:40]), series=series, style="0%"
            )
        else:
            contents.figures[f"shares_{number}"] = Stacks(
                title=title,
                labels=groups,
                series=tuple(map(Series, levels, map(values_of, shares))),
                against=len(levels) / 2 * questions[name].is_scale,
                style="0%",
            )

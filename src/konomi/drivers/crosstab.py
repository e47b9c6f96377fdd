"""`crosstab`: how groups answered, and where they differ."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series, Stacks, values_of
from konomi.core.messages import EVERYONE, say
from konomi.core.options import ASSIGNMENTS, COLUMN, COLUMNS, DEFAULT_SEED, Seed
from konomi.core.parallel import each
from konomi.core.result import Contents, Result, View, caution, finding, reading
from konomi.drivers.contingency import Independence, independence, repeat_effect
from konomi.drivers.questions import Question, declared_sets, read_questions
from konomi.drivers.raking import Margins, raked
from konomi.io.measures import effective_base, row_weights
from konomi.io.predictors import repeated_people
from konomi.io.scales import scale_notes
from konomi.io.table import Table
from konomi.numerics.inference import SIGNIFICANCE, holm

MOST_GROUPS, MOST_FIGURES, MOST_STACKED, SMALL_BASE, FEW_TESTS = 300, 8, 8, 30, 20
MARKS = np.array(["▼▼", "▼", "", "▲", "▲▲"])
LIMITS = (-2.576, -1.96, 1.96, 2.576)


@dataclass(frozen=True, eq=False)
class Banner:
    """Rows that are alike on every banner question form a cell, so one count serves all groups.

    The columns of `members` are everyone, each question's groups, and then who answered each.
    """

    questions: list[Question]
    cell: Ints
    members: Floats
    spans: list[slice]
    owners: list[str]
    names: list[str]

    @classmethod
    def of(cls, questions: list[Question], rows: int) -> "Banner":
        cell = np.zeros(rows, np.intp)
        for own in questions:
            cell = pd.factorize(cell * (len(own.patterns) + 1) + own.codes + 1)[0]
        first = np.unique(cell, return_index=True)[1]
        groups = [np.pad(own.patterns, ((0, 1), (0, 0)))[own.codes[first]] for own in questions]
        members = np.column_stack(
            [np.ones(len(first)), *groups, *(own.codes[first] >= 0 for own in questions)]
        )
        ends = np.cumsum([1, *(len(own.levels) for own in questions)])
        pairs = [(own.name, level) for own in questions for level in own.levels]
        seen = Counter(level for _, level in pairs)
        names = [
            f"{name}: {level}" if seen[level] > 1 or level.isdecimal() else level
            for name, level in pairs
        ]
        return cls(
            questions,
            cell,
            members,
            list(map(slice, ends, ends[1:])),
            ["", *(name for name, _ in pairs)],
            [EVERYONE, *names],
        )

    def tally(self, question: Question, weights: Floats | None) -> tuple[Floats, Floats]:
        """Sums by level and column, and over everyone who answered."""
        size, cells = len(question.patterns) + 1, len(self.members)
        if size * cells > 4 * len(self.cell):
            weights = np.ones(len(self.cell)) if weights is None else weights
            sums: Any = sparse.csr_array(
                (weights, (question.codes + np.intp(1), self.cell)), (size, cells)
            )
        else:
            sums = (
                np.bincount(self.cell * size + 1 + question.codes, weights, size * cells)
                .reshape(cells, size)
                .T
            )
        sums = (sums @ self.members)[1:]
        return question.patterns.T @ sums, sums.sum(axis=0)


def _tabulated(
    question: Question,
    banner: Banner,
    weights: Floats | None,
    people: Ints | None,
    seed: int,
    thorough: bool,
) -> tuple[dict[str, Any], list[Independence], dict[str, Any] | None]:
    """The cells, a test for each banner question, and the means."""
    counts, bases = banner.tally(question, weights)
    rows = bases if weights is None else banner.tally(question, None)[1]
    effective = (
        bases
        if weights is None
        else bases**2 / banner.tally(question, weights**2)[1].clip(min=1e-300)
    )
    size, tests = len(banner.names), []
    expected, residuals, across = np.full((3, len(counts), size), np.nan)
    for at, (other, span) in enumerate(zip(banner.questions, banner.spans, strict=True), size):
        base, whole = effective[at], bases[at] or np.nan
        if people is not None and (both := (question.codes >= 0) & (other.codes >= 0)).any():
            mass = np.ones(both.sum()) if weights is None else weights[both]
            base /= repeat_effect(question.marks(both), other.marks(both), mass, people[both])
        down, along = counts[:, at, None] / whole, bases[span] / whole
        spread = np.sqrt((down * (1 - down) * along * (1 - along)).clip(min=0))
        expected[:, span], across[:, span] = (
            down * bases[span],
            counts[:, span] / np.where(down, down * whole, np.nan),
        )
        phis = (
            (counts[:, span] - expected[:, span]) / whole / np.where(spread > 1e-9, spread, np.nan)
        )
        residuals[:, span] = phis * np.sqrt(base)
        if not (question.multiple or other.multiple):
            tests.append(independence(counts[:, span], base, seed, thorough))
        else:  # answers overlap, so each cell is tested as a yes or no, with Bonferroni's allowance
            known, most = np.isfinite(phis).sum(), np.fmax.reduce(np.abs(phis).ravel())
            known = known / (
                2 if 2 in (len(o.levels) for o in (question, other) if not o.multiple) else 1
            )
            tests.append(
                Independence(
                    "by_option",
                    np.nan,
                    0,
                    min(2 * ndtr(-most * np.sqrt(base)) * known, 1),
                    most,
                    np.nan,
                )
            )
    shown = {
        "variable": np.full(counts[:, :size].size, question.name, object),
        "level": np.repeat(np.array(question.levels, object), size),
        "banner": banner.owners * len(counts),
        "group": banner.names * len(counts),
        "count": counts[:, :size].ravel(),
        "base": np.tile(rows[:size].round().astype(int), len(counts)),
        "effective_base": np.tile(effective[:size], len(counts)),
        "share": (counts / np.where(bases, bases, np.nan))[:, :size].ravel(),
        "row_share": across.ravel(),
        "expected": expected.ravel(),
        "adjusted_residual": residuals.ravel(),
    }
    if question.numbers is None:
        return shown, tests, None
    known, mass = ~np.isnan(question.numbers), np.ones(1) if weights is None else weights
    if known.all() and weights is None:
        sums, total = np.bincount(banner.cell, question.numbers) @ banner.members, bases
    else:
        sums, total = (
            np.bincount(banner.cell, own * mass) @ banner.members
            for own in (np.nan_to_num(question.numbers), known)
        )
    means = (sums / np.where(total, total, np.nan))[:size]
    return shown, tests, {"variable": [question.name] * size, "group": banner.names, "mean": means}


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
    weight: Annotated[str | None, COLUMN] = None,
    margins: Margins = (),
    seed: Seed = DEFAULT_SEED,
) -> Result:
    """Questions down the side, by a banner of groups. With no banner, the totals alone."""
    contents, later, weight = Contents(), Contents(), table.find(weight, "weight")
    weights, notes = row_weights(table, weight), contents.notes
    notes += [caution("measures.zero_weight", count=(weights == 0).sum())] * (not weights.all())
    table, weights = (
        (table, weights) if weights.all() else (table.keeping(weights > 0), weights[weights > 0])
    )
    weights = raked(table, margins, weights, later) if margins else weights
    sets, codes = declared_sets(table, multiple), table.columns_named(categorical, "categorical")
    across = read_questions(table, columns, sets, codes, (), "columns", notes) if columns else []
    if (groups := sum(len(own.levels) for own in across)) > MOST_GROUPS:
        raise KonomiError("tables.many_groups", "columns", count=groups, limit=MOST_GROUPS)
    taken = {weight, *(column for own in across for column in sets.get(own.name, [own.name]))}
    down = [
        own for own in read_questions(table, rows, sets, codes, taken, "rows", notes) if own.levels
    ]
    if not down:
        raise KonomiError("measures.few_columns", "rows", count=0, least=1)
    banner, people, mass = (
        Banner.of(across, len(table)),
        repeated_people(table),
        weights if weight or margins else None,
    )
    found = each(
        lambda own: _tabulated(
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
    if unanswered := [own.name for own in (*down, *across) if own.codes.min() < 0]:
        notes.append(reading("tables.unanswered", columns=unanswered))
    if small := list(cells["group"][cells["effective_base"] < SMALL_BASE].unique()):
        notes.append(caution("tables.small_bases", groups=small, limit=SMALL_BASE))
    notes += [reading("choice.weighted", column=weight)] * bool(weight) + [
        reading("tables.repeated")
    ] * (people is not None)
    notes += scale_notes(table, [own.name for own in down if own.numbers is not None])
    contents.extend(later)
    return Result(title=say("tables.title"), stats=stats, **contents.fields(table.codebook.notes))


def _add_findings(
    contents: Contents, cells: pd.DataFrame, tests: pd.DataFrame, questions: dict[str, Question]
) -> None:
    """The strongest clear differences, each with its picture."""
    if tests.empty:
        drawn = [(name, "") for name in questions]
        for name in list(questions)[:MOST_FIGURES]:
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

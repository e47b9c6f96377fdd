"""`anova` and `manova`: whether groups' means differ."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import fdtrc

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, HeatMap, Series, values_of
from konomi.core.messages import RESIDUAL, say
from konomi.core.options import FLAG, whole_number
from konomi.core.result import Contents, Note, Result, View, caution, finding, reading
from konomi.drivers.contingency import repeat_effect
from konomi.drivers.regression import (
    Columns,
    Interactions,
    Target,
    Weight,
    fit_stats,
    fitted_line,
    with_factors,
)
from konomi.drivers.terms import Term, Terms, design_of, scatter_of
from konomi.io.measures import effective_base, is_number
from konomi.io.predictors import Sample, read_sample, require_number
from konomi.io.scoring import ScoringResult
from konomi.io.table import Table
from konomi.numerics.inference import SIGNIFICANCE, Estimate, holm
from konomi.numerics.linear import dependent_columns, inverse
from konomi.numerics.uncertainty import sums_by

MOST_CODES, MOST_CROSSED, MOST_COMPARED, UNEQUAL = 12, 3, 25, 4
SumsType = Annotated[int | None, whole_number(1, 3)]
Crossed = Annotated[bool, FLAG]


def _model(
    table: Table,
    targets: Sequence[str],
    columns: Sequence[str],
    covariates: Sequence[str],
    interactions: Sequence[str],
    crossed: bool,
    weight: str | None,
    notes: list[Note],
) -> tuple[Sample, Terms, Floats]:
    """Named columns are factors, even if they hold codes, unless they have many values."""
    numbers = table.columns_named(covariates, "covariates")
    named = with_factors([*columns, *(numbers if columns else ())], interactions)
    aims = [table.column(name, "target") for name in targets]
    codes = [
        c
        for c in table.columns_named(named, "columns") or table.columns
        if c not in (*numbers, *aims) and is_number(table, c) and table[c].nunique() <= MOST_CODES
    ]
    sample = read_sample(table, aims, named, codes, weight, notes)
    factors = [own for own in sample.variables if own.levels]
    cells = (
        len(np.unique(np.column_stack([own.codes for own in factors]), axis=0)) if factors else 0
    )
    if crossed and not interactions and 1 < len(factors) <= MOST_CROSSED:
        if cells + len(sample.variables) - len(factors) < len(sample) - len(aims) + 1:
            interactions = ["*".join(f"#{table.columns.index(own.name) + 1}" for own in factors)]
        else:
            notes.append(reading("anova.no_replicates"))
    return sample, *design_of(sample, interactions, (), notes, effects=True)


def _hypotheses(
    terms: Terms, unscaled: Floats, kind: int | None, notes: list[Note]
) -> Iterator[tuple[Term, Floats]]:
    """Each term's contrasts of the slopes.

    The types differ in which other terms it does not allow for.
    """
    complete = terms.complete
    if kind == 3 and not complete:
        raise KonomiError("anova.no_type_3", "type")
    kind, spans, unit = kind or (3 if complete else 2), terms.spans, np.eye(len(unscaled))
    notes.append(reading(f"anova.type_{kind}"))
    for at, (term, span) in enumerate(spans.items()):
        ignored = {
            1: list(spans)[at + 1 :],
            2: [own for own in spans if set(term) < set(own)],
            3: [],
        }[kind]
        others = np.concatenate([span[:0], *(spans[own] for own in ignored)])
        yield (
            term,
            unit[span]
            - unscaled[np.ix_(span, others)]
            @ inverse(unscaled[np.ix_(others, others)])
            @ unit[others],
        )


def _cell_rows(terms: Terms, term: Term) -> Floats:
    """The columns for each combination of a term's levels, with the other variables at their
    middle.
    """
    codes = np.indices([len(terms.predictors[at].levels) for at in term], float).reshape(
        len(term), -1
    )
    parts = [
        terms.coded(at, codes[term.index(at)])
        if at in term
        else np.zeros((codes.shape[1], max(len(own.levels) - 1, 1)))
        for at, own in enumerate(terms.predictors)
    ]
    return np.column_stack([terms.crossed(parts), np.ones(codes.shape[1])])


def _tukey(name: str, levels: Sequence[str], rows: Floats, found: Estimate) -> pd.DataFrame:
    from scipy.stats import studentized_range

    first, second = np.array(list(combinations(range(len(levels)), 2))).T
    gaps, spread = (
        found.of(rows[second] - rows[first]),
        studentized_range(len(levels), max(found.df, 2)),
    )
    ranges = np.sqrt(2) * np.abs(gaps.estimate) / gaps.std_error
    p_values, margin = gaps.p_value, gaps.high - gaps.estimate
    if len(levels) > 2:
        p_values = np.clip(
            spread.sf(np.minimum(ranges, 1e3)),
            gaps.p_value,
            np.minimum(gaps.p_value * len(first), 1),
        )
        margin = spread.isf(SIGNIFICANCE) / np.sqrt(2) * gaps.std_error
    named = {"variable": name, "level": np.take(levels, second), "against": np.take(levels, first)}
    return pd.DataFrame(
        {
            **named,
            "difference": gaps.estimate,
            "low": gaps.estimate - margin,
            "high": gaps.estimate + margin,
            "p_value": p_values,
        }
    )


@analysis
def anova(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    covariates: Columns = (),
    interactions: Interactions = (),
    crossed: Crossed = True,
    type: SumsType = None,
    weight: Weight = None,
) -> ScoringResult:
    """Analysis of variance, with effect sizes and Tukey's comparisons."""
    contents = Contents()
    sample, terms, x = _model(
        table, [target], columns, covariates, interactions, crossed, weight, contents.notes
    )
    y, name = require_number(sample)[:, 0], sample.targets[0].name
    fit, found, scorer = fitted_line(sample, terms, x, contents.notes)
    unscaled, whole, left = (
        inverse(scatter_of(x, sample.weights)),
        scatter_of(y[:, None], sample.weights)[0, 0],
        scorer.variance * fit.spare,
    )
    rows, tested = list[tuple[Any, ...]](), {}
    for term, contrasts in _hypotheses(terms, unscaled, type, contents.notes):
        effect, df = contrasts @ fit.values[:-1], len(contrasts)
        squares, tested[term] = (
            effect @ inverse(contrasts @ unscaled @ contrasts.T) @ effect,
            found.wald_p(np.pad(contrasts, ((0, 0), (0, 1)))),
        )
        ratio = (
            effect
            @ np.linalg.pinv(contrasts @ found.covariance[:-1, :-1] @ contrasts.T)
            @ effect
            / df
        )
        sizes = (
            squares / whole,
            squares / (squares + left or np.nan),
            (squares - df * scorer.variance) / (whole + scorer.variance),
        )
        rows.append((terms.name(term), df, squares, squares / df, ratio, tested[term], *sizes))
    rows.append((RESIDUAL, fit.spare, left, scorer.variance, *[np.nan] * 5))
    names = [
        "term",
        "df",
        "sum_of_squares",
        "mean_square",
        "f_value",
        "p_value",
        "eta_squared",
        "partial_eta_squared",
        "omega_squared",
    ]
    effects = pd.DataFrame(rows, columns=names)
    contents.add_table("anova", effects, View(say("anova.table"), place="summary"))
    for row in effects[:-1].sort_values("sum_of_squares", ascending=False).to_dict("records")[:8]:
        kind = (
            "unclear"
            if row["p_value"] >= SIGNIFICANCE
            else "interacts"
            if " × " in row["term"]
            else "matters"
        )
        contents.notes.append(
            finding(
                f"anova.{kind}",
                name=row["term"],
                target=name,
                p=row["p_value"],
                share=row["eta_squared"],
            )
        )
    _add_means(contents, sample, terms, found, tested, fit.residuals)
    return ScoringResult(
        title=say("anova.title", target=name),
        stats=fit_stats(sample, fit, found),
        scorer=scorer,
        **contents.fields(table.codebook.notes),
    )


def _add_means(
    contents: Contents,
    sample: Sample,
    terms: Terms,
    found: Estimate,
    tested: dict[Term, float],
    residuals: Floats,
) -> None:
    """Least-squares means. With an empty cell they do not exist, so each factor's plain means
    stand in.
    """
    means, pairs, y = [], [], sample.targets[0].values
    complete = terms.complete
    for at, own in enumerate(sample.variables):
        if not own.levels:
            continue
        counts, mass = np.bincount(own.codes), np.bincount(own.codes, sample.weights)
        rows = _cell_rows(terms, (at,))
        if not complete:
            x = np.column_stack(
                [terms.matrix([v.values for v in sample.variables]), np.ones(len(y))]
            )
            rows = (np.eye(len(mass))[own.codes].T * sample.weights) @ x / mass[:, None]
        span = found.of(rows)
        plain = np.bincount(own.codes, sample.weights * y) / mass
        means.append(
            pd.DataFrame(
                {
                    "variable": own.name,
                    "level": own.levels,
                    "rows": counts,
                    "mean": plain,
                    "adjusted_mean": span.estimate,
                    "low": span.low,
                    "high": span.high,
                }
            )
        )
        spreads = (np.bincount(own.codes, residuals**2) / counts)[counts >= 10]
        if len(spreads) > 1 and spreads.max() > UNEQUAL * spreads.min() + 1e-12:
            contents.notes.append(caution("anova.unequal", name=own.name))
        if len(own.levels) <= MOST_COMPARED:
            pairs.append(_tukey(own.name, own.levels, rows, found))
            if tested.get((at,), 1) < SIGNIFICANCE:
                top, table = own.levels[span.estimate.argmax()], pairs[-1]
                beaten = table[
                    ((table["level"] == top) | (table["against"] == top))
                    & (table["p_value"] < SIGNIFICANCE)
                ]
                others = [
                    level
                    for level in own.levels
                    if level != top and level in {*beaten["level"], *beaten["against"]}
                ]
                contents.notes.append(
                    finding(
                        "anova.highest" if others else "anova.highest_only",
                        name=own.name,
                        level=top,
                        mean=span.estimate.max(),
                        others=others,
                    )
                )
    if means:
        table, title = pd.concat(means, ignore_index=True), say("anova.means")
        caption, top = say("anova.means_caption" if complete else "anova.plain_means"), table[:60]
        contents.add_table("means", table, View(title, caption, "summary"))
        series = Series.with_intervals(title, top["adjusted_mean"], top["low"], top["high"])
        contents.figures["means"] = Bars(
            title=title,
            caption=caption,
            labels=(*top["level"],),
            groups=(*top["variable"],),
            series=(series,),
        )
    if pairs:
        contents.add_table(
            "tukey",
            pd.concat(pairs, ignore_index=True),
            View(say("anova.tukey"), say("anova.tukey_caption")),
        )
    for number, term in enumerate(
        t
        for t in terms.terms
        if len(t) == 2
        and complete
        and all(0 < len(terms.predictors[at].levels) <= MOST_CODES for at in t)
    ):
        first, second = (terms.predictors[at] for at in term)
        cells = (_cell_rows(terms, term) @ found.values).reshape(len(first.levels), -1)
        series_by_level = tuple(map(Series, second.levels, map(values_of, cells.T)))
        contents.figures[f"interaction_{number + 1}"] = Bars(
            title=say("anova.cell_means", name=terms.name(term)),
            labels=first.levels,
            series=series_by_level,
        )


def multivariate_tests(roots: Floats, size: int, df: int, spare: float) -> list[tuple[Any, ...]]:
    """The four statistics of some eigenvalues, each with its F approximation, as R gives them."""
    least, most = min(size, df), max(size, df)
    m, n, t = (
        (abs(size - df) - 1) / 2,
        (spare - size - 1) / 2,
        np.sqrt((size**2 * df**2 - 4) / (size**2 + df**2 - 5)) if size**2 + df**2 > 5 else 1,
    )
    pillai, wilks, trace, roy = (
        (roots / (1 + roots)).sum(),
        (1 / (1 + roots)).prod(),
        roots.sum(),
        roots.max(),
    )
    found = [
        (
            "pillai",
            pillai,
            pillai / max(least - pillai, 1e-300),
            least * (2 * m + least + 1),
            least * (2 * n + least + 1),
        ),
        (
            "wilks",
            wilks,
            wilks ** (-1 / t) - 1,
            size * df,
            (spare - (size - df + 1) / 2) * t - (size * df - 2) / 2,
        ),
        ("hotelling", trace, trace / least, least * (2 * m + least + 1), 2 * (least * n + 1)),
        ("roy", roy, roy, most, spare - most + df),
    ]
    return [
        (
            name,
            value,
            odds * below / above,
            above,
            below,
            fdtrc(above, below, max(odds * below / above, 0)),
        )
        for name, value, odds, above, below in found
    ]


@analysis
def manova(
    table: Table,
    *,
    target: Columns,
    columns: Columns = (),
    covariates: Columns = (),
    interactions: Interactions = (),
    crossed: Crossed = True,
    type: SumsType = None,
    weight: Weight = None,
) -> Result:
    """Whether groups differ on several measures together."""
    contents, aims = Contents(), table.columns_named(target, "target")
    if len(aims) < 2:
        raise KonomiError("measures.few_columns", "target", count=len(aims), least=2)
    sample, terms, x = _model(
        table, aims, columns, covariates, interactions, crossed, weight, contents.notes
    )
    y, size = require_number(sample), x.shape[1]
    scatter, spare = (
        scatter_of(np.hstack([x, y]), sample.weights),
        effective_base(sample.weights) - size - 1,
    )
    unscaled = inverse(scatter[:size, :size])
    slopes = unscaled @ scatter[:size, size:]
    error = scatter[size:, size:] - scatter[size:, :size] @ slopes
    if spare < len(aims):
        raise KonomiError("model.few_rows", "target", rows=len(sample), count=size + len(aims))
    if len(
        tied := dependent_columns(
            np.where(
                np.abs(error) > 1e-12 * np.sqrt(np.outer(*[scatter.diagonal()[size:]] * 2)),
                error,
                0,
            )
        )
    ):
        raise KonomiError("map.collinear_items", "target", names=[aims[at] for at in tied])
    rows, apart, residuals = list[tuple[Any, ...]](), [], y - x @ slopes
    for term, contrasts in _hypotheses(terms, unscaled, type, contents.notes):
        effect, name, df, share = contrasts @ slopes, terms.name(term), len(contrasts), 1.0
        if sample.people is not None:
            share = 1 / repeat_effect(
                x @ unscaled @ contrasts.T, residuals, sample.weights, sample.people
            )
        squares, freedom = (
            effect.T @ inverse(contrasts @ unscaled @ contrasts.T) @ effect,
            max(spare * share, len(aims)),
        )
        rows += [
            (name, *test)
            for test in multivariate_tests(
                eigh(squares, error, eigvals_only=True).clip(min=0), len(aims), df, freedom
            )
        ]
        odds = squares.diagonal() / error.diagonal()
        p_values, p_value = fdtrc(df, freedom, odds * freedom / df), rows[-4][-1]
        apart.append(
            pd.DataFrame(
                {
                    "term": name,
                    "variable": aims,
                    "f_value": odds * freedom / df,
                    "p_value": p_values,
                    "partial_eta_squared": odds / (1 + odds),
                }
            )
        )
        clear = [aims[at] for at in np.argsort(-odds) if holm(p_values)[at] < SIGNIFICANCE]
        kind = (
            "jointly_unclear" if p_value >= SIGNIFICANCE else "jointly" if clear else "only_jointly"
        )
        contents.notes.append(finding(f"anova.{kind}", name=name, p=p_value, targets=clear))
    contents.notes += [reading("tables.repeated")] * (sample.people is not None)
    tests = pd.DataFrame(
        rows, columns=["term", "test", "value", "f_value", "df", "error_df", "p_value"]
    )
    contents.add_table(
        "tests",
        tests,
        View(say("anova.multivariate"), place="summary", styles={"df": "plain", "value": "4f"}),
    )
    contents.add_table(
        "univariate",
        pd.concat(apart, ignore_index=True),
        View(say("anova.univariate"), place="summary"),
    )
    sizes = tuple(
        Series(own["term"][0], values_of(own["partial_eta_squared"])) for own in apart[:16]
    )
    contents.figures["effects"] = HeatMap(
        title=say("column.partial_eta_squared"), labels=tuple(aims), series=sizes
    )
    means = [
        pd.DataFrame(
            {
                "term": own.name,
                "group": np.repeat(own.levels, len(aims)),
                "variable": aims * len(own.levels),
                "mean": (
                    sums_by(y * sample.weights[:, None], own.codes)
                    / np.bincount(own.codes, sample.weights)[:, None]
                ).ravel(),
            }
        )
        for own in sample.variables
        if own.levels
    ]
    if means:
        contents.add_table(
            "means",
            pd.concat(means, ignore_index=True),
            View(say("tables.means"), split_by="term", across="group", cells=("mean",)),
        )
    return Result(
        title=say("anova.manova_title"),
        stats=sample.counts,
        **contents.fields(table.codebook.notes),
    )

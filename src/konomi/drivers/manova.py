"""`manova`: whether groups differ on several measures together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import fdtrc

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import HeatMap, Series, values_of
from konomi.core.messages import say
from konomi.core.result import Contents, Note, Result, View, finding, reading
from konomi.data.predictors import Sample, require_number
from konomi.data.table import Table
from konomi.drivers.anova import Crossed, SumsType, hypotheses, model
from konomi.drivers.linear_model import (
    Columns,
    Interactions,
)
from konomi.drivers.partial import PartialTests
from konomi.drivers.terms import scatter_of
from konomi.drivers.verdict import adjusted, quoted_p
from konomi.numerics.chance import is_plain
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.linear import dependent_columns, inverse
from konomi.numerics.uncertainty import sums_by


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


def _require_independent_measures(sample: Sample, x: Floats, y: Floats, residuals: Floats) -> None:
    if len(sample) - x.shape[1] - 1 < y.shape[1]:
        raise KonomiError(
            "model.few_rows", "target", rows=len(sample), count=x.shape[1] + y.shape[1]
        )
    error, totals = scatter_of(residuals, sample.weights), scatter_of(y, sample.weights).diagonal()
    error[np.abs(error) <= 1e-12 * np.sqrt(np.outer(totals, totals))] = 0
    if len(tied := dependent_columns(error)):
        names = [sample.targets[at].name for at in tied]
        raise KonomiError("map.collinear_items", "target", names=names)


def _tests_of_term(partial: PartialTests, contrasts: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    """On all measures together, and on each alone."""
    sample, df, measures = partial.sample, len(contrasts), partial.slopes.shape[1]
    effect, error = contrasts @ partial.slopes, scatter_of(partial.residuals, sample.weights)
    squares = effect.T @ inverse(contrasts @ partial.unscaled @ contrasts.T) @ effect
    association = (
        None if is_plain(sample.weights, sample.people) else partial.association(contrasts)
    )
    rows = association.effective_rows() if association else len(sample)
    spare = max(rows - partial.x.shape[1] - 1, measures)
    roots = eigh(squares, error, eigvals_only=True).clip(min=0)
    together = pd.DataFrame(
        multivariate_tests(roots, measures, df, spare),
        columns=["test", "value", "f_value", "df", "error_df", "p_value"],
    )
    odds = squares.diagonal() / error.diagonal()
    p_values = fdtrc(df, spare, odds * spare / df)
    if association:
        least = together["p_value"].min()
        together["p_value"] = together["p_value"].clip(partial.confirmed(least, contrasts))
        p_values = [partial.p_value(contrasts, slice(at, at + 1)) for at in range(measures)]
    deciding = p_values
    if partial.irregularity:
        together["robust_p_value"] = partial.confirmed(together["p_value"][0], contrasts)
        deciding = [partial.p_value(contrasts, slice(at, at + 1)) for at in range(measures)]
    alone = {
        "f_value": odds * spare / df,
        "p_value": p_values,
        "adjusted_p_value": adjusted(deciding),
        "partial_eta_squared": odds / (1 + odds),
    }
    return together, pd.DataFrame(alone)


def _findings(pillai: pd.DataFrame, univariate: pd.DataFrame) -> list[Note]:
    notes = []
    strongest = univariate.sort_values("partial_eta_squared", ascending=False, kind="stable")
    strongest = strongest[strongest["adjusted_p_value"] < SIGNIFICANCE]
    for test in pillai.to_dict("records"):
        clear = list(strongest["variable"][strongest["term"] == test["term"]])
        kind = "jointly" if clear else "only_jointly"
        kind = kind if test["adjusted_p_value"] < SIGNIFICANCE else "jointly_unclear"
        p = quoted_p(test["p_value"], test["adjusted_p_value"], len(pillai) == 1)
        notes.append(finding(f"anova.{kind}", name=test["term"], p=p, targets=clear))
    return notes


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
) -> Result:
    """Whether groups differ on several measures together."""
    contents, aims = Contents(), table.columns_named(target, "target")
    if len(aims) < 2:
        raise KonomiError("measures.few_columns", "target", count=len(aims), least=2)
    sample, terms, x = model(
        table, aims, columns, covariates, interactions, crossed, contents.notes
    )
    y = require_number(sample)
    partial = PartialTests(sample, x, y)
    _require_independent_measures(sample, x, y, partial.residuals)
    joint, apart = [], []
    for term, contrasts in hypotheses(terms, partial.unscaled, type, contents.notes):
        together, alone = _tests_of_term(partial, contrasts)
        joint.append(together.assign(term=terms.name(term)))
        apart.append(alone.assign(term=terms.name(term), variable=aims))
    tests, univariate = (pd.concat(tables, ignore_index=True) for tables in (joint, apart))
    tests = tests[["term", *tests.columns.drop("term")]]
    univariate = univariate[["term", "variable", *univariate.columns.drop(["term", "variable"])]]
    deciding = tests["robust_p_value" if partial.irregularity else "p_value"]
    tests["adjusted_p_value"] = adjusted(deciding.where(tests["test"] == "pillai"))
    pillai = tests[tests["test"] == "pillai"].sort_values("p_value", kind="stable")
    contents.notes += _findings(pillai, univariate)
    if partial.irregularity:
        contents.notes.append(partial.irregularity)
    if sample.people is not None:
        contents.notes.append(reading("tables.repeated"))
    contents.add_table(
        "tests",
        tests,
        View(say("anova.multivariate"), place="summary", styles={"df": "plain", "value": "4f"}),
    )
    contents.add_table("univariate", univariate, View(say("anova.univariate"), place="summary"))
    sizes = tuple(
        Series(own["term"].iloc[0], values_of(own["partial_eta_squared"])) for own in apart[:16]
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
        stats=sample.counts | {"beats_chance": pillai["adjusted_p_value"].min() < SIGNIFICANCE},
        **contents.fields(table.notes),
    )

"""`anova`: whether groups' means differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import RESIDUAL, say
from konomi.core.options import FLAG, whole_number
from konomi.core.result import Contents, Note, View, finding, reading
from konomi.data.measures import is_number
from konomi.data.predictors import Sample, read_sample, require_number
from konomi.data.scoring import ScoringResult
from konomi.data.table import Table
from konomi.drivers.group_means import MOST_CODES, MOST_CROSSED, add_means
from konomi.drivers.linear_model import (
    Columns,
    Interactions,
    Target,
    fit_stats,
    fitted_line,
    if_irregular,
    slopes_p,
    term_tests,
    with_factors,
)
from konomi.drivers.terms import Term, Terms, design_of, scatter_of
from konomi.drivers.verdict import Verdict, quoted_p
from konomi.numerics.inference import SIGNIFICANCE, Estimate
from konomi.numerics.least_squares import LinearFit
from konomi.numerics.linear import inverse

MOST_TERMS_NAMED = 8
SumsType = Annotated[int | None, whole_number(1, 3)]
Crossed = Annotated[bool, FLAG]


def model(
    table: Table,
    targets: Sequence[str],
    columns: Sequence[str],
    covariates: Sequence[str],
    interactions: Sequence[str],
    crossed: bool,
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
    sample = read_sample(table, aims, named, codes, notes)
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


def hypotheses(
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


def _anova_table(
    sample: Sample,
    tests: pd.DataFrame,
    contrasts: Mapping[str, Floats],
    unscaled: Floats,
    fit: LinearFit,
    estimate: Estimate,
) -> pd.DataFrame:
    total = scatter_of(sample.targets[0].values[:, None], sample.weights)[0, 0]
    left = float(sample.weights @ fit.residuals**2)
    variance, squares, f_values = left / fit.spare, [], []
    for rows in contrasts.values():
        effect = rows @ fit.values[:-1]
        squares.append(effect @ inverse(rows @ unscaled @ rows.T) @ effect)
        f_values.append(estimate.f_test(np.pad(rows, ((0, 0), (0, 1))))[0])
    table, sums = tests.copy(), np.array(squares)
    table.insert(2, "sum_of_squares", sums)
    table.insert(3, "mean_square", sums / table["df"])
    table.insert(4, "f_value", f_values)
    table["eta_squared"] = sums / total
    table["partial_eta_squared"] = sums / np.where(sums + left > 0, sums + left, np.nan)
    table["omega_squared"] = (sums - table["df"] * variance) / (total + variance)
    residual = {"term": RESIDUAL, "df": fit.spare, "sum_of_squares": left, "mean_square": variance}
    return pd.concat([table, pd.DataFrame([residual])], ignore_index=True)


def _findings(effects: pd.DataFrame, target: str) -> list[Note]:
    if len(effects) > 1 and not effects["clear"].any():
        return [finding("anova.nothing_clear", names=list(effects["term"]), target=target)]
    notes = []
    effects = effects.sort_values(["clear", "sum_of_squares"], ascending=False)
    for effect in effects[:MOST_TERMS_NAMED].to_dict("records"):
        kind = "interacts" if " × " in effect["term"] else "matters"
        notes.append(
            finding(
                f"anova.{kind if effect['clear'] else 'unclear'}",
                name=effect["term"],
                target=target,
                p=quoted_p(effect["p_value"], effect["adjusted_p_value"], len(effects) == 1),
                share=effect["eta_squared"],
            )
        )
    return notes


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
) -> ScoringResult:
    """Analysis of variance, with effect sizes and Tukey's comparisons."""
    contents = Contents()
    sample, terms, x = model(
        table, [target], columns, covariates, interactions, crossed, contents.notes
    )
    require_number(sample)
    name = sample.targets[0].name
    fit, found, scorer = fitted_line(sample, terms, x, contents.notes)
    robust = if_irregular(sample, x, fit, contents.notes)
    unscaled = inverse(scatter_of(x, sample.weights))
    contrasts = {
        terms.name(term): rows for term, rows in hypotheses(terms, unscaled, type, contents.notes)
    }
    tests = term_tests(contrasts, found, robust)
    effects = _anova_table(sample, tests, contrasts, unscaled, fit, found)
    contents.add_table("anova", effects, View(say("anova.table"), place="summary"))
    is_clear = effects["adjusted_p_value"] < SIGNIFICANCE
    contents.notes += _findings(effects[:-1].assign(clear=is_clear), name)
    add_means(contents, sample, terms, robust or found, set(effects["term"][is_clear]))
    verdict = Verdict(slopes_p(found, np.eye(x.shape[1])), bool(is_clear.any()))
    return ScoringResult(
        title=say("anova.title", target=name),
        stats=fit_stats(sample, x, fit, verdict),
        scorer=scorer,
        **contents.fields(table.notes),
    )

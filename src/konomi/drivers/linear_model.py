"""What the reports of regression and its relatives share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from konomi.core.arrays import Floats
from konomi.core.figures import Map, Marks
from konomi.core.messages import Message, say
from konomi.core.options import ASSIGNMENTS, COLUMN, COLUMNS, PRODUCTS
from konomi.core.result import Contents, Note, View, caution, reading
from konomi.core.tags import stored
from konomi.data.predictors import Sample
from konomi.data.table import Table
from konomi.drivers.irregular import irregularity, robust_errors
from konomi.drivers.terms import Terms, factors_in, needs_robust_errors, scatter_of
from konomi.drivers.verdict import Verdict, adjusted
from konomi.maps.axes import MOST_MARKS
from konomi.numerics.chance import Association, is_plain
from konomi.numerics.inference import SIGNIFICANCE, Estimate
from konomi.numerics.least_squares import LinearFit, fit_linear
from konomi.numerics.linear import inverse

HIGH_VIF, MOST_FINDINGS, MOST_BARS = 10, 5, 40
Target = Annotated[str, COLUMN]
Columns = Annotated[Sequence[str], COLUMNS]
Interactions = Annotated[Sequence[str], PRODUCTS]
Baseline = Annotated[Sequence[str], ASSIGNMENTS]


@stored("linear_scorer")
@dataclass(frozen=True, eq=False)
class LinearScorer:
    terms: Terms
    values: Floats
    covariance: Floats
    df: float
    variance: float  # of one row about its prediction

    def score(self, table: Table) -> pd.DataFrame:
        """`low` and `high` bound a single new row, with 95% chance."""
        rows = np.column_stack([self.terms.read(table), np.ones((len(table), 2))])
        covariance = np.pad(self.covariance, (0, 1))
        covariance[-1, -1] = self.variance
        found = Estimate(np.append(self.values, 0), covariance, self.df).of(rows)
        return pd.DataFrame({"predicted": found.estimate, "low": found.low, "high": found.high})


def with_factors(columns: Sequence[str], interactions: Sequence[str]) -> list[str]:
    """Named columns take in those of the interactions."""
    return [*columns, *(name for text in interactions for name in factors_in(text) if columns)]


def fitted_line(
    sample: Sample, terms: Terms, x: Floats, notes: list[Note]
) -> tuple[LinearFit, Estimate, LinearScorer]:
    fit = fit_linear(x, sample.targets[0].values, sample.weights)
    found = Estimate(fit.values, fit.covariance, fit.spare, pooled=True)
    if needs_robust_errors(sample, notes):
        found = robust_errors(sample, x, fit)
    variance = float(sample.weights @ fit.residuals**2 / fit.spare)
    return fit, found, LinearScorer(terms, fit.values, found.covariance, found.df, variance)


def if_irregular(sample: Sample, x: Floats, fit: LinearFit, notes: list[Note]) -> Estimate | None:
    """Robust errors, where ordinary ones were used but cannot be trusted."""
    if not is_plain(sample.weights, sample.people) or fit.r_squared > 1 - 1e-12:
        return None
    if not (reason := irregularity(x, fit.residuals)):
        return None
    notes.append(reason)
    return robust_errors(sample, x, fit)


def coefficient_table(
    terms: Terms, found: Estimate, last: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """`last` names the values that follow the slopes."""
    names = [*((terms.name(term), level) for term, level in terms.columns), *last]
    return pd.DataFrame(names, columns=["term", "level"]).assign(**found.each()._asdict())


def term_contrasts(sample: Sample, terms: Terms, x: Floats) -> dict[str, Floats]:
    """Of the slopes. A variable in an interaction is tested for its average effect."""
    contrasts = np.eye(x.shape[1])
    if any(len(term) > 1 for term in terms.spans):
        centred = terms.centred(sample)
        centred -= centred.mean(axis=0)
        contrasts = inverse(centred.T @ centred) @ (centred.T @ x)
    return {terms.name(term): contrasts[span] for term, span in terms.spans.items()}


def slopes_p(estimate: Estimate, contrasts: Floats) -> float:
    """The test of contrasts that leave out the constant, or whatever else follows the slopes."""
    if not contrasts.size:
        return np.nan
    extra = len(estimate.values) - contrasts.shape[1]
    return estimate.wald_p(np.pad(contrasts, ((0, 0), (0, extra))))


def term_tests(
    contrasts: Mapping[str, Floats],
    estimate: Estimate,
    robust: Estimate | None = None,
    looked_at: int = 0,
) -> pd.DataFrame:
    """With `robust`, a term must pass that test too."""
    tests = pd.DataFrame({"term": list(contrasts), "df": list(map(len, contrasts.values()))})
    tests["p_value"] = deciding = [slopes_p(estimate, rows) for rows in contrasts.values()]
    if robust is not None:
        tests["robust_p_value"] = [slopes_p(robust, rows) for rows in contrasts.values()]
        deciding = tests[["p_value", "robust_p_value"]].max(axis=1).tolist()
    return tests.assign(adjusted_p_value=adjusted(deciding, looked_at))


def judged_line(
    sample: Sample,
    terms: Terms,
    x: Floats,
    estimate: Estimate,
    robust: Estimate | None,
    looked_at: int = 0,
) -> tuple[Verdict, pd.DataFrame]:
    every_slope = np.eye(x.shape[1])
    tests = term_tests(term_contrasts(sample, terms, x), estimate, robust, looked_at)
    p_value = slopes_p(estimate, every_slope)
    if robust is not None and p_value < SIGNIFICANCE <= slopes_p(robust, every_slope):
        p_value = slopes_p(robust, every_slope)
    return Verdict.of(p_value, tests["adjusted_p_value"]), tests


def effective_rows(sample: Sample, x: Floats) -> float:
    """How many independent, unweighted rows would tell as much about the slopes."""
    if is_plain(sample.weights, sample.people):
        return len(sample)
    association = Association(x, sample.targets[0].values, sample.weights, sample.people)
    return min(association.effective_rows(), len(sample))


def inflation(terms: Terms, x: Floats, weights: Floats, notes: list[Note]) -> Floats:
    scatter = scatter_of(x, weights)
    factors = inverse(scatter).diagonal() * scatter.diagonal()
    crossed = {at for term in terms.terms if len(term) > 1 for at in term}
    high = [
        terms.name(term)
        for (term, level), own in zip(terms.columns, factors, strict=True)
        if own > HIGH_VIF and not level and term[0] not in crossed
    ]
    if high:
        notes.append(caution("model.inflated", names=high, limit=HIGH_VIF))
    return np.asarray(factors)


def reference_notes(terms: Terms) -> list[Note]:
    used = sorted({at for term in terms.terms for at in term})
    named = [
        f"{own.name} = {own.levels[int(terms.references[at])]}"
        for at in used
        if (own := terms.predictors[at]).levels
    ]
    return [reading("model.references", names=named)] * bool(named)


def scatter_plot(
    title: Message,
    caption: Message | None,
    labels: tuple[Message, Message],
    x: Floats,
    y: Floats,
    slope: float,
) -> Map:
    points, ends = (
        np.column_stack([x, y])[:: -(-len(x) // MOST_MARKS)],
        np.array([x.min(), x.max()]),
    )
    layers = (
        Marks.at("point" if len(x) <= 60 else "cloud", "", points),
        Marks.at("line", "", np.column_stack([ends, slope * ends]), colour=1),
    )
    return Map(
        title=title,
        caption=caption,
        x_label=labels[0],
        y_label=labels[1],
        layers=layers,
        equal=False,
    )


def add_rows(contents: Contents, sample: Sample, fit: LinearFit) -> None:
    """Each row's actual and fitted value, and the plots of residuals."""
    actual, residuals = sample.targets[0].values, fit.residuals
    fitted, words = (
        actual - residuals,
        [say(f"column.{name}") for name in ("fitted", "actual", "residual")],
    )
    contents.figures["fitted"] = scatter_plot(
        say("model.fitted"), None, (words[0], words[1]), fitted, actual, 1
    )
    contents.figures["residuals"] = scatter_plot(
        say("model.residuals"),
        say("model.residuals_caption"),
        (words[0], words[2]),
        fitted,
        residuals,
        0,
    )
    normal = ndtri((np.arange(len(actual)) + 0.5) / len(actual)) * residuals.std()
    contents.figures["normal"] = scatter_plot(
        say("model.normal"),
        say("model.normal_caption"),
        (say("model.if_normal"), words[2]),
        normal,
        np.sort(residuals),
        1,
    )
    table = pd.DataFrame(
        {"respondent": sample.labels, "actual": actual, "fitted": fitted, "residual": residuals}
    )
    contents.add_table("fitted", table, View(say("model.fitted"), place="appendix"))


def fit_stats(sample: Sample, x: Floats, fit: LinearFit, verdict: Verdict) -> dict[str, Any]:
    rows, size, base = len(sample), len(fit.values), effective_rows(sample, x)
    left = max(float(sample.weights @ fit.residuals**2), 1e-300)
    log_likelihood = -rows / 2 * (np.log(2 * np.pi * left / rows) + 1)
    return sample.counts | {
        "r_squared": fit.r_squared,
        "adjusted_r_squared": 1 - (1 - fit.r_squared) * (base - 1) / max(base - size, 1),
        "residual_std": np.sqrt(left / fit.spare),
        "p_value": verdict.p_value,
        "beats_chance": verdict.beats_chance,
        "parameters": size,
        "log_likelihood": log_likelihood,
        "aic": -2 * log_likelihood + 2 * (size + 1),
        "bic": -2 * log_likelihood + np.log(rows) * (size + 1),
    }


def plain_terms(terms: Terms) -> set[str]:
    """Those whose coefficients can be read by themselves, being in no interaction."""
    return {
        terms.name(term)
        for term in terms.terms
        if not any(set(term) & set(own) for own in terms.terms if len(own) > 1)
    }

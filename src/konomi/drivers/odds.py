"""`logistic_regression` and `ordinal_regression`: what raises the odds of an answer."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import expit, xlogy

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series
from konomi.core.messages import CONSTANT, OTHER, Message, say
from konomi.core.options import TEXT
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.data.detect.worded import order_question
from konomi.data.measures import effective_base
from konomi.data.predictors import Sample, Values, event_of, read_sample
from konomi.data.scoring import ScoringResult, chance_view, chances
from konomi.data.table import Table
from konomi.drivers.linear_model import (
    MOST_BARS,
    MOST_FINDINGS,
    Baseline,
    Columns,
    Interactions,
    Target,
    coefficient_table,
    inflation,
    plain_terms,
    reference_notes,
    term_contrasts,
    term_tests,
    with_factors,
)
from konomi.drivers.partial import PartialTests
from konomi.drivers.terms import Terms, design_of, needs_robust_errors
from konomi.drivers.verdict import Verdict, adjusted, clearest_gap
from konomi.numerics.chance import association_p, mid_ranks
from konomi.numerics.inference import Estimate, Interval
from konomi.numerics.linear import envelope, inverse
from konomi.numerics.ordinal import OrdinalFit, fit_ordinal
from konomi.numerics.robust import LinearProblem, robust_estimate
from konomi.numerics.uncertainty import sums_by

MOST_POINTS = 30


@stored("odds_scorer")
@dataclass(frozen=True, eq=False)
class OddsScorer:
    terms: Terms
    levels: tuple[str, ...]
    values: Floats  # slopes, and then thresholds

    def probabilities(self, x: Floats) -> Floats:
        below = expit(self.values[x.shape[1] :] - (x @ self.values[: x.shape[1]])[:, None])
        return np.diff(below, prepend=0, append=1)

    def score(self, table: Table) -> pd.DataFrame:
        return chances(self.levels, self.probabilities(self.terms.read(table)))


def _estimate(sample: Sample, x: Floats, fit: OrdinalFit, notes: list[Note]) -> Estimate:
    ordinary = inverse(fit.information)
    if not needs_robust_errors(sample, notes):
        return Estimate(fit.values, ordinary)
    # The fit's last step is least squares, whose constant lowers all thresholds alike.
    size, roots = x.shape[1], np.sqrt(fit.precisions.clip(min=1e-12))
    design = np.column_stack([x, np.ones(len(x))]) * roots[:, None]
    to_values = np.eye(len(fit.values), size + 1)
    to_values[size:, size] = -1
    problem = LinearProblem(design, fit.pulls / roots, sample.weights, sample.people)
    robust = robust_estimate(fit.values, problem, to_values, fit.scores @ ordinary)
    if fit.separated:  # answers that are predicted perfectly leave no residuals to judge by
        return replace(robust, covariance=envelope(ordinary, robust.covariance))
    return robust


def _judged(
    sample: Sample, target: Values, terms: Terms, x: Floats, fit: OrdinalFit, estimate: Estimate
) -> tuple[Verdict, pd.DataFrame]:
    """The overall test is the score test, which is that of a line through the answers' ranks."""
    ranks, contrasts = mid_ranks(target.values, sample.weights), term_contrasts(sample, terms, x)
    tests = term_tests(contrasts, estimate)
    if fit.separated:  # Wald's test fails just where the evidence is strongest
        on_ranks = PartialTests(sample, x, ranks[:, None])
        tests["p_value"] = [on_ranks.association(rows).p_value() for rows in contrasts.values()]
        tests["adjusted_p_value"] = adjusted(tests["p_value"])
    p_value = association_p(x, ranks, sample.weights, sample.people)
    return Verdict.of(p_value, tests["adjusted_p_value"]), tests


def _coefficients(target: Values, terms: Terms, estimate: Estimate) -> pd.DataFrame:
    size = len(terms.columns)
    if len(target.levels) == 2:
        table = coefficient_table(terms, estimate, [(CONSTANT, "")])
        # The constant is the threshold with its sign turned.
        threshold = table.loc[size, ["estimate", "high", "low"]].to_numpy(float)
        table.loc[size, ["estimate", "low", "high"]] = -threshold
    else:
        steps = [(target.name, f"{low} | {high}") for low, high in pairwise(target.levels)]
        table = coefficient_table(terms, estimate, steps)
    for name, source in (("odds_ratio", "estimate"), ("odds_low", "low"), ("odds_high", "high")):
        table[name] = _odds(table[source][:size])
    return table


def _odds(log_odds: Any) -> Any:
    return np.exp(np.clip(log_odds, -700, 700))


def _driver_findings(
    tests: pd.DataFrame,
    verdict: Verdict,
    sample: Sample,
    terms: Terms,
    x: Floats,
    estimate: Estimate,
    aim: Message,
) -> list[Note]:
    """The clear terms, from the one that moves the log odds most."""
    if not verdict.beats_chance:
        return [finding("odds.explains_nothing", aim=aim, p=verdict.p_value)]
    is_clear, notes = verdict.clear(tests), []
    spreads = {
        term: np.std(x[:, span] @ estimate.values[span])
        for (term, span), clear in zip(terms.spans.items(), is_clear, strict=True)
        if clear
    }
    for term in sorted(spreads, key=lambda term: -spreads[term])[:MOST_FINDINGS]:
        facts = {"aim": aim, "name": terms.name(term)}
        if len(term) > 1:
            notes.append(finding("odds.interaction", **facts))
        elif terms.name(term) not in plain_terms(terms):
            notes.append(finding("odds.crossed", **facts))
        elif not terms.predictors[term[0]].levels:
            slope = estimate.of(np.eye(len(estimate.values))[terms.spans[term][0]])
            notes.append(finding("odds.number", **facts, **_ratio(slope)))
        elif pair := clearest_gap(sample, terms, term, estimate):
            levels = {"level": pair.level, "base": pair.base}
            notes.append(finding("odds.level", **facts, **levels, **_ratio(pair.gap)))
        else:
            notes.append(finding("odds.no_pair", **facts))
    if not notes:
        notes.append(finding("odds.only_together", aim=aim, p=verdict.p_value))
    if not is_clear.all():
        notes.append(finding("model.unclear", names=list(tests["term"][~is_clear])))
    return notes


def _ratio(log_odds: Interval) -> dict[str, float]:
    return {
        "ratio": _odds(log_odds.estimate),
        "low": _odds(log_odds.low),
        "high": _odds(log_odds.high),
    }


def _effects_figure(coefficients: pd.DataFrame, x: Floats) -> Bars:
    top = coefficients[: min(x.shape[1], MOST_BARS)]
    units = np.where(top["level"] != "", 1, x.std(axis=0)[: len(top)])
    ends = (top[name] * units for name in ("estimate", "low", "high"))
    return Bars(
        title=say("odds.effects"),
        caption=say("odds.effects_caption"),
        labels=tuple(
            f"{term}: {level}" if level else term
            for term, level in zip(top["term"], top["level"], strict=True)
        ),
        series=(Series.with_intervals(say("odds.effects"), *ends),),
    )


def _held_out_guesses(sample: Sample, x: Floats, fit: OrdinalFit) -> Ints:
    """Each row's likeliest answer, had its respondent been left out: one Newton step away."""
    person = np.arange(len(x)) if sample.people is None else sample.people
    step = sums_by(fit.scores, person) @ inverse(fit.information)
    kept_information = max(1 - len(fit.values) / effective_base(sample.weights, person), 0.5)
    slopes, thresholds = np.hsplit(fit.values - step[person] / kept_information, [x.shape[1]])
    below = expit(thresholds - (x * slopes).sum(axis=1, keepdims=True))
    return np.diff(below, prepend=0, append=1).argmax(axis=1)


def _fit_stats(
    sample: Sample, target: Values, x: Floats, fit: OrdinalFit, probabilities: Floats
) -> dict[str, Any]:
    mass, parameters = np.bincount(target.codes, sample.weights), len(fit.values)

    def hit_rate(guesses: Ints) -> float:
        return float(np.average(guesses == target.codes, weights=sample.weights))

    stats = sample.counts | {
        "log_likelihood": fit.log_likelihood,
        "parameters": parameters,
        "mcfadden_r_squared": 1 - fit.log_likelihood / xlogy(mass, mass / mass.sum()).sum(),
        "hit_rate": hit_rate(probabilities.argmax(axis=1)),
        "holdout_hit_rate": hit_rate(_held_out_guesses(sample, x, fit)),
        "firth": fit.separated,
        "aic": -2 * fit.log_likelihood + 2 * parameters,
        "bic": -2 * fit.log_likelihood + np.log(len(sample)) * parameters,
    }
    if len(mass) == 2:
        ranks = np.unique(probabilities[:, 1].round(12), return_inverse=True)[1]
        no, yes = (np.bincount(ranks, sample.weights * (target.codes == side)) for side in (0, 1))
        stats["auc"] = yes @ (no.cumsum() - no / 2) / mass.prod()
    return stats


def _fitted(
    table: Table,
    sample: Sample,
    target: Values,
    interactions: Interactions,
    baseline: Baseline,
    contents: Contents,
) -> ScoringResult:
    terms, x = design_of(sample, interactions, baseline, contents.notes)
    fit, binary = fit_ordinal(x, target.codes, sample.weights), len(target.levels) == 2
    estimate = _estimate(sample, x, fit, contents.notes)
    verdict, tests = _judged(sample, target, terms, x, fit, estimate)
    scorer = OddsScorer(terms, target.levels, fit.values)
    probabilities = scorer.probabilities(x)
    stats = _fit_stats(sample, target, x, fit, probabilities) | verdict._asdict()

    aim = say(
        "odds.event" if binary else "odds.higher", target=target.name, level=target.levels[-1]
    )
    coefficients = _coefficients(target, terms, estimate)
    coefficients["vif"] = pd.Series(inflation(terms, x, sample.weights, contents.notes))
    caption = say("odds.caption", aim=aim)
    view = View(say("model.coefficients"), caption, "summary", hidden=("low", "high"))
    contents.add_table("coefficients", coefficients, view)
    contents.add_table("tests", tests, View(say("tables.tests")))
    contents.figures["effects"] = _effects_figure(coefficients, x)
    actual = {"respondent": sample.labels, "actual": np.take(target.levels, target.codes)}
    rows = pd.concat([pd.DataFrame(actual), chances(target.levels, probabilities)], axis=1)
    contents.add_table("fitted", rows, chance_view(rows, say("model.fitted")))

    contents.notes += _driver_findings(tests, verdict, sample, terms, x, estimate, aim)
    if verdict.beats_chance:
        commonest = np.bincount(target.codes, sample.weights).max() / sample.weights.sum()
        hits = finding("odds.hits", share=stats["holdout_hit_rate"], guess=commonest)
        contents.notes.append(hits)
    contents.notes += reference_notes(terms)
    if fit.separated:
        contents.notes.append(caution("odds.separated"))
    if not binary:
        contents.notes.append(reading("odds.proportional"))
    return ScoringResult(
        title=say("odds.title", aim=aim),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )


@analysis
def logistic_regression(
    table: Table,
    *,
    target: Target,
    event: Annotated[str | None, TEXT] = None,
    columns: Columns = (),
    categorical: Columns = (),
    interactions: Interactions = (),
    baseline: Baseline = (),
) -> ScoringResult:
    """A yes-or-no target, or one level against all the others."""
    contents = Contents()
    sample = read_sample(
        table,
        [target],
        with_factors(columns, interactions),
        categorical,
        contents.notes,
        classes=True,
    )
    found = sample.targets[0]
    if len(found.levels) > 2 and event is None:
        raise KonomiError("odds.many_outcomes", "event", column=found.name, levels=found.levels)
    at = event_of(found, event)
    levels = (found.levels[1 - at] if len(found.levels) == 2 else OTHER, found.levels[at])
    return _fitted(
        table,
        sample,
        Values(replace(found.about, levels=levels), 1.0 * (found.values == at)),
        interactions,
        baseline,
        contents,
    )


@analysis
def ordinal_regression(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    categorical: Columns = (),
    interactions: Interactions = (),
    baseline: Baseline = (),
) -> ScoringResult:
    """The proportional-odds model of an ordered answer."""
    contents = Contents()
    sample = read_sample(
        table,
        [target],
        with_factors(columns, interactions),
        categorical,
        contents.notes,
        classes=True,
    )
    found = sample.targets[0]
    if not found.about.ordered:
        raise KonomiError(
            "codebook.needs_order",
            "scale_order",
            question=order_question(table.variable(found.name)),
        )
    if len(found.levels) > MOST_POINTS:
        raise KonomiError(
            "odds.many_points",
            "target",
            column=found.name,
            count=len(found.levels),
            limit=MOST_POINTS,
        )
    return _fitted(table, sample, found, interactions, baseline, contents)

"""`logit`: what drives choice across the whole market."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from konomi.choice.coding import TIMES, Coding
from konomi.choice.findings import attribute_finding, importance_finding, range_cautions
from konomi.choice.fitted_shares import fitted_shares
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import LogitFit, fit_logit, likelihood_ratios
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths, as_shares, interaction_cells
from konomi.choice.read import ChoiceData
from konomi.choice.result import ChoiceResult
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series
from konomi.core.messages import NONE, say
from konomi.core.options import DEFAULT_SEED, Jobs, Seed
from konomi.core.progress import progress
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Estimate, chi_square_p, information_criteria
from konomi.numerics.linear import envelope, inverse

ENOUGH_CLUSTERS = 30
IMPORTANCE_DRAWS = 4000


@stored("logit")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LogitResult(ChoiceResult):
    """`covariance` is the one behind the intervals and tests, in the order of the coefficients."""

    beta: Floats
    covariance: Floats

    def tastes(self, new: NewTasks, individual: bool) -> tuple[Floats, Floats]:
        return self.beta[None], np.ones((len(new.ids), 1))


@analysis
def logit(data: ChoiceData, *, seed: Seed = DEFAULT_SEED, jobs: Jobs = None) -> LogitResult:
    """Fit a conditional (multinomial) logit: one set of part-worths for everyone."""
    coding = data.coding
    with progress(say("logit.working"), 4) as advance:
        likelihood = Likelihood.of(data.tasks, data.people.weights)
        advance(1)
        fit = fit_logit(likelihood, coding)
        advance(1)
        tested = [term for term in coding.terms if len(term) > 1 or term != (NONE,)]
        ratios = likelihood_ratios(likelihood, fit, [coding.involving(term) for term in tested])
        advance(1)
        fitted = fitted_shares(data, fit.beta)

    contents = Contents()
    ordinary, clustered, estimate = _uncertainty(data, fit, contents)
    tests = _tests(coding, tested, ratios, estimate)
    _add_part_worths(contents, PartWorths.of(coding), estimate, seed)
    _add_interactions(contents, coding, tests, estimate)
    contents.notes.append(finding("logit.fit", hits=fitted.hit_rate, chance=fitted.chance_rate))
    contents.add_table(
        "coefficients",
        _coefficients(coding, estimate, ordinary, clustered),
        View(say("logit.coefficients"), say("logit.coefficients_caption"), place="summary"),
    )
    contents.add_table("tests", tests, View(say("logit.tests"), say("logit.tests_caption")))
    if len(fitted.elasticities):
        cross = "affected" in fitted.elasticities
        view = View(
            say("logit.elasticities"),
            say("logit.cross_caption" if cross else "logit.own_caption"),
            across="affected" if cross else None,
            cells=("elasticity",),
        )
        contents.add_table("elasticities", fitted.elasticities, view)

    log_likelihood, null = fit.at.log_likelihood, likelihood.null_log_likelihood()
    stats = {
        **data.counts,
        "parameters": coding.size,
        "log_likelihood": log_likelihood,
        "null_log_likelihood": null,
        "mcfadden_r_squared": 1 - log_likelihood / null,
        **information_criteria(log_likelihood, coding.size, data.counts),
        "hit_rate": fitted.hit_rate,
        "firth": fit.separated,
    }
    return LogitResult(
        title=say("logit.title"),
        stats=stats,
        **contents.fields(data.notes),
        coding=coding,
        layout=data.layout,
        beta=fit.beta,
        covariance=estimate.covariance,
    )


def _uncertainty(
    data: ChoiceData, fit: LogitFit, contents: Contents
) -> tuple[Floats, Floats, Estimate]:
    """The ordinary and the clustered covariance, and the estimate with the one to trust."""
    if fit.separated:
        runaway = [
            c.name for c, flag in zip(data.coding.coefficients, fit.runaway, strict=True) if flag
        ]
        contents.notes.append(caution("logit.firth", names=runaway))
    ordinary, people = inverse(fit.at.information), len(data.people)
    if people == 1:
        contents.notes.append(caution("logit.one_respondent"))
        return ordinary, np.full_like(ordinary, np.nan), Estimate(fit.beta, ordinary)
    clustered = ordinary @ fit.at.scatter @ ordinary * people / (people - 1)
    # The sandwich is too small with few respondents, and collapses under separation.
    if fit.separated or people < max(ENOUGH_CLUSTERS, 2 * len(ordinary)):
        contents.notes.append(reading("logit.larger_errors", df=people - 1))
        return ordinary, clustered, Estimate(fit.beta, envelope(ordinary, clustered), people - 1)
    contents.notes.append(reading("logit.clustered_errors", df=people - 1))
    return ordinary, clustered, Estimate(fit.beta, clustered, people - 1)


def _coefficients(
    coding: Coding, estimate: Estimate, ordinary: Floats, clustered: Floats
) -> pd.DataFrame:
    found = estimate.of(np.eye(coding.size))
    return pd.DataFrame(
        {
            "term": [coefficient.name for coefficient in coding.coefficients],
            "estimate": found.estimate,
            "std_error": np.sqrt(np.diag(ordinary)),
            "clustered_std_error": np.sqrt(np.diag(clustered).clip(min=0)),
            "low": found.low,
            "high": found.high,
            "p_value": found.p_value,
        }
    )


def _tests(
    coding: Coding, terms: list[tuple[str, ...]], ratios: Floats, estimate: Estimate
) -> pd.DataFrame:
    dropped = [coding.involving(term) for term in terms]
    df = [len(columns) for columns in dropped]
    return pd.DataFrame(
        {
            "attribute": [TIMES.join(term) for term in terms],
            "chi_square": ratios,
            "df": df,
            "p_value": chi_square_p(ratios, df),
            "clustered_p_value": [
                estimate.wald_p(np.eye(coding.size)[columns]) for columns in dropped
            ],
        }
    )


def _add_part_worths(contents: Contents, worths: PartWorths, estimate: Estimate, seed: int) -> None:
    names, found = list(worths.rows), estimate.of(worths.contrasts)
    ranges = worths.ranges(found.estimate)
    draws = as_shares(worths.ranges(estimate.draws(IMPORTANCE_DRAWS, seed) @ worths.contrasts.T))
    low, high = np.quantile(draws, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2], axis=0)
    shares = as_shares(ranges)
    importance = pd.DataFrame(
        {
            "attribute": names,
            "importance": shares,
            # Noise only widens a range, so the draws of a null attribute all exceed its estimate.
            "low": np.minimum(low, shares),
            "high": np.maximum(high, shares),
            "range": ranges,
            "variance_share": as_shares(worths.variances(found.estimate)),
        }
    ).sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    sentences = [attribute_finding(worths, name, estimate) for name in importance["attribute"]]
    if all(note.message.id in ("logit.no_difference", "logit.no_effect") for note in sentences):
        contents.notes.append(finding("logit.nothing_clear"))
    elif len(names) > 1:
        contents.notes.append(importance_finding(names, shares, draws))
    contents.notes += sentences + range_cautions(worths.coding)

    title, caption = say("word.importance"), say("logit.importance_caption")
    series = Series.with_intervals(
        title, importance["importance"], importance["low"], importance["high"]
    )
    if len(names) > 1:
        labels = tuple(importance["attribute"])
        contents.figures["importance"] = Bars(
            title=title, caption=caption, labels=labels, series=(series,), style="0%"
        )
    styles = {"low": "1%", "high": "1%"}
    contents.add_table("importance", importance, View(title, place="summary", styles=styles))

    anchored = any(a.baseline is not None for a in worths.coding.attributes.values())
    title = say("word.part_worths")
    caption = say("logit.baseline_caption" if anchored else "logit.part_worths_caption")
    contents.figures["part_worths"] = Bars(
        title=title,
        caption=caption,
        labels=tuple(worths.labels["level"]),
        groups=tuple(worths.labels["attribute"]),
        series=(Series.with_intervals(title, found.estimate, found.low, found.high),),
    )
    numbers = {"part_worth": found.estimate, "std_error": found.std_error}
    table = pd.DataFrame({**worths.labels, **numbers, "low": found.low, "high": found.high})
    contents.add_table("part_worths", table, View(title))


def _add_interactions(
    contents: Contents, coding: Coding, tests: pd.DataFrame, estimate: Estimate
) -> None:
    p_values = dict(zip(tests["attribute"], tests["clustered_p_value"], strict=True))
    for term in coding.terms:
        if len(term) > 1:
            p_value = p_values[TIMES.join(term)]
            kind = "interaction" if p_value < SIGNIFICANCE else "no_interaction"
            contents.notes.append(
                finding(f"logit.{kind}", first=term[0], second=term[1], p=p_value)
            )
    pairs, contrasts = interaction_cells(coding)
    if pairs:
        found = estimate.of(contrasts)
        table = pd.DataFrame(
            {
                "attribute": [
                    first.attribute + TIMES + second.attribute for first, second in pairs
                ],
                "level": [first.level + TIMES + second.level for first, second in pairs],
                "part_worth": found.estimate,
                "std_error": found.std_error,
            }
        )
        contents.add_table(
            "interactions",
            table,
            View(say("logit.interactions"), say("logit.interactions_caption")),
        )

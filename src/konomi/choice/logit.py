"""`logit`: what drives choice across the whole market."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from konomi.choice.coding import TIMES, Coding
from konomi.choice.findings import attribute_finding, importance_finding, range_cautions
from konomi.choice.fitted_shares import fitted_shares
from konomi.choice.holdout import report_holdout
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import fit_logit, likelihood_ratios
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths, interaction_cells
from konomi.choice.read import ChoiceData
from konomi.choice.result import ChoiceResult
from konomi.choice.tastes import Tastes
from konomi.choice.uncertainty import uncertainty
from konomi.choice.worth_tables import IMPORTANCE_DRAWS, add_importance, add_part_worths
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import NONE, say
from konomi.core.options import DEFAULT_SEED, Jobs, Seed
from konomi.core.progress import progress
from konomi.core.result import Contents, View, caution, finding
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Estimate, chi_square_p, information_criteria
from konomi.numerics.linear import inverse


@stored("logit")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LogitResult(ChoiceResult):
    """`covariance` is the one behind the intervals and tests, in the order of the coefficients."""

    beta: Floats
    covariance: Floats

    def market_tastes(self, new: NewTasks) -> Tastes:
        return self.own_tastes()[1]

    def own_tastes(self) -> tuple[None, Tastes]:
        return None, Tastes.equally(self.beta[None, None])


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
    if fit.separated:
        contents.notes.append(caution("logit.firth", names=fit.runaway_names(coding)))
    ordinary, clustered, estimate = uncertainty(
        fit.beta,
        inverse(fit.at.information),
        fit.at.scatter,
        len(data.people),
        contents.notes,
        fit.separated,
    )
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
        **report_holdout(data, Tastes.equally(fit.beta[None, None]), contents),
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


def _coefficients(
    coding: Coding, estimate: Estimate, ordinary: Floats, clustered: Floats
) -> pd.DataFrame:
    found = estimate.each()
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
    found = estimate.of(worths.contrasts)
    draws = estimate.draws(IMPORTANCE_DRAWS, seed) @ worths.contrasts.T
    importance, shares = add_importance(contents, worths, found.estimate, draws)
    sentences = [attribute_finding(worths, name, estimate) for name in importance["attribute"]]
    if all(note.message.id in ("logit.no_difference", "logit.no_effect") for note in sentences):
        contents.notes.append(finding("logit.nothing_clear"))
    elif len(importance) > 1:
        contents.notes.append(importance_finding(importance, shares))
    contents.notes += sentences + range_cautions(worths.coding)
    add_part_worths(contents, worths, found, say("word.part_worths"))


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

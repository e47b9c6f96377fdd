"""`logit`: what drives choice across the whole market."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from konomi.choice.coding import TIMES, Coding
from konomi.choice.evidence import adjusted, effect_p_values
from konomi.choice.findings import add_main_findings, head_to_head
from konomi.choice.fitted_shares import fitted_shares
from konomi.choice.holdout import report_holdout
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import fit_logit, likelihood_ratios, pooled_errors
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths, interaction_cells
from konomi.choice.read import Choices
from konomi.choice.result import ChoiceResult, model_fields
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import Utilities
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import NONE, say
from konomi.core.options import DEFAULT_SEED, Jobs, Scheduler, Seed
from konomi.core.progress import progress
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Estimate, chi_square_p, information_criteria
from konomi.numerics.uncertainty import Uncertainty


@stored("logit")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LogitResult(ChoiceResult):
    """`covariance` is the one behind the intervals and tests, in the order of the coefficients."""

    beta: Floats
    covariance: Floats
    df: float | None = None

    def market_tastes(self, new: NewTasks) -> Tastes:
        return self.own_tastes()[1]

    def own_tastes(self) -> tuple[None, Tastes]:
        return None, Tastes.equally(self.beta[None, None])

    def utilities(self) -> Utilities:
        return self.pooled_utilities(self.estimate)

    @property
    def estimate(self) -> Estimate:
        df = self.df or len(self.sample.weights) - 1 or np.inf
        return Estimate(self.beta, self.covariance, df)


@analysis
def logit(
    data: Choices, *, seed: Seed = DEFAULT_SEED, jobs: Jobs = None, scheduler: Scheduler = None
) -> LogitResult:
    """Fit a conditional (multinomial) logit: one set of part-worths for everyone."""
    coding = data.coding
    with progress(say("logit.working"), 4) as advance:
        likelihood = Likelihood.of(data)
        advance(1)
        fit = fit_logit(likelihood, coding)
        advance(1)
        tested = [term for term in coding.terms if len(term) > 1 or term != (NONE,)]
        ratios = likelihood_ratios(likelihood, fit, [coding.involving(term) for term in tested])
        advance(1)
        fitted, contents = fitted_shares(data, fit.beta), Contents()
        errors = pooled_errors(likelihood, fit, contents.notes)

    if fit.separated:
        contents.notes.append(caution("logit.firth", names=fit.runaway_names(coding)))
    estimate = errors.trusted
    tests = _tests(coding, tested, ratios, estimate)
    beats_chance = add_main_findings(contents, PartWorths.of(coding), estimate, seed, head_to_head)
    add_interactions(contents, coding, estimate)
    note = finding if beats_chance else reading  # a model of noise also fits its own tasks a little
    contents.notes.append(note("logit.fit", hits=fitted.hit_rate, chance=fitted.chance_rate))
    contents.add_table(
        "coefficients",
        coefficient_table(coding, errors),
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
        "beats_chance": beats_chance,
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
        **model_fields(data),
        beta=fit.beta,
        covariance=estimate.covariance,
        df=estimate.df if np.isfinite(estimate.df) else None,
    )


def coefficient_table(coding: Coding, errors: Uncertainty) -> pd.DataFrame:
    ordinary, clustered, found = errors.ordinary, errors.clustered, errors.trusted.each()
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
    p_values = adjusted(effect_p_values(coding, estimate))
    return pd.DataFrame(
        {
            "attribute": [TIMES.join(term) for term in terms],
            "chi_square": ratios,
            "df": df,
            "p_value": chi_square_p(ratios, df),
            "clustered_p_value": [
                estimate.wald_p(np.eye(coding.size)[columns]) for columns in dropped
            ],
            "adjusted_p_value": [p_values.get(TIMES.join(term), np.nan) for term in terms],
        }
    )


def add_interactions(contents: Contents, coding: Coding, estimate: Estimate) -> None:
    p_values = adjusted(effect_p_values(coding, estimate))
    for term in coding.terms:
        if len(term) > 1 and p_values:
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

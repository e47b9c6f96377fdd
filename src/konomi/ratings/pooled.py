"""One set of part-worths for many respondents, by each of the methods."""

from typing import Any, NamedTuple

import numpy as np

from konomi.choice.evidence import differ_p_values
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import fit_logit, pooled_errors, refuse_collinear
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.result import Note, caution
from konomi.numerics.inference import Estimate
from konomi.numerics.least_squares import fit_linear
from konomi.numerics.linear import inverse
from konomi.numerics.ordinal import fit_ordinal
from konomi.numerics.uncertainty import ClusteredEstimate, Uncertainty, sums_by, uncertainty
from konomi.ratings.read import Scored

LEAST_SQUARES, ORDINAL, LOGIT = "least-squares", "ordinal-logit", "logit"
MOST_CATEGORIES = 101


class Pooled(NamedTuple):
    errors: Uncertainty  # of the coefficients
    stats: dict[str, Any]
    thresholds: tuple[Floats, Floats] | None = None  # the answers below each, and its value

    @property
    def estimate(self) -> Estimate:
        return self.errors.trusted


def _centred(answers: Scored, weights: Floats) -> tuple[Floats, Floats]:
    """The design against an average product, and each row's weight."""
    coding, by_row = answers.tasks.coding, weights[answers.person]
    design = answers.design - coding.typical({})
    spread = design - design.mean(axis=0)
    spread[np.abs(spread) < 1e-12 * np.abs(design).max(axis=0, initial=0)] = 0
    refuse_collinear(spread.T @ spread, coding)
    return design, by_row


def _errors(
    answers: Scored,
    by_row: Floats,
    values: Floats,
    ordinary: Floats,
    scores: Any,
    notes: list[Note],
    separated: bool = False,
) -> Uncertainty:
    sums, loads = sums_by(scores, answers.person), sums_by(by_row, answers.person)
    found = uncertainty(values, ordinary, sums.T @ sums, len(sums), notes, separated, loads)
    own = slice(answers.tasks.coding.size)
    trusted = ClusteredEstimate(
        values[own],
        found.trusted.covariance[own, own],
        found.trusted.df,
        ordinary=ordinary[own, own],
    )
    return Uncertainty(found.ordinary[own, own], found.clustered[own, own], trusted)


def _least_squares(answers: Scored, weights: Floats, notes: list[Note]) -> Pooled:
    design, by_row = _centred(answers, weights)
    fit = fit_linear(design, answers.scores, by_row)
    errors = _errors(answers, by_row, fit.values, fit.covariance, fit.scores, notes)
    if len(weights) == 1:
        covariance = errors.ordinary * (1 if fit.spare else np.nan)
        errors = errors._replace(
            trusted=Estimate(errors.trusted.values, covariance, fit.spare, pooled=True)
        )
    explained = fit.r_squared if fit.spare else np.nan
    return Pooled(errors, {"intercept": fit.values[-1], "r_squared": explained})


def _ordinal(answers: Scored, weights: Floats, notes: list[Note]) -> Pooled:
    (design, by_row), coding = _centred(answers, weights), answers.tasks.coding
    categories, codes = np.unique(answers.scores, return_inverse=True)
    if len(categories) > MOST_CATEGORIES:
        raise KonomiError(
            "conjoint.many_categories", "method", count=len(categories), limit=MOST_CATEGORIES
        )
    fit = fit_ordinal(design, codes, by_row)
    if fit.separated:
        notes.append(caution("conjoint.separated"))
    errors = _errors(
        answers, by_row, fit.values, inverse(fit.information), fit.scores, notes, fit.separated
    )
    return Pooled(
        errors, {"log_likelihood": fit.log_likelihood}, (categories[:-1], fit.values[coding.size :])
    )


def _logit(answers: Scored, weights: Floats, notes: list[Note]) -> Pooled:
    coding, likelihood = answers.tasks.coding, Likelihood.of_tasks(answers.tasks, weights)
    fit = fit_logit(likelihood, coding)
    if fit.separated:
        notes.append(caution("logit.firth", names=fit.runaway_names(coding)))
    errors = pooled_errors(likelihood, fit, notes)
    explained = 1 - fit.at.log_likelihood / likelihood.null_log_likelihood()
    return Pooled(
        errors, {"log_likelihood": fit.at.log_likelihood, "mcfadden_r_squared": explained}
    )


def pairs_differ_p(answers: Scored, weights: Floats) -> dict[str, float]:
    """For each attribute, the test that everyone who judged pairs has the same taste."""
    coding = answers.tasks.coding
    likelihood = Likelihood.of_tasks(answers.tasks, weights / weights.mean())
    return differ_p_values(likelihood, fit_logit(likelihood, coding), coding)


def fit_pooled(answers: Scored, weights: Floats, method: str, notes: list[Note]) -> Pooled:
    if np.ptp(answers.scores) == 0:
        raise KonomiError("conjoint.all_the_same")
    fitter = {LEAST_SQUARES: _least_squares, ORDINAL: _ordinal, LOGIT: _logit}[method]
    return fitter(answers, weights / weights.mean(), notes)

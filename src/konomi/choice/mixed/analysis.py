"""`mixed_logit`: how tastes are distributed, and where each respondent stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.constraints import signs_asked_for
from konomi.choice.evidence import Evidence
from konomi.choice.holdout import report_holdout
from konomi.choice.individuals import IndividualResult, Respondents, draws_to_keep
from konomi.choice.latent.criterion import adjusted_bic
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import LogitFit, fit_logit
from konomi.choice.mixed.fit import ENOUGH_ACCURACY, MixedFit, fit_mixed
from konomi.choice.mixed.model import MixedModel
from konomi.choice.mixed.specification import specify
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths
from konomi.choice.population import Population, Reported, add_correlations
from konomi.choice.price import Price, upgrades
from konomi.choice.read import Choices
from konomi.choice.result import model_fields
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import REPLICATES, Utilities, spaced_draws
from konomi.choice.worth_tables import IMPORTANCE_DRAWS
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import (
    COLUMN,
    COLUMNS,
    DEFAULT_SEED,
    FLAG,
    Jobs,
    Scheduler,
    Seed,
    whole_number,
)
from konomi.core.progress import progress
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Estimate, information_criteria
from konomi.numerics.sobol import balanced_points
from konomi.numerics.uncertainty import Uncertainty, uncertainty

FEWEST_PEOPLE = 10
CURVED_STARTS = 3  # log-normal tastes can leave several maxima
MARKET, SAMPLE = 2**13, 2**14  # simulated people, for predictions and for the report


@stored("mixed_logit")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MixedLogitResult(IndividualResult):
    """`covariance` is that of `point`, the parameters of `model`."""

    model: MixedModel
    point: Floats
    covariance: Floats

    def utilities(self) -> Utilities:
        """A replicate carries everyone's draws from the fitted distribution to a plausible one."""
        tastes, coordinates = spaced_draws(self.respondents.draws), self.model.coordinates
        into, back = coordinates.from_coefficients, coordinates.to_coefficients
        points = Estimate(self.point, self.covariance).draws(REPLICATES, 0)

        def shape(point: Floats) -> tuple[Floats, Floats]:
            mean, covariance = self.model.moments(point)
            values, axes = np.linalg.eigh(into @ covariance @ into.T)
            return mean, (axes * np.sqrt(values.clip(min=0) + 1e-4)) @ axes.T

        mean, root = shape(self.point)
        noise = (tastes.betas - mean) @ np.linalg.solve(root, into).T

        def replicate(number: int, _: object) -> Tastes:
            mean, root = shape(points[number])
            return tastes._replace(betas=mean + noise @ (back @ root).T)

        return Utilities(self.coding, tastes, self.sample, replicate, self.known)

    def market_tastes(self, new: NewTasks) -> Tastes:
        noise = balanced_points(MARKET, self.model.dimensions)
        return Tastes.equally(self.model.coefficients(self.point, noise)[None])


@analysis
def mixed_logit(
    data: Choices,
    *,
    fixed: Annotated[Sequence[str], COLUMNS] = (),
    positive: Annotated[Sequence[str], COLUMNS] = (),
    negative: Annotated[Sequence[str], COLUMNS] = (),
    correlated: Annotated[bool, FLAG] = False,
    price: Annotated[str | None, COLUMN] = None,
    wtp_space: Annotated[bool, FLAG] = False,
    starts: Annotated[int | None, whole_number(1, 10_000)] = None,
    draws: Annotated[int | None, whole_number(32, 2**17)] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> MixedLogitResult:
    """Fit a logit whose coefficients vary between people, by simulated maximum likelihood."""
    coding, contents, worths = data.coding, Contents(), PartWorths.of(data.coding)
    money = Price.of(worths, price)
    if wtp_space and money is None:
        raise KonomiError("price.needs_price", "price")
    money = money if wtp_space else None
    model = specify(coding, fixed, positive, negative, correlated, money, contents.notes)
    if len(data.people) < FEWEST_PEOPLE:
        raise KonomiError(
            "mixed.few_people", "respondent", count=len(data.people), least=FEWEST_PEOPLE
        )
    starts = starts or (CURVED_STARTS if model.log_signs.any() else 1)
    with progress(say("mixed.working"), 1) as advance:
        likelihood = Likelihood.of(data)
        pooled = fit_logit(likelihood, coding)
        if pooled.separated:
            raise KonomiError("mixed.separated", "attributes", names=pooled.runaway_names(coding))
        fit = fit_mixed(likelihood, model, pooled.beta, starts, draws, seed, advance)
        kept = draws_to_keep(len(data.people), coding.size)
        respondents = Respondents.of(data, *fit.simulation.individuals(fit.point, kept))

    errors = uncertainty(
        fit.point,
        fit.covariance,
        fit.at.scatter,
        len(data.people),
        contents.notes,
        loads=likelihood.loads(),
    )
    stats: dict[str, Any] = {
        **data.counts,
        "parameters": model.parameters,
        "log_likelihood": fit.log_likelihood,
        "logit_log_likelihood": pooled.at.log_likelihood,
        "mcfadden_r_squared": 1 - fit.log_likelihood / likelihood.null_log_likelihood(),
        **information_criteria(fit.log_likelihood, model.parameters, data.counts),
        "draws": fit.simulation.draws,
        "simulation_error": fit.error,
        "log_likelihood_error": fit.at.value_error,
        "starts": starts,
        "reached_best": fit.reached,
    }
    signed = signs_asked_for(coding, positive, negative, [money.attribute.name] if money else [])
    evidence = Evidence.of(likelihood, pooled, coding, signed)
    evidence = replace(evidence, fixed=_held_fixed(model, coding))
    stats |= _population(model, errors, worths, respondents, evidence, seed).add_to(contents, price)
    _add_own_parameters(contents, model, errors.trusted, worths, money)
    if correlated:
        add_correlations(contents, worths, model.moments(fit.point)[1])
    stats["tastes_differ"] = _add_whether_tastes_differ(contents, data, pooled, fit, model)
    stats["beats_chance"] |= stats["tastes_differ"]
    _add_cautions(contents, fit, starts, one_task_each=likelihood.stages == len(data.people))
    stats |= report_holdout(data, respondents.tastes, contents)
    respondents.add_to(contents, worths)
    return MixedLogitResult(
        title=say("mixed.title"),
        stats=stats,
        **contents.fields(data.notes),
        **model_fields(data),
        respondents=respondents,
        model=model,
        point=fit.point,
        covariance=errors.trusted.covariance,
    )


def _held_fixed(model: MixedModel, coding: Coding) -> list[str]:
    return [
        name
        for name in PartWorths.of(coding).rows
        if not np.isin(model.coordinates.of_attribute(coding, name), model.cells[0]).any()
    ]


def _add_whether_tastes_differ(
    contents: Contents, data: Choices, pooled: LogitFit, fit: MixedFit, model: MixedModel
) -> bool:
    """BIC judges the whole model, and may miss a difference on one attribute among many."""
    gap = adjusted_bic(pooled.at.log_likelihood, data.coding.size, data) - adjusted_bic(
        fit.log_likelihood, model.parameters, data
    )
    table = contents.tables["importance"]
    names = list(table["attribute"][table["differ_adjusted_p_value"] < SIGNIFICANCE])
    kind = "differ" if gap > 0 else "differ_in" if names else "alike"
    contents.notes.append(finding(f"mixed.{kind}", gap=abs(gap), names=names))
    if data.people.weighted:
        contents.notes.append(reading("mixed.adjusted"))
    return kind != "alike"


def _deviations(contrasts: Floats, covariance: Floats) -> Floats:
    return np.sqrt(((contrasts @ covariance) * contrasts).sum(axis=1).clip(min=0))


def _population(
    model: MixedModel,
    errors: Uncertainty,
    worths: PartWorths,
    people: Respondents,
    evidence: Evidence,
    seed: int,
) -> Population:
    reported, point = Reported.of(worths), errors.trusted.values
    contrasts = reported.contrasts
    ordinary, clustered = Estimate(point, errors.ordinary), Estimate(point, errors.clustered)

    def means(point: Floats) -> Floats:
        return model.moments(point)[0]

    def deviations(point: Floats) -> Floats:
        return _deviations(contrasts, model.moments(point)[1])

    mean = errors.trusted.through(means)
    return Population(
        reported,
        means=mean.of(contrasts),
        deviations=errors.trusted.through(deviations).each(),
        mean=mean,
        mean_draws=mean.draws(IMPORTANCE_DRAWS, seed),
        sample=model.coefficients(point, balanced_points(SAMPLE, model.dimensions)),
        individuals=people.means,
        weights=people.weights,
        evidence=evidence,
        details={
            "std_error": ordinary.through(means).of(contrasts).std_error,
            "deviation_std_error": ordinary.through(deviations).each().std_error,
            "clustered_std_error": clustered.through(means).of(contrasts).std_error,
            "deviation_clustered_std_error": clustered.through(deviations).each().std_error,
        },
    )


def _add_own_parameters(
    contents: Contents,
    model: MixedModel,
    estimate: Estimate,
    worths: PartWorths,
    money: Price | None,
) -> None:
    """Log-normal coefficients on the log scale, and willingness to pay in its own space."""
    coding, back = worths.coding, model.coordinates.to_coefficients

    def table(labels: dict[str, list[str]], means: Estimate, deviations: Estimate) -> pd.DataFrame:
        mean, deviation = means.each(), deviations.each()
        numbers = {"estimate": mean.estimate, "std_error": mean.std_error}
        spread = {"deviation": deviation.estimate, "deviation_std_error": deviation.std_error}
        return pd.DataFrame({**labels, **numbers, **spread})

    unit = 1.0
    if money:
        unit = float(abs(money.slope @ back[:, model.money]))
        labels, contrasts = upgrades(worths, money)
        normal = model.without_money()
        found = table(
            labels,
            estimate.through(lambda p: contrasts @ normal.moments(p)[0] / unit),
            estimate.through(lambda p: _deviations(contrasts, normal.moments(p)[1]) / unit),
        )
        contents.add_table(
            "wtp_distribution", found, View(say("mixed.wtp"), say("mixed.wtp_caption"))
        )
    logs = np.flatnonzero(model.log_signs)
    if len(logs):
        units = back[logs, logs] / np.where(logs == model.money, 1, unit)
        found = table(
            {"term": [coding.coefficients[row].name for row in logs]},
            estimate.through(lambda p: p[logs] + np.log(units)),
            estimate.through(lambda p: np.linalg.norm(model.split(p)[1][logs], axis=1)),
        )
        found["median"] = model.log_signs[logs] * np.exp(found["estimate"])
        contents.add_table("log_normal", found, View(say("mixed.logs"), say("mixed.logs_caption")))


def _add_cautions(contents: Contents, fit: MixedFit, starts: int, one_task_each: bool) -> None:
    accuracy = {"draws": fit.simulation.draws, "error": fit.error}
    if fit.error > ENOUGH_ACCURACY:
        contents.notes.append(caution("mixed.noisy", **accuracy))
    contents.notes.append(reading("mixed.draws", **accuracy, points=fit.at.value_error))
    if not fit.converged:
        contents.notes.append(caution("mixed.not_converged"))
    if starts > 1 and fit.reached == 1:
        contents.notes.append(caution("mixed.reached_once", starts=starts))
    if one_task_each:
        contents.notes.append(caution("population.one_task_each"))

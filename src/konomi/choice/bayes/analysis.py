"""`hierarchical_bayes`: part-worths for every respondent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.choice.bayes.fit import (
    CHAINS,
    MAX_ITERATIONS,
    PRIOR_DF,
    PRIOR_MEAN_WEIGHT,
    BayesFit,
    Settings,
    fit_bayes,
)
from konomi.choice.bayes.market import Scale
from konomi.choice.covariates import Covariates
from konomi.choice.holdout import report_holdout
from konomi.choice.individuals import IndividualResult
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths
from konomi.choice.population import Population, add_correlations
from konomi.choice.price import Price
from konomi.choice.read import ChoiceData
from konomi.choice.result import model_fields
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import Utilities, one_draw, spaced_draws
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import NONE, say
from konomi.core.options import (
    ASSIGNMENTS,
    COLUMN,
    COLUMNS,
    DEFAULT_SEED,
    Jobs,
    Scheduler,
    Seed,
    one_of,
    real_number,
    whole_number,
)
from konomi.core.result import Contents, View
from konomi.core.tags import stored
from konomi.numerics.inference import Estimate, Interval
from konomi.numerics.sobol import balanced_points

MARKET, SAMPLE, ALIKE = 2**14, 2**16, 2**10  # draws: to predict, to report, for one new respondent
Iterations = whole_number(32, 10_000_000)


@stored("hierarchical_bayes")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HierarchicalBayesResult(IndividualResult):
    """`effects` and `noise` give the mean and covariance of `scale`'s coordinates."""

    covariates: Covariates
    scale: Scale
    effects: Floats
    noise: Floats

    def utilities(self) -> Utilities:
        draws = self.respondents.draws
        return Utilities(
            self.coding,
            spaced_draws(draws),
            self.sample,
            one_draw(draws),
            self.known,
            of_the_sample=True,
        )

    def market_tastes(self, new: NewTasks) -> Tastes:
        standardised = self.covariates.of_new(new)
        if standardised is None:
            return Tastes.equally(self.respondents.sample(MARKET)[None])
        noise = balanced_points(ALIKE, len(self.noise)) @ np.linalg.cholesky(self.noise).T
        return Tastes.equally(
            self.scale.coefficients((standardised @ self.effects.T)[:, None] + noise)
        )


@analysis
def hierarchical_bayes(
    data: ChoiceData,
    *,
    covariates: Annotated[Sequence[str], COLUMNS] = (),
    positive: Annotated[Sequence[str], COLUMNS] = (),
    negative: Annotated[Sequence[str], COLUMNS] = (),
    order: Annotated[Sequence[str], ASSIGNMENTS] = (),
    price: Annotated[str | None, COLUMN] = None,
    prior: Annotated[str, one_of("standard", "bayesm")] = "standard",
    prior_variance: Annotated[float | None, real_number(0.001, 1000)] = None,
    prior_df: Annotated[float, real_number(1, 100_000)] = PRIOR_DF,
    prior_mean_weight: Annotated[float, real_number(0.0001, 100_000)] = PRIOR_MEAN_WEIGHT,
    chains: Annotated[int, whole_number(2, 64)] = CHAINS,
    iterations: Annotated[int | None, Iterations] = None,
    max_iterations: Annotated[int, Iterations] = MAX_ITERATIONS,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> HierarchicalBayesResult:
    """Fit a logit for each respondent, whose coefficients come from one normal population."""
    given = locals()
    Price.of(PartWorths.of(data.coding), price)  # a wrong name should not cost a whole run
    fit = fit_bayes(data, Settings(**{name: given[name] for name in Settings.__dataclass_fields__}))
    contents, posterior, worths = Contents(), fit.posterior, fit.reported.worths
    stats: dict[str, Any] = {**data.counts, "parameters": data.coding.size}
    stats |= _population(fit).add_to(contents, price)
    stats |= report_holdout(data, fit.respondents.tastes, contents)
    stats |= fit.add_to(contents)
    add_correlations(contents, worths, posterior.covariance)
    fit.respondents.add_to(contents, worths)
    _add_utilities_file(contents, fit)
    return HierarchicalBayesResult(
        title=fit.titled(say("bayes.title")),
        stats=stats,
        **contents.fields(data.notes),
        **model_fields(data),
        respondents=fit.respondents,
        covariates=fit.covariates,
        scale=fit.market.scale,
        effects=posterior.effects @ fit.market.onto_named,
        noise=posterior.noise,
    )


def _population(fit: BayesFit) -> Population:
    posterior, draws = fit.posterior, fit.mean_draws
    return Population(
        fit.reported,
        means=Interval.of_draws(draws @ fit.reported.contrasts.T),
        deviations=Interval.of_draws(np.concatenate(posterior.draws.deviations)),
        mean=Estimate(draws.mean(axis=0), np.atleast_2d(np.cov(draws.T))),
        mean_draws=draws,
        sample=fit.respondents.sample(SAMPLE),
        individuals=fit.respondents.means,
        weights=fit.respondents.weights,
        details={"rhat": posterior.rhat.max(axis=0), "ess": posterior.ess.min(axis=0)},
        evidence=fit.evidence,
        individual_draws=fit.respondents.draws,
    )


def _add_utilities_file(contents: Contents, fit: BayesFit) -> None:
    """Sawtooth's layout: RLH, centred levels, one slope for a linear attribute, and NONE last."""
    worths = PartWorths.centred(fit.data.coding)
    columns: list[tuple[str, str, Floats]] = []
    for name, rows in worths.rows.items():
        attribute, own = worths.coding.attributes[name], worths.contrasts[rows]
        if attribute.levels:
            columns += zip(attribute.levels, worths.columns[rows], own, strict=True)
        else:
            columns.append(
                (name, f"{name}: +1", (own[1] - own[0]) / (attribute.high - attribute.low))
            )
    if NONE in worths.coding.attributes:
        columns.append(("NONE", "NONE", worths.contrasts[-1]))
    uses = Counter(["Respondent", "RLH", *(short for short, _, _ in columns)])
    table = pd.DataFrame(
        {
            "Respondent": fit.data.people.ids,
            "RLH": fit.posterior.rlh,
            **{
                short if uses[short] == 1 else full: fit.respondents.means @ own
                for short, full, own in columns
            },
        }
    )
    view = View(
        say("bayes.utilities"),
        say("bayes.utilities_caption"),
        "appendix",
        headings={column: column for column in table.columns},
        styles={"Respondent": "id"},
    )
    contents.add_table("utilities", table, view)

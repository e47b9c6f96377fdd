"""A hierarchical Bayes fit, with what any report says about its chains and respondents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from konomi.choice.bayes.chain import Chain, Model
from konomi.choice.bayes.guessers import Crowd, Guessing, Screening
from konomi.choice.bayes.market import Market, Scale, with_weights
from konomi.choice.bayes.panel import Lanes
from konomi.choice.bayes.prior import Prior, as_in_bayesm
from konomi.choice.bayes.run import ENOUGH_ESS, GOOD_RHAT, Posterior, sample
from konomi.choice.constraints import constrained_coordinates, constrained_names, signs_asked_for
from konomi.choice.covariates import Covariates, read_covariates
from konomi.choice.evidence import Evidence
from konomi.choice.individuals import Respondents, draws_to_keep
from konomi.choice.likelihood import Likelihood
from konomi.choice.logit_fit import fit_logit
from konomi.choice.part_worths import PartWorths
from konomi.choice.population import Reported
from konomi.choice.read import ChoiceData
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Traces, values_of
from konomi.core.messages import Message, say
from konomi.core.progress import progress
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.numerics.inference import SIGNIFICANCE, Interval, holm

CHAINS, MAX_ITERATIONS, PRIOR_DF, PRIOR_MEAN_WEIGHT = 4, 20_000, 3.0, 0.01
MOST_COEFFICIENTS, MOST_CELLS = 200, 2**27  # the second is respondents × coefficients²
TRACED, TRACE_POINTS, MOST_EFFECT_FINDINGS = 6, 150, 5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `hierarchical_bayes`, which explains them."""

    covariates: Sequence[str] = ()
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    order: Sequence[str] = ()
    prior: str = "standard"
    prior_variance: float | None = None
    prior_df: float = PRIOR_DF
    prior_mean_weight: float = PRIOR_MEAN_WEIGHT
    chains: int = CHAINS
    iterations: int | None = None
    max_iterations: int = MAX_ITERATIONS
    seed: int


@dataclass(frozen=True, eq=False)
class BayesFit:
    data: ChoiceData
    settings: Settings
    reported: Reported
    covariates: Covariates
    market: Market
    posterior: Posterior
    respondents: Respondents
    guessing: Guessing
    evidence: Evidence
    notes: list[Note]

    @property
    def mean_draws(self) -> Floats:
        return np.concatenate(self.posterior.draws.means)

    def titled(self, title: Message) -> Message:
        """A run that stopped short says so on its first line."""
        kind = "short_title" if self.settings.iterations else "capped_title"
        facts = {"title": title, "iterations": self.posterior.iterations}
        return title if self.posterior.converged else say(f"bayes.{kind}", **facts)

    def add_to(self, contents: Contents) -> dict[str, Any]:
        """Add the covariates' effects, respondents' fit and the traces, and return the stats."""
        posterior, weights = self.posterior, self.data.people.weights
        stats = {
            "rlh": weights @ posterior.rlh / weights.sum(),
            "flagged": self._add_fit(contents),
            "chains": self.settings.chains,
            "iterations": posterior.iterations,
            "max_rhat": posterior.rhat.max(),
            "min_ess": posterior.ess.min(),
            "converged": posterior.converged,
        }
        if self.covariates.attributes:
            self._add_effects(contents)
        facts = {
            "rhat": stats["max_rhat"],
            "ess": stats["min_ess"],
            "iterations": stats["iterations"],
        }
        if not posterior.converged:
            option = "--iterations" if self.settings.iterations else "--max-iterations"
            aims = {"good": GOOD_RHAT, "enough": ENOUGH_ESS}
            contents.notes.append(caution("bayes.not_converged", **facts, **aims, option=option))
        chains = reading("bayes.chains", chains=stats["chains"], warm_up=posterior.warm_up, **facts)
        contents.notes += [*self.notes, chains]
        contents.figures["traces"] = self._traces()
        return stats

    def _add_fit(self, contents: Contents) -> int:
        rlh, (excess, caught) = self.posterior.rlh, self.guessing
        # The bar on the scale of RLH: the fit that would have made up for the evidence.
        cutoffs = np.minimum(rlh * np.exp(excess), 1)
        table = self.respondents.ids.assign(rlh=rlh, rlh_cutoff=cutoffs, flagged=excess > 0)
        contents.add_table(
            "respondents", table, View(say("bayes.fit"), say("bayes.fit_caption"), "appendix")
        )
        flagged = int(table["flagged"].sum())
        facts = {"count": flagged, "share": flagged / len(table), "caught": caught}
        # As many flags as careful people would draw are no news.
        if bdtrc(flagged - 1, len(table), SIGNIFICANCE) < SIGNIFICANCE:
            contents.notes.append(finding("bayes.guessers", **facts))
        else:
            contents.notes.append(reading(f"bayes.{'few' if flagged else 'no'}_flags", **facts))
        return flagged

    def _add_effects(self, contents: Contents) -> None:
        worths, names = self.reported.worths, self.covariates.names[1:]
        effects = np.concatenate(self.posterior.draws.effects) @ self.covariates.standardise.T
        found = Interval.of_draws(
            (worths.contrasts @ effects[..., 1:]).mT.reshape(len(effects), -1)
        )
        table = pd.DataFrame(
            {
                "variable": np.repeat(names, len(worths.points)),
                **{key: values * len(names) for key, values in worths.labels.items()},
                **{key: getattr(found, key) for key in ("estimate", "std_error", "low", "high")},
            }
        )
        contents.add_table(
            "covariate_effects", table, View(say("bayes.effects"), say("bayes.effects_caption"))
        )
        ratio = table["estimate"] / table["std_error"].clip(lower=1e-12)
        clear = table[(holm(2 * ndtr(-ratio.abs().to_numpy())) < SIGNIFICANCE)].assign(ratio=ratio)
        clear = clear.sort_values(
            "ratio", key=lambda r: -r.abs() * (1 + 1e-6 * (r > 0)), kind="stable"
        )
        for _, row in clear.drop_duplicates(["variable", "attribute"])[
            :MOST_EFFECT_FINDINGS
        ].iterrows():
            facts = {key: row[key] for key in ("variable", "attribute", "level", "estimate")}
            contents.notes.append(finding("bayes.effect", **facts))
        if clear.empty:
            contents.notes.append(
                finding("bayes.no_effect", names=[a.name for a in self.covariates.attributes])
            )

    def _traces(self) -> Traces:
        draws, terms = self.posterior.draws, self.reported.terms
        series = np.concatenate(
            [draws.means @ self.reported.term_contrasts.T, draws.deviations[..., -len(terms) :]],
            axis=-1,
        )
        labels = [
            say(f"bayes.{kind}_of", term=term) for kind in ("mean", "deviation") for term in terms
        ]
        slowest = np.argsort(self.posterior.ess[:, -len(terms) :].ravel(), kind="stable")[:TRACED]
        shown = series[:, :: -(-series.shape[1] // TRACE_POINTS)]
        return Traces(
            title=say("bayes.traces"),
            caption=say("bayes.traces_caption"),
            labels=tuple(labels[index] for index in slowest),
            chains=tuple(tuple(map(values_of, shown[..., index])) for index in slowest),
        )


def fit_bayes(data: ChoiceData, settings: Settings) -> BayesFit:
    coding, people, notes = data.coding, len(data.people), list[Note]()
    if people < 2:
        raise KonomiError("bayes.one_respondent", "respondent")
    if coding.size > MOST_COEFFICIENTS or people * coding.size**2 > MOST_CELLS:
        limits = {"most": MOST_COEFFICIENTS, "cells": MOST_CELLS}
        raise KonomiError(
            "bayes.too_large", "attributes", people=people, size=coding.size, **limits
        )
    signs = signs_asked_for(coding, settings.positive, settings.negative)
    coordinates, bounded = constrained_coordinates(coding, signs, settings.order, notes)
    reported, variance = Reported.of(PartWorths.of(coding)), settings.prior_variance
    if settings.prior == "bayesm":
        if bounded.any():
            raise KonomiError("bayes.bayesm_constraints", "prior")
        (coordinates, reported), variance = as_in_bayesm(coding, reported.worths), variance or 1.0
    prior = Prior(
        coding.size + settings.prior_df, settings.prior_mean_weight, variance, coordinates.term
    )
    spread = (
        say("bayes.fixed_variance", variance=variance) if variance else say("bayes.learnt_variance")
    )
    notes.append(reading(f"bayes.{settings.prior}_prior", degrees=prior.degrees, variance=spread))
    covariates, named = read_covariates(data, settings.covariates)
    scale, weights = Scale(bounded, coordinates.to_coefficients), data.people.weights
    market = Market(scale, with_weights(named, weights), named.shape[1], weights)

    with progress(say("bayes.working"), 1) as advance:
        likelihood = Likelihood.of(data)
        pooled = fit_logit(likelihood, coding)
        constrained = constrained_names(coding, coordinates, bounded)
        evidence = Evidence.of(likelihood, pooled, coding, constrained)
        centre = coordinates.from_coefficients @ pooled.beta
        lanes = Lanes.of(likelihood.blocks, scale.to_coefficients)
        model = Model(lanes, bounded, lanes.spread(market.covariates), prior)
        seeds = ([settings.seed, 0, number] for number in range(settings.chains))
        chains = [Chain(model, centre, np.random.default_rng(seed)) for seed in seeds]
        posterior = sample(
            chains,
            market,
            reported.contrasts,
            draws_to_keep(people, coding.size),
            settings.iterations,
            settings.max_iterations,
            advance,
        )
        screening = Screening(
            data.tasks, lanes, scale, prior, np.random.default_rng([settings.seed, 1])
        )
        guessing = screening.guessing(
            Crowd(market.covariates @ posterior.effects.T, posterior.noise)
        )
    if likelihood.stages == people:
        notes.append(caution("population.one_task_each"))
    respondents = Respondents.of(data, posterior.individual_means, posterior.individual_draws)
    return BayesFit(
        data,
        settings,
        reported,
        covariates,
        market,
        posterior,
        respondents,
        guessing,
        evidence,
        notes,
    )

"""`conjoint`: what each level is worth, from cards that were rated, ranked or compared in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.choice.bayes.fit import Settings, fit_bayes
from konomi.choice.findings import add_main_findings, head_to_head, in_points
from konomi.choice.individuals import add_individual_table
from konomi.choice.logit import add_interactions, coefficient_table
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths, as_shares
from konomi.choice.price import Price, add_willingness_to_pay
from konomi.choice.result import ChoiceResult, model_fields
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import Sample, Utilities, one_draw, spaced_draws
from konomi.choice.worth_tables import IMPORTANCE_DRAWS, Importance, mean_importance
from konomi.core.analysis import analysis
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import LANGUAGES, Message, say
from konomi.core.options import COLUMN, DEFAULT_SEED, RANGE, Jobs, Seed, one_of
from konomi.core.result import Contents, Note, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Estimate
from konomi.ratings import groups
from konomi.ratings.findings import SIDE_TESTS, add_personal_findings
from konomi.ratings.options import COUNTS, PAIR, RANK, RATING
from konomi.ratings.personal import Personal, add_holdouts, fit_personal, is_flat_by_chance
from konomi.ratings.pooled import LEAST_SQUARES, LOGIT, ORDINAL, Pooled, fit_pooled, pairs_differ_p
from konomi.ratings.read import CardData
from konomi.ratings.segments import Segments

METHODS = {  # the default first
    RATING: (LEAST_SQUARES, ORDINAL),
    COUNTS: (LEAST_SQUARES, ORDINAL),
    RANK: (LOGIT, ORDINAL, LEAST_SQUARES),
    PAIR: (LOGIT,),
}
ALIASES = {
    "rank-ordered-logit": LOGIT,
    "conditional-logit": LOGIT,
    "ols": LEAST_SQUARES,
    "ordinal": ORDINAL,
}


@stored("conjoint")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConjointResult(ChoiceResult):
    """`draws` is by respondent, draw and coefficient; it is None where nobody has part-worths of
    their own.
    """

    beta: Floats
    covariance: Floats
    draws: Any
    on_logit_scale: bool
    segments: Floats | None
    df: float | None = None

    def own_tastes(self) -> tuple[pd.Series | None, Tastes]:
        if self.draws is None:
            return None, Tastes.equally(self.beta[None, None])
        return self.sample.ids["respondent"], Tastes.equally(self.draws)

    def market_tastes(self, new: NewTasks) -> Tastes:
        if self.draws is None:
            return self.own_tastes()[1]
        betas = spaced_draws(self.draws).betas
        mixing = (self.sample.weights / self.sample.weights.sum() / betas.shape[1]).repeat(
            betas.shape[1]
        )
        return Tastes(betas.reshape(1, -1, betas.shape[2]), mixing[None])

    def utilities(self) -> Utilities:
        if self.draws is None:
            return self.pooled_utilities(
                Estimate(self.beta, np.nan_to_num(self.covariance), self.df or np.inf),
                on_logit_scale=self.on_logit_scale,
            )
        # In an order that the answers decide, so that resampling does not depend on the file's.
        order = np.lexsort([self.sample.weights, *self.draws[:, 0].round(9).T])
        draws, sample = self.draws[order], self.sample
        return Utilities(
            self.coding,
            spaced_draws(draws),
            Sample(
                sample.ids.take(order).reset_index(drop=True),
                sample.weights[order],
                sample.variables.reindex(order).reset_index(drop=True),
                {name: own[order] for name, own in sample.contexts.items()},
            ),
            one_draw(draws),
            self.known,
            of_the_sample=True,
            on_logit_scale=self.on_logit_scale,
            segments=None if self.segments is None else self.segments[order],
        )


@analysis
def conjoint(
    data: CardData,
    *,
    method: Annotated[str | None, one_of(LEAST_SQUARES, ORDINAL, LOGIT, *ALIASES)] = None,
    by: Annotated[str | None, COLUMN] = None,
    segments: Annotated[Sequence[int], RANGE] = (),
    price: Annotated[str | None, COLUMN] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> ConjointResult:
    """Estimate part-worths for the market, for groups, and for each respondent."""
    choices, contents, allowed = data.choices, Contents(), METHODS[data.response]
    method = ALIASES.get(method or "", method) or allowed[0]
    if method not in allowed:
        raise KonomiError("conjoint.wrong_method", "method", methods=allowed)
    coding, weights, worths = choices.coding, choices.people.weights, PartWorths.of(choices.coding)
    pooled, money = (
        fit_pooled(data.fitted, weights, method, contents.notes),
        Price.of(worths, price),
    )
    estimate, fields = pooled.estimate, model_fields(choices)
    personal, draws = _individuals(data, pooled, method, contents, seed)
    importance = None if personal is None else _importances(worths, personal)

    unit = f"{method.replace('-', '_')}_{RANK if data.response == RANK else RATING}"
    effect = head_to_head if method == LOGIT else in_points(say(f"conjoint.unit_{unit}"))
    if personal is None or importance is None or np.isfinite(importance[:, :1]).sum() < 2:
        mean = None if importance is None else _mean(importance, weights)
        beats_chance = add_main_findings(contents, worths, estimate, seed, effect, mean)
        dividing = list[str]()
    else:
        headline = Importance.of_people(mean_importance(importance, weights), seed)
        beats_chance, dividing = add_personal_findings(
            contents, worths, estimate, effect, headline, personal.differ_p_values
        )
    if data.are_bare_ratings:
        _say_which_end_is_better(contents, say("layout.higher_is_better"))
    elif data.response == RANK:
        _say_which_end_is_better(contents, say("layout.first_is_best"))
    _add_summary(contents)
    contents.add_table(
        "coefficients",
        coefficient_table(coding, pooled.errors),
        View(say("logit.coefficients"), say("logit.coefficients_caption")),
    )
    add_interactions(contents, coding, estimate)
    if np.isfinite(explained := pooled.stats.get("r_squared", np.nan)):
        note = finding if beats_chance else reading
        contents.notes.append(note("conjoint.explains", share=explained))
    _add_method_tables(contents, data, worths, pooled, method)
    if money and np.isfinite(estimate.covariance).all():
        add_willingness_to_pay(
            contents, worths, money, estimate.values, estimate.draws(IMPORTANCE_DRAWS, seed)
        )
    offers = data.fitted.tasks.offers
    stats = {
        **({} if data.response == COUNTS else {"respondents": len(weights)}),
        "rows": len(offers.row) if data.response == PAIR else len(offers.product),
        "cards": len(np.unique(offers.alternative.codes[offers.product])),
        "parameters": coding.size,
        "beats_chance": beats_chance,
        **pooled.stats,
    }
    contents.notes.append(
        reading(f"conjoint.{method.replace('-', '_')}_{data.response}".replace(COUNTS, RATING))
    )
    if by:
        groups.add_groups(contents, data, worths, method, by)
    if segments and personal is None:
        raise KonomiError("conjoint.no_individuals", "segments")
    marks = None
    if personal and segments:
        split = Segments.of(data, fields["sample"], personal.betas, segments, seed)
        stands_out = split.separation.p_value * (1 if beats_chance else SIDE_TESTS) < SIGNIFICANCE
        split.add_to(contents, stands_out, people_differ=bool(dividing))
        stats |= {"beats_chance": beats_chance or stands_out, "segments_beat_chance": stands_out}
        marks = split.posteriors
    if data.held_out:
        everyone = np.tile(estimate.values, (len(weights), 1)), np.zeros(len(weights))
        betas, intercepts = personal[:2] if personal else everyone
        found, fields["known"] = add_holdouts(
            contents, data.held_out, data.fitted, betas, intercepts, weights
        )
        stats |= found
    if personal is not None and importance is not None:
        flagged = personal.flat & (not is_flat_by_chance(data.fitted, personal.flat))
        stats |= _add_individuals(contents, fields["sample"], worths, personal, importance, flagged)
    return ConjointResult(
        title=say(f"conjoint.{data.response}_title".replace(COUNTS, RATING)),
        stats=stats,
        **contents.fields(choices.notes),
        **fields,
        beta=estimate.values,
        covariance=estimate.covariance,
        draws=draws,
        on_logit_scale=data.response == PAIR or (draws is None and method == LOGIT),
        segments=marks,
        df=estimate.df if 0 < estimate.df < np.inf else None,
    )


def _individuals(
    data: CardData, pooled: Pooled, method: str, contents: Contents, seed: int
) -> tuple[Personal | None, Any]:
    """One person's ranks or pairs often separate a logit, so neither is fitted by one."""
    people, offers = len(data.choices.people), data.fitted.tasks.offers
    if data.response == PAIR and 1 < people < len(offers.row):
        fit = fit_bayes(data.choices, Settings(seed=seed))
        contents.notes.append(reading("conjoint.individuals_pair"))
        if not fit.posterior.converged:
            contents.notes.append(
                caution("holdout.not_converged", model=say("status.hierarchical_bayes"))
            )
        nobody = np.zeros(people, bool)
        differ = pairs_differ_p(data.fitted, data.choices.people.weights)
        unknown = np.full(people, np.nan)
        personal = Personal(
            fit.respondents.means, np.zeros(people), unknown, nobody, nobody, differ
        )
        return personal, fit.respondents.draws
    if data.response == PAIR or offers.sizes.max() < 2:
        return None, None
    linear = (
        pooled
        if method == LEAST_SQUARES
        else fit_pooled(data.fitted, data.choices.people.weights, LEAST_SQUARES, [])
    )
    personal = fit_personal(data.fitted, linear.estimate.values)
    contents.notes.append(reading(f"conjoint.individuals_{data.response}"))
    return personal, personal.betas[:, None]


def _importances(worths: PartWorths, personal: Personal) -> Floats:
    """A person to whom nothing matters has none."""
    ranges = worths.ranges(personal.betas @ worths.contrasts.T)
    return np.where(ranges.sum(axis=1, keepdims=True) > 1e-9, as_shares(ranges), np.nan)


def _mean(values: Floats, weights: Floats) -> Floats:
    known = ~np.isnan(values.reshape(len(values), -1)[:, 0])
    return weights[known] @ values[known] / weights[known].sum() if known.any() else values[0]


def _say_which_end_is_better(contents: Contents, sentence: Message) -> None:
    """In the first finding, since every winner would be a loser if it were the other end."""
    first = next(at for at, note in enumerate(contents.notes) if note.kind == "finding")
    message, added = contents.notes[first].message, sentence.templates
    # The message keeps its id, by which slides find their titles.
    wording = {lang: message.templates[lang] + added[lang] for lang in LANGUAGES}
    contents.notes[first] = Note("finding", replace(message, wording=wording))


def _add_summary(contents: Contents) -> None:
    importance = contents.tables["importance"][["attribute", "importance", "variance_share"]]
    table = contents.tables["part_worths"][["attribute", "level", "part_worth"]].merge(
        importance, "left", "attribute"
    )
    later = dict(contents.tables), dict(contents.views)
    contents.tables, contents.views = (
        {"summary": table, **later[0]},
        {
            "summary": View(say("conjoint.summary"), say("conjoint.summary_caption"), "summary"),
            **later[1],
        },
    )


def _add_method_tables(
    contents: Contents, data: CardData, worths: PartWorths, pooled: Pooled, method: str
) -> None:
    if pooled.thresholds is not None:
        table = pd.DataFrame(dict(zip(("up_to", "threshold"), pooled.thresholds, strict=True)))
        contents.add_table(
            "thresholds",
            table,
            View(say("conjoint.thresholds"), say("conjoint.thresholds_caption")),
        )
    if data.response == RANK:
        fits = {
            own: pooled
            if own == method
            else fit_pooled(data.fitted, data.choices.people.weights, own, [])
            for own in METHODS[RANK]
        }
        names = {
            LOGIT: "rank_ordered_logit",
            ORDINAL: "ordinal_logit",
            LEAST_SQUARES: "least_squares",
        }
        table = pd.DataFrame(
            {
                **worths.labels,
                **{names[own]: worths.contrasts @ fit.estimate.values for own, fit in fits.items()},
            }
        )
        likelihoods = {
            "ranked": fits[LOGIT].stats["log_likelihood"],
            "ordinal": fits[ORDINAL].stats["log_likelihood"],
        }
        contents.add_table(
            "methods",
            table,
            View(
                say("conjoint.methods"), say("conjoint.methods_caption", **likelihoods), "summary"
            ),
        )


def _add_individuals(
    contents: Contents,
    sample: Sample,
    worths: PartWorths,
    personal: Personal,
    importance: Floats,
    flagged: Bools,
) -> dict[str, Any]:
    ids, weights = sample.ids, sample.weights
    add_individual_table(
        contents,
        ids,
        "individual_part_worths",
        worths.columns,
        personal.betas @ worths.contrasts.T,
        "3f",
        say("conjoint.individual_caption"),
    )
    add_individual_table(
        contents, ids, "individual_importance", list(worths.rows), importance, "1%"
    )
    status = np.select([personal.flat, personal.shrunk], ["flat", "shrunk"], "ok")
    table = ids.assign(r_squared=personal.r_squared, flagged=flagged, status=status)
    contents.add_table(
        "respondents",
        table,
        View(say("bayes.fit"), say("conjoint.fit_caption"), "appendix", hidden=("flagged",)),
    )
    if personal.flat.any():
        contents.notes.append(
            (caution if flagged.any() else reading)(
                "conjoint.flat",
                count=personal.flat.sum(),
                ids=list(ids["respondent"][personal.flat][:5].astype(str)),
            )
        )
    if personal.flat.any() and not flagged.any():
        contents.notes.append(reading("conjoint.flat_by_chance"))
    if personal.shrunk.any():
        contents.notes.append(caution("conjoint.shrunk", count=personal.shrunk.sum()))
    return {
        "flat_respondents": personal.flat.sum(),
        "mean_r_squared": _mean(personal.r_squared, weights),
    }

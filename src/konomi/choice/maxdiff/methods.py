"""Each way of estimating MaxDiff, reduced to one form for the report."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from konomi.choice.bayes.fit import Settings, fit_bayes
from konomi.choice.individuals import add_individual_table
from konomi.choice.latent import analysis as latent
from konomi.choice.latent.figures import class_names
from konomi.choice.latent.findings import count_findings, is_quotable
from konomi.choice.latent.tables import ClassTables
from konomi.choice.logit import logit
from konomi.choice.maxdiff.scores import Items
from konomi.choice.tastes import Tastes
from konomi.choice.worth_tables import IMPORTANCE_DRAWS
from konomi.core.arrays import Floats, Ints, Singles
from konomi.core.figures import HeatMap, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.parallel import each
from konomi.core.result import Contents, Note, Result, View, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate

# Takes centred utilities along the last axis, and gives a number for each item.
Measure = Callable[[Any], Floats]
RESAMPLES = 2000
KEPT_ROWS, KEPT_DRAWS = 12_000, (6, 40)


class Estimated(NamedTuple):
    average: Callable[[Measure], tuple[Floats, Floats]]  # a measure's market mean, and its draws
    tastes: Tastes | None
    stats: dict[str, Any]
    titled: Callable[[Message], Message] = lambda title: title
    has_segments: bool = False
    has_people: bool = False  # whether tastes differ, so that shares of people mean something
    utility_draws: Singles | None = None  # by respondent, draw and item


def _spread_out(count: int, people: int) -> Ints:
    """Which of so many draws to keep for each respondent."""
    kept = min(int(np.clip(KEPT_ROWS // people, *KEPT_DRAWS)), count)
    return np.linspace(0, count - 1, kept).round().astype(np.intp)


def resampled_means(values: Floats, weights: Floats, seed: int) -> Floats:
    """Draws of the market's mean, from values by respondent and draw: the Bayesian bootstrap."""
    random, found = np.random.default_rng([seed, 2]), []
    for draw in range(values.shape[1]):
        shares = (
            random.exponential(
                size=(
                    max(1, min(RESAMPLES, 2**24 // len(weights)) // values.shape[1]),
                    len(weights),
                )
            )
            * weights
        )
        found.append(shares @ values[:, draw] / shares.sum(axis=1, keepdims=True))
    draws, effective = np.concatenate(found), max(weights.sum() ** 2 / (weights @ weights), 2)
    # With few people the bootstrap is too narrow, as the normal is beside Student's t.
    end = 1 - SIGNIFICANCE / 2
    widening = np.sqrt((effective + 1) / (effective - 1)) * stdtrit(effective - 1, end) / ndtri(end)
    return np.asarray(draws.mean(axis=0) + widening * (draws - draws.mean(axis=0)))


def by_counts(items: Items, seed: int) -> Estimated:
    """The utility is the log-odds of best against worst, with half a count added to each."""
    weights, (shown, best, worst) = items.data.people.weights, items.tallies
    totals = np.hstack([shown, best - worst])

    def utilities(means: Floats) -> Floats:
        times, net = np.split(means * len(weights), 2, axis=-1)
        # A widened draw may overshoot what counts can be.
        odds = np.log(((times + net).clip(min=0) + 0.5) / ((times - net).clip(min=0) + 0.5))
        return np.asarray(odds - odds.mean(axis=-1, keepdims=True))

    draws = utilities(resampled_means(totals[:, None], weights, seed))
    point = utilities(weights @ totals / len(weights))
    return Estimated(lambda measure: (measure(point), measure(draws)), None, {})


def _borrow(contents: Contents, fit: Result, tables: Sequence[str], figures: Sequence[str]) -> None:
    for name in filter(fit.tables.__contains__, tables):
        contents.add_table(name, fit.tables[name], fit.views[name])
    contents.figures |= {name: fit.figures[name] for name in figures if name in fit.figures}


def _notes(fit: Result, area: str, names: str) -> list[Note]:
    return [note for note in fit.notes if note.message.id in {f"{area}.{n}" for n in names.split()}]


def by_logit(items: Items, contents: Contents, seed: int) -> Estimated:
    fit, contrasts = logit(items.data), items.worths.contrasts.T
    people = len(items.data.people)
    draws = Estimate(fit.beta, fit.covariance, people - 1 or np.inf).draws(IMPORTANCE_DRAWS, seed)
    contents.notes += _notes(fit, "logit", "firth one_respondent clustered_errors larger_errors")
    stats = {name: fit.stats[name] for name in ("parameters", "log_likelihood", "aic", "bic")}
    return Estimated(
        lambda measure: (measure(fit.beta @ contrasts), measure(draws @ contrasts)),
        fit.own_tastes()[1],
        stats,
    )


def by_classes(items: Items, contents: Contents, **options: Any) -> Estimated:
    fit = latent.latent_class(items.data, **options)
    solution, names, shown = fit.solution, items.names, fit.stats["classes"]
    # An item that a class never picks has no finite utility, so the others are centred without it.
    contrasts = np.array(ClassTables(solution, items.worths).contrasts)
    contrasts = np.where(np.isnan(contrasts), items.worths.contrasts, contrasts)
    drawn, shares = solution.draws(RESAMPLES, options["seed"])
    own = np.einsum("cpk,ck->cp", contrasts, solution.betas)
    own_draws = np.einsum(
        "cpk,dck->dcp",
        contrasts,
        drawn,
    )

    scores = items.scores(own)
    order, title = np.argsort(-solution.shares @ scores, kind="stable"), say("maxdiff.class_scores")
    verdict = fit.fits.verdict
    contents.notes += count_findings(fit.fits.selection, verdict, shown)
    for index in np.flatnonzero(is_quotable(solution) & verdict.stands_out(shown)):
        number, share, row = index + 1, solution.shares[index], scores[index]
        top = [
            say("maxdiff.scored", item=names[at], score=row[at])
            for at in np.argsort(-row, kind="stable")[:3]
        ]
        contents.notes.append(finding("maxdiff.class", number=number, share=share, items=top))
    contents.notes += _notes(
        fit,
        "latent",
        "profile_share profile_mean profile_differs no_profile small fewer_classes starts adjusted",
    )
    contents.figures["class_scores"] = HeatMap(
        title=title,
        labels=tuple(names[at] for at in order),
        series=tuple(
            Series(name, values_of(row[order]))
            for name, row in zip(class_names(solution.shares), scores, strict=True)
        ),
        style="1f",
    )
    table = pd.DataFrame(
        {
            "class": np.arange(1, shown + 1).repeat(len(names)),
            "item": [names[at] for at in order] * shown,
            "score": scores[:, order].ravel(),
        }
    )
    contents.add_table(
        "class_scores", table, View(title, place="summary", across="class", cells=("score",))
    )
    tables = (
        "selection",
        "shares",
        "membership_coefficients",
        "profiles",
        "profile_tests",
        "memberships",
    )
    _borrow(contents, fit, tables, ("profiles", "criteria"))
    _add_individual_scores(contents, items, solution.posteriors @ scores)
    kept = _spread_out(RESAMPLES, len(solution.posteriors))
    chances = np.random.default_rng(options["seed"]).random(
        (len(solution.posteriors), len(kept), 1)
    )
    members = (chances > solution.posteriors.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    return Estimated(
        lambda measure: (
            solution.shares @ measure(own),
            np.einsum("dc,dcp->dp", shares, measure(own_draws)),
        ),
        solution.own_tastes,
        {name: value for name, value in fit.stats.items() if not name.startswith("holdout")},
        has_segments=verdict.beats_chance,
        has_people=shown > 1,
        utility_draws=own_draws[kept, members].astype(np.float32),
    )


def by_hierarchy(items: Items, contents: Contents, settings: Settings) -> Estimated:
    fit, contrasts = fit_bayes(items.data, settings), items.worths.contrasts.T.astype(np.float32)
    people, weights = fit.respondents, fit.respondents.weights

    def measured(measure: Measure) -> Floats:
        firsts = range(0, len(weights), 256)
        return np.concatenate(
            each(
                lambda at: measure(people.draws[at : at + 256] @ contrasts).astype(np.float32),
                firsts,
            )
        )

    def average(measure: Measure) -> tuple[Floats, Floats]:
        values = measured(measure)
        return weights @ values.mean(axis=1, dtype=float) / weights.sum(), resampled_means(
            values, weights, settings.seed
        )

    stats = {"parameters": items.data.coding.size, **fit.add_to(contents)}
    _add_individual_scores(contents, items, measured(items.scores).mean(axis=1, dtype=float))
    add_individual_table(
        contents,
        people.ids,
        "individual_part_worths",
        items.worths.columns,
        people.means @ items.worths.contrasts.T,
        "3f",
    )
    draws = people.draws[:, _spread_out(people.draws.shape[1], len(weights))] @ contrasts
    return Estimated(
        average, people.tastes, stats, fit.titled, has_people=True, utility_draws=draws
    )


def _add_individual_scores(contents: Contents, items: Items, scores: Floats) -> None:
    ids, scores = (
        pd.DataFrame({"respondent": items.data.people.ids}),
        100 * scores / scores.sum(axis=1, keepdims=True),
    )
    add_individual_table(contents, ids, "individual_scores", items.names, scores, "1f")

"""Each respondent's own part-worths by least squares, and how well they predict holdout cards."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from konomi.choice.coordinates import Coordinates
from konomi.choice.evidence import effect_contrasts
from konomi.choice.layouts.offers import ranges
from konomi.choice.part_worths import PartWorths
from konomi.choice.utilities import KnownShares
from konomi.core.arrays import Bools, Floats
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding
from konomi.numerics.inference import SIGNIFICANCE
from konomi.ratings.read import Scored

PRIOR_CARDS = 1.0  # how many cards' worth of evidence the market's part-worths count for
TOGETHER = 2**22  # cells of designs at a time


class Personal(NamedTuple):
    betas: Floats
    intercepts: Floats  # each person's answer to a product whose design is all zeros
    r_squared: Floats  # NaN where the fit is exact by construction, or there is nothing to explain
    shrunk: Bools  # too few cards were answered to fit the person alone
    flat: Bools
    differ_p_values: dict[str, float]  # for each attribute, that everyone has the same taste


def fit_personal(answers: Scored, pooled: Floats) -> Personal:
    """People who saw the same cards share one inverse."""
    offers, coding = answers.tasks.offers, answers.tasks.coding
    back, design, count = Coordinates.of(coding).to_coefficients, answers.design, len(offers.row)
    found = Personal(
        np.zeros((count, coding.size)),
        np.zeros(count),
        np.full(count, np.nan),
        np.zeros(count, bool),
        np.zeros(count, bool),
        {},
    )
    names, every = list(PartWorths.of(coding).rows), effect_contrasts(coding)
    moments = np.zeros((len(names), 3))
    for size in np.unique(offers.sizes):
        alike = np.flatnonzero(offers.sizes == size)
        for people in np.array_split(alike, -(-len(alike) * size * coding.size // TOGETHER)):
            rows = ranges(offers.start[people], offers.sizes[people]).reshape(-1, size)
            x, y = design[rows], answers.scores[rows]
            centred, gaps = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
            _, first, pattern = np.unique(
                (centred @ back @ np.sqrt(np.arange(2, coding.size + 2))).round(9),
                True,
                True,
                axis=0,
            )
            left, sizes, right = np.linalg.svd(centred[first] @ back, full_matrices=False)
            weak = (sizes > 1e-8).sum(axis=1) < coding.size
            solvers = (
                back
                @ (right.mT * (sizes / (sizes**2 + PRIOR_CARDS * weak[:, None]))[:, None])
                @ left.mT
            )
            flat, shrunk = np.ptp(y, axis=1) == 0, weak[pattern]
            prior = np.where((shrunk & ~(flat & (size > 1)))[:, None], pooled, 0)
            betas = (
                prior + (solvers[pattern] @ (gaps[..., None] - centred @ prior[..., None]))[..., 0]
            )
            residuals = gaps - (centred @ betas[..., None])[..., 0]
            judged = ~flat & ~shrunk & (size > coding.size + 1)
            found.r_squared[people[judged]] = 1 - (residuals[judged] ** 2).sum(axis=1) / (
                gaps[judged] ** 2
            ).sum(axis=1)
            found.betas[people], found.shrunk[people], found.flat[people] = (
                betas,
                shrunk,
                flat & (size > 1),
            )
            found.intercepts[people] = y.mean(axis=1) - (x.mean(axis=1) * betas).sum(axis=1)
            spare, alone = size - 1 - coding.size, ~flat & ~shrunk
            left_over = (residuals if spare > 0 else gaps - centred @ pooled)[alone]
            for at, name in enumerate(names):
                of_answers = every[name] @ solvers
                precision = np.linalg.pinv(of_answers @ of_answers.mT, hermitian=True)
                departures = (betas[alone] - pooled) @ every[name].T
                own = np.einsum("pi,pij,pj->p", departures, precision[pattern[alone]], departures)
                whole = (left_over**2).sum(axis=1) + own * (spare > 0)
                df = len(every[name])
                moments[at] += _moments(own, whole, df, spare + df if spare > 0 else size - 1)
    return found._replace(differ_p_values=dict(zip(names, map(_differ_p, moments), strict=True)))


def _moments(own: Floats, whole: Floats, df: int, whole_df: int) -> Floats:
    """The sum of people's ratios of two sums of squares, and its mean and variance by chance.

    `own` is how far a person departs from the market on one attribute. The rest of `whole` is their
    residuals; or, where the cards leave none, how far they depart on the other attributes.
    """
    is_known = whole > 1e-18
    if df >= whole_df:
        return np.zeros(3)
    mean = df / whole_df
    variance = mean * (1 - mean) / (whole_df / 2 + 1)  # of the beta distribution
    ratios = own[is_known] / whole[is_known]
    return np.array([ratios.sum(), len(ratios) * mean, len(ratios) * variance])


def _differ_p(moments: Floats) -> float:
    total, mean, variance = moments
    return float(chdtrc(2 * mean**2 / variance, 2 * mean / variance * total)) if variance else 1.0


def is_flat_by_chance(answers: Scored, flat: Bools) -> bool:
    """Whether careful people would often give every card one answer, as with few cards or a coarse
    scale. Judged by how often the others would, if they drew from their own answers.
    """
    sizes = np.bincount(answers.person)
    if not flat.any() or not (others := ~flat & (sizes > 1)).any():
        return False
    counts = pd.DataFrame({"person": answers.person, "score": answers.scores}).value_counts()
    person = counts.index.get_level_values("person").to_numpy()
    chances = np.bincount(person, (counts.to_numpy() / sizes[person]) ** sizes[person])
    return bool(chances[others].mean() > SIGNIFICANCE)


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    covariance = np.cov(first, second, aweights=weights, bias=True)
    spread = covariance.diagonal()
    return float(covariance[0, 1] / np.sqrt(spread.prod())) if spread.min() > 1e-18 else np.nan


def add_holdouts(
    contents: Contents,
    held: Scored,
    fitted: Scored,
    betas: Floats,
    intercepts: Floats,
    weights: Floats,
) -> tuple[dict[str, Any], tuple[KnownShares, ...]]:
    """Each person's own part-worths predict their answers to the holdout cards."""
    known = np.isin(held.tasks.offers.person.codes, fitted.tasks.respondent_codes)
    found = held.keeping_offers(held.tasks.offers.spread(known), 1)
    if found is None:
        return {}, ()
    offers, design, actual = found.tasks.offers, found.design, found.scores
    person = offers.spread(np.searchsorted(fitted.tasks.respondent_codes, offers.person.codes))
    predicted, by_row = (design * betas[person]).sum(axis=1) + intercepts[person], weights[person]
    task, several = offers.spread(np.arange(len(offers.row))), offers.sizes > 1

    def within(values: Floats) -> Floats:
        """A generous rater's level says nothing about the cards."""
        return values - offers.spread(np.bincount(task, values) / offers.sizes) * several.any()

    stats = {"holdout_correlation": _correlation(within(predicted), within(actual), by_row)}
    card, names = offers.alternative.codes[offers.product], offers.alternative.names
    mass = np.bincount(card, by_row)
    shown = np.flatnonzero(mass)
    firsts = {
        name: _firsts(values, offers.start)
        for name, values in (("actual", actual), ("predicted", predicted))
    }
    shares = {
        f"{name}_share": np.bincount(card, by_row * own)[shown] / mass[shown]
        for name, own in firsts.items()
    }
    if several.any():
        right = np.bincount(
            task,
            firsts["actual"]
            * firsts["predicted"]
            / offers.spread(np.maximum.reduceat(firsts["actual"], offers.start[:-1])),
        )
        stats["holdout_hit_rate"] = float(
            np.average(right[several], weights=by_row[offers.start[:-1]][several])
        )
        table = pd.DataFrame({"card": [names[code] for code in shown], **shares})
        contents.add_table("holdout_shares", table, View(say("conjoint.holdout_shares")))
        contents.notes.append(finding("conjoint.holdout_hits", hits=stats["holdout_hit_rate"]))
    if np.isfinite(stats["holdout_correlation"]):
        contents.notes.append(finding("conjoint.holdout", r=stats["holdout_correlation"]))
    if not several.all() or (offers.sizes != len(shown)).any():
        return stats, ()
    designs = design[np.unique(card, return_index=True)[1]]
    return stats, (KnownShares(designs, shares["actual_share"]),)


def _firsts(values: Floats, start: Any) -> Floats:
    """Each offer's share of first place in its task."""
    sizes = np.diff(start)
    top = values > np.maximum.reduceat(values, start[:-1]).repeat(sizes) - 1e-9
    return np.asarray(top / np.add.reduceat(top, start[:-1], dtype=float).repeat(sizes))
